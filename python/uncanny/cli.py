"""The `uncanny` command."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence

from uncanny import __version__
from uncanny.errors import UncannyError

# Each is a module of uncanny.commands, with a docstring, configure(parser) and main(arguments).
COMMANDS = (
    "doctor",
    "env",
    "examples",
    "explain",
    "infer",
    "ops",
    "profile",
    "report",
    "rules",
    "run",
)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="uncanny", description="The Ascend CANN stack on an ordinary CPU."
    )
    parser.add_argument("--version", action="version", version=f"uncanny {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = importlib.import_module(f"uncanny.commands.{name}")
        text = module.__doc__ or ""
        command = commands.add_parser(name, help=text.partition("\n")[0], description=text)
        command.set_defaults(main=module.main)
        module.configure(command)
    return parser


def main(words: Sequence[str] | None = None) -> int:
    arguments = make_parser().parse_args(words)
    try:
        status: int = arguments.main(arguments)
        sys.stdout.flush()
        return status
    except UncannyError as error:
        print(f"uncanny: {error}", file=sys.stderr)
        return error.status
    except BrokenPipeError:
        # The reader has gone. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
