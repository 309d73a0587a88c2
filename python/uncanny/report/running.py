"""Runs a program as one chip, and gathers what it and our libraries said."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from uncanny.process import failures_to_start
from uncanny.tree import Tree

SECONDS_BETWEEN_ECHOES = 0.05


@dataclass(frozen=True)
class Evidence:
    status: int
    errors: bytes  # The program's standard error.
    notices: list[dict[str, Any]]  # As src/runtime/notice.cpp writes them.
    usages: list[dict[str, Any]]  # One for each process, from src/checks/usage.cpp.


def _echo(source: BinaryIO) -> None:
    sys.stderr.buffer.write(source.read())
    sys.stderr.buffer.flush()


def _run_with_errors_in(path: Path, command: Sequence[str], variables: dict[str, str]) -> int:
    """Standard error is a file and not a pipe, so that the library can tell how long it is."""
    with path.open("ab") as sink, path.open("rb") as source:
        with failures_to_start(command[0]):
            program = subprocess.Popen(command, env=variables, stderr=sink)
        with program:
            while program.returncode is None:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    program.wait(SECONDS_BETWEEN_ECHOES)
                _echo(source)
    return program.returncode


def run(command: Sequence[str], chip: str, dry: bool) -> Evidence:
    with tempfile.TemporaryDirectory(prefix="uncanny-report-") as name:
        journal = Path(name)
        variables = os.environ | {
            "UNCANNY_SOC": chip,
            "UNCANNY_DRY": str(int(dry)),
            "UNCANNY_JOURNAL": name,
            "UNCANNY_CHECK": "1",
            "UNCANNY_RULES": "warn",  # One run finds every breach.
        }
        Tree.find().export_to(variables)
        errors, notices = journal / "stderr", journal / "notices.jsonl"
        notices.touch()
        status = _run_with_errors_in(errors, command, variables)
        return Evidence(
            status,
            errors.read_bytes(),
            [json.loads(line) for line in notices.read_bytes().splitlines()],
            [json.loads(path.read_bytes()) for path in sorted(journal.glob("usage-*.json"))],
        )
