"""Run a command with Uncanny as its CANN."""

import argparse
import os
from collections.abc import Mapping
from pathlib import Path
from typing import NoReturn

from uncanny.errors import UncannyError
from uncanny.process import replace_process
from uncanny.tree import Tree, prepend_path

TUTORIAL_STARTUP = Path(__file__).resolve().parents[1] / "tutorial" / "startup"


def add_command_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="CMD...")


def command_in(words: list[str], verb: str) -> list[str]:
    command = words[1:] if words[:1] == ["--"] else words
    if not command:
        raise UncannyError(f"{verb} needs a command, such as: uncanny {verb} ./program", status=2)
    return command


def become(words: list[str], verb: str, settings: Mapping[str, str]) -> NoReturn:
    """Runs the user's command in this process's place, with these settings added."""
    command = command_in(words, verb)
    os.environ.update(settings)
    replace_process(command, Tree.find().environment())


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--check", action="store_true", help="look for races and other misuse of memory"
    )
    parser.add_argument(
        "--tutorial",
        action="store_true",
        help="let Python programs make the usual tutorials' mistakes, with a warning for each",
    )
    add_command_argument(parser)


def main(arguments: argparse.Namespace) -> int:
    if arguments.tutorial:
        prepend_path(os.environ, "PYTHONPATH", TUTORIAL_STARTUP)
    become(arguments.command, "run", {"UNCANNY_CHECK": "1"} if arguments.check else {})
