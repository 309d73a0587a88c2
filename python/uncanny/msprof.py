"""msprof: profiles a program, or publishes the profile that a program collected itself.

The times are this CPU's, and say nothing of a card's. Options that select a card's counters are
accepted and ignored.
"""

import argparse
import os
import shlex
import shutil
import sys
import time
from pathlib import Path
from typing import NoReturn

from uncanny import __version__
from uncanny.errors import UncannyError
from uncanny.process import replace_process
from uncanny.tree import Tree

COLLECTED = "uncanny"
PUBLISHED = "mindstudio_profiler_output"


def profile_application(command: list[str], output: Path) -> NoReturn:
    folder = output / f"PROF_000001_{int(time.time())}_{os.getpid()}" / PUBLISHED
    folder.mkdir(parents=True)
    os.environ["UNCANNY_PROFILE"] = str(folder.resolve() / "msprof_%p.json")
    replace_process(command, Tree.find().environment())


def export(output: Path) -> None:
    """`output` is a PROF_* folder, or holds some."""
    profiles = [
        folder
        for folder in (output, *output.glob("PROF_*"))
        if (folder / COLLECTED).is_dir() or (folder / PUBLISHED).is_dir()
    ]
    if not profiles:
        raise UncannyError(f"{output} holds no profile")
    # torch_npu writes the first half of its trace meanwhile, and does not wait for itself.
    time.sleep(1)
    for folder in profiles:
        (folder / PUBLISHED).mkdir(exist_ok=True)
        # It starts reading when it sees a table, so those come last.
        for path in sorted((folder / COLLECTED).glob("*"), key=lambda path: path.suffix == ".csv"):
            shutil.copy(path, folder / PUBLISHED)
    # It polls for the tables, and gives up on the whole trace if we exit before it has seen them.
    time.sleep(1)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="msprof", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("--version", action="version", version=f"msprof (Uncanny {__version__})")
    add("--output", type=Path, default=Path(), metavar="FOLDER", help="where profiles are kept")
    add("--application", type=shlex.split, metavar="CMD", help="the program, as one argument")
    add("--export", choices=("on", "off"), help="publish the profiles in the output folder")
    add("--analyze", choices=("on", "off"), help="accepted; there are no links to analyse")
    add("--type", choices=("text",), help="the form of the export")
    add("command", nargs=argparse.REMAINDER, metavar="CMD...", help="the program")
    return parser


def main() -> int:
    parser = make_parser()
    arguments, _ = parser.parse_known_args()
    command = arguments.application or arguments.command
    try:
        if command:
            profile_application(command, arguments.output)
        elif arguments.export == "on":
            export(arguments.output)
        elif arguments.analyze == "on":
            print("msprof: there is nothing to analyse: virtual cards have no links")
        else:
            parser.error("give a program to profile, or --export=on")
    except UncannyError as error:
        print(f"msprof: {error}", file=sys.stderr)
        return error.status
    except OSError as error:
        print(f"msprof: {error}", file=sys.stderr)
        return 1
    return 0
