import subprocess
import sys
from pathlib import Path

import pytest

from tests.conformance.outcome import DTYPES, PATHS
from tests.rotation import turn

OTHER_TYPES = [dtype for dtype in DTYPES if dtype != "float32"]


@pytest.mark.parametrize(
    "option",
    [
        "--dtype=float32",
        "--extreme",
        *(f"--dtype={d}" for d in turn(OTHER_TYPES, 4)),
        *(f"--path={path}" for path in turn(PATHS, 3)),
    ],
)
def test_no_case_is_worse_than_listed(option):
    # A process of its own, because one that has used the device or autograd cannot fork workers.
    command = [sys.executable, "-m", "tests.conformance", option]
    root = Path(__file__).resolve().parents[2]
    result = subprocess.run(command, cwd=root, capture_output=True, text=True)
    print(result.stdout)  # With its counts, for -rP.
    assert result.returncode == 0, result.stderr
