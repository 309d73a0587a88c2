"""The command line of ./dev."""

from __future__ import annotations

import argparse
import os
import sys
from typing import NoReturn

from uncanny.errors import UncannyError
from uncanny.process import replace_process
from uncanny.tree import prepend_path

from .build import build_site, build_tree, build_wheel
from .cross import cross_build
from .environment import PREFIX, PYTHON, client_environments, run_variables, set_up
from .lint import lint
from .stages import ROOT, StageError, say, stage
from .testing import test

# These hand all that follows them to another program.
FORWARDING = ("bench", "demo", "run")


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="./dev",
        description="Each command first installs and builds what it needs, inside this checkout.",
    )
    add = parser.add_subparsers(dest="command", metavar="COMMAND", required=True).add_parser
    add("demo", help="classify a photo on npu:0: demo [PICTURE]")
    test_parser = add("test", help="run the tests; with further arguments, pytest alone")
    test_parser.add_argument("--all", action="store_true", help="the slow tests too")
    setup_parser = add("setup", help="install the environment and build")
    setup_parser.add_argument("--no-build", action="store_true", help="only install")
    lint_parser = add("lint", help="run the linters, and check the manual's links")
    lint_parser.add_argument("--fix", action="store_true", help="format and apply safe fixes")
    add("bench", help="time npu:0 against cpu: bench [PATTERN...]")
    add("shell", help="start a shell in the environment")
    run_parser = add("run", help="run a command in the environment: run [--env NAME] CMD...")
    run_parser.add_argument("--env", choices=client_environments(), help="a client's own one")
    parser.set_defaults(env=None)
    add("docs", help="build the manual's site in build-docs/")
    add("wheel", help="build a manylinux wheel in dist/")
    add("aarch64", help="cross-build for aarch64, and run the kernel tests under qemu")
    return parser


def parse(words: list[str]) -> tuple[argparse.Namespace, list[str]]:
    parser = make_parser()
    if words and words[0] in FORWARDING:
        ours = 1
        if words[0] == "run" and words[1:] and words[1].partition("=")[0] in ("--env", "--help"):
            ours = 3 if words[1] == "--env" else 2
        arguments = parser.parse_args(words[:ours])
        if arguments.command == "run" and not words[ours:]:
            parser.error("run needs a command, such as: ./dev run python script.py")
        return arguments, words[ours:]
    arguments, rest = parser.parse_known_args(words)
    if rest and arguments.command != "test":
        parser.error(f"unrecognised arguments: {' '.join(rest)}")
    return arguments, rest


def start(command: str, rest: list[str], client: str | None) -> NoReturn:
    variables = run_variables(set_up(client) if client else PREFIX)
    if command == "bench":
        prepend_path(variables, "PYTHONPATH", ROOT)
    programs = {
        "bench": [str(PYTHON), "-m", "bench"],
        "demo": [str(PYTHON), str(ROOT / "examples" / "classify.py")],
        "run": [],
        "shell": [os.environ.get("SHELL") or "/bin/sh"],
    }
    replace_process(programs[command] + rest, variables)


def dispatch(arguments: argparse.Namespace, rest: list[str]) -> int:
    set_up()
    if arguments.command == "lint":
        return lint(arguments.fix)
    if arguments.command == "docs":
        build_site()
        return 0
    if arguments.command == "aarch64":
        return cross_build()
    if arguments.command == "test":
        return test(arguments.all, rest)
    if arguments.command == "setup":
        if not arguments.no_build:
            with stage("Building Uncanny"):
                build_tree()
        return 0
    if arguments.command == "wheel":
        build_tree()
        print(build_wheel())
        return 0
    build_tree()
    start(arguments.command, rest, arguments.env)


def main() -> int:
    try:
        return dispatch(*parse(sys.argv[1:]))
    except (StageError, UncannyError) as error:
        say(f"./dev: {error}")
        return error.status if isinstance(error, UncannyError) else 1
    except KeyboardInterrupt:
        return 130
