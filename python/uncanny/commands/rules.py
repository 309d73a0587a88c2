"""List what the chip refuses, and the evidence for it.

UNCANNY_SOC picks the chip.
"""

import argparse
import ctypes
from collections import defaultdict

from uncanny.commands.ops import matches
from uncanny.errors import UncannyError
from uncanny.operators import PREFIX
from uncanny.tree import Tree, recent_error

# A rule that binds more operators than this is shown with their number in place of their names.
MOST_NAMES = 30


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "pattern", nargs="?", default="", metavar="PATTERN", help="part of a name, or a glob"
    )


def read_rules() -> list[list[str]]:
    """The operator, statement and source of each rule."""
    library = Tree.find().load_core()
    library.uncanny_list_rules.restype = ctypes.c_char_p
    listing = library.uncanny_list_rules()
    if listing is None:
        raise UncannyError(recent_error(library))
    return sorted(line.split("\t") for line in listing.decode().splitlines())


def main(arguments: argparse.Namespace) -> int:
    operators = defaultdict(list)
    for name, statement, source in read_rules():
        if matches(name, None, arguments.pattern):
            operators[statement, source].append(name.removeprefix(PREFIX))
    if not operators:
        raise UncannyError(f"no operator that matches {arguments.pattern!r} has a rule")
    for (statement, source), names in operators.items():
        heading = " ".join(names) if len(names) <= MOST_NAMES else f"{len(names)} operators"
        print(f"{heading}\n    {statement}\n    from {source}")
    return 0
