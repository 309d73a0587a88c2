"""The model tests again, under settings that a process reads once."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("setting", "selection"),
    [
        ("TASK_QUEUE_ENABLE=1", ["test_training.py"]),
        ("UNCANNY_SOC=Ascend310P3", ["test_autocast_training.py"]),
        ("UNCANNY_SOC=Ascend910A", ["test_autocast_training.py"]),
        pytest.param(
            "UNCANNY_SOC=Ascend950PR",
            ["--all", "test_vision_models.py", "test_transformers_models.py", "-k", "not formats"],
            marks=pytest.mark.slow,
        ),
        pytest.param(
            "UNCANNY_SOC=Ascend310P3 UNCANNY_NUMERICS=exact",
            ["test_vision_models.py", "-k", "inference and resnet18"],
            marks=pytest.mark.slow,
        ),
    ],
    ids=[
        "with the client's queue",
        "training as a 310P3",
        "training as a 910A",
        "as a 950PR",
        "as a 310P3",
    ],
)
def test_models_pass(setting, selection):
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", *selection],
        cwd=Path(__file__).parent,
        env=os.environ | dict(each.split("=") for each in setting.split()),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout[-4000:]
