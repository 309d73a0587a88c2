"""Run a command as each chip, and say whether it would run on a card.

The exit status is 0 if nothing would stop it, 1 if something would, and 3 if a run cannot tell.
"""

import argparse
import ctypes
import json
import os
import sys
from dataclasses import asdict
from pathlib import Path

from uncanny.commands import run
from uncanny.errors import UncannyError
from uncanny.report import judging, page, running, screen
from uncanny.report.answer import Report, Verdict
from uncanny.tree import Tree, recent_error

BAD_USAGE = 2


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--soc", metavar="CHIP,...", help="the chips (default: UNCANNY_SOC's)")
    add("--dry", action="store_true", help="skip large tensors, to see whether a model fits")
    add("--strict", action="store_true", help="fail on warnings too, such as CPU fallbacks")
    add("--json", type=Path, metavar="FILE", help="also write the report as data")
    add("--html", type=Path, metavar="FILE", help="also write it as a page, with memory over time")
    run.add_command_argument(parser)


def _chips(listed: str | None) -> list[str]:
    """Their full names. All are checked before the first run, which may be long."""
    library = Tree.find().load_core()
    library.uncanny_name_chip.restype = ctypes.c_char_p
    names: list[str | None] = [None] if listed is None else [*listed.split(",")]
    chips = []
    for name in names:
        chip = library.uncanny_name_chip(None if name is None else os.fsencode(name.strip()))
        if not chip:
            raise UncannyError(recent_error(library), status=BAD_USAGE)
        chips.append(chip.decode())
    return list(dict.fromkeys(chips))


def _require_writable(path: Path) -> None:
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise UncannyError(f"cannot write {str(path)!r}", status=BAD_USAGE)


def _write(path: Path, text: str) -> None:
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise UncannyError(f"cannot write {str(path)!r}: {error.strerror}", BAD_USAGE) from None


def main(arguments: argparse.Namespace) -> int:
    command = run.command_in(arguments.command, "report")
    chips = _chips(arguments.soc)
    for path in filter(None, (arguments.json, arguments.html)):
        _require_writable(path)
    report = Report(command, arguments.dry, [])
    for chip in chips:
        print(f"uncanny: running as {chip}", file=sys.stderr, flush=True)
        evidence = running.run(command, chip, arguments.dry)
        report.answers.append(judging.judge(chip, evidence, arguments.strict))
    print(screen.render(report))
    if arguments.json:
        _write(arguments.json, json.dumps(asdict(report), indent=1) + "\n")
    if arguments.html:
        _write(arguments.html, page.render(report))
    verdicts = {answer.verdict for answer in report.answers}
    return 1 if Verdict.FAILS in verdicts else 3 if Verdict.UNKNOWN in verdicts else 0
