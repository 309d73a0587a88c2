"""Sides that run in another client's environment, and do their work once for each line."""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).parents[1]
ANSWER = "answer: "  # Starts the line with which a program ends each turn. A number follows.


def start_in(environment: str, module: str, *arguments: object) -> Callable[[], list[float]]:
    """Starts a program, whose last argument is the threads. It ends when this process does."""
    words = [*map(str, arguments), os.environ.get("UNCANNY_THREADS", "2")]
    command = [str(ROOT / "dev"), "run", "--env", environment, "python", "-m", module, *words]
    pipe, variables = subprocess.PIPE, os.environ | {"GLOG_v": "3"}
    program = subprocess.Popen(command, cwd=ROOT, env=variables, stdin=pipe, stdout=pipe, text=True)

    def take_turn() -> list[float]:
        assert program.stdin and program.stdout
        print(file=program.stdin, flush=True)
        for line in program.stdout:
            if line.startswith(ANSWER):
                return [float(line.removeprefix(ANSWER))]
        raise RuntimeError(f"{module} ended with status {program.wait()}")

    take_turn()  # It loads or compiles its model.
    return take_turn
