"""Running programs as a user would, outside the development environment."""

import os
import subprocess
import sys
from pathlib import Path

import tomllib

from uncanny import __version__
from uncanny.tree import DEFAULTS, LOCATIONS

ROOT = Path(__file__).resolve().parents[2]
TOOLS = sorted(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"])


def plain_variables(**extra):
    """This process's environment without anything that points at Uncanny."""
    ours = {*LOCATIONS, *DEFAULTS, "LD_LIBRARY_PATH", "PYTEST_PLUGINS", "PYTHONPATH"}
    kept = {name: value for name, value in os.environ.items() if name not in ours}
    return kept | {name: str(value) for name, value in extra.items()}


def run(*command, check=True, cwd=None, **variables):
    result = subprocess.run(
        [str(word) for word in command],
        env=plain_variables(**variables),
        cwd=cwd,
        capture_output=True,
        text=True,
    )
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result


def uncanny(*arguments, **options):
    """The command, from this checkout's source."""
    options.setdefault("PYTHONPATH", ROOT / "python")
    return run(sys.executable, "-m", "uncanny", *arguments, **options)


def assert_helps_and_has_a_version(tool, **variables):
    name = Path(tool).name
    for flag in ("-h", "--help"):
        assert name in run(tool, flag, **variables).stdout
    version = run(tool, "--version", **variables).stdout
    assert version.startswith(name)
    assert ("(Uncanny)" if name == "npu-smi" else __version__) in version


def install_in_new_venv(folder, requirement):
    """Returns the venv's bin/. It sees our torch and torch_npu, and none of our libraries."""
    run(sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", folder)
    run(folder / "bin" / "python", "-m", "pip", "install", "--no-compile", requirement, cwd=folder)
    return folder / "bin"
