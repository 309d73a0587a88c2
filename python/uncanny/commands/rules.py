"""List what a chip refuses, and the evidence for it.

With no --soc, these are all the rules of UNCANNY_SOC's chip.
"""

import argparse
import ctypes
import os
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from uncanny.commands.ops import matches
from uncanny.errors import UncannyError
from uncanny.operators import PREFIX
from uncanny.tree import Tree, recent_error

USUAL_CHIP = "910B"
# A rule that binds more operators than this is shown with their number in place of their names.
MOST_NAMES = 30
TYPE_LIST = re.compile(r"\[(DT_[^]]*)\] \[types\]$")


class Rule(NamedTuple):
    operator: str
    statement: str
    source: str


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("pattern", nargs="?", default="", metavar="PATTERN", help="part of a name, or a glob")
    add("--soc", metavar="CHIP", help=f"show how this chip differs from a {USUAL_CHIP}")
    add("--all", action="store_true", help="with --soc, show all of that chip's rules")


def read_rules(chip: str | None = None) -> list[Rule]:
    library = Tree.find().load_core()
    library.uncanny_list_rules.restype = ctypes.c_char_p
    listing = library.uncanny_list_rules(None if chip is None else os.fsencode(chip))
    if listing is None:
        raise UncannyError(recent_error(library))
    return sorted(Rule(*line.split("\t")) for line in listing.decode().splitlines())


def _type_lists(rules: Iterable[Rule]) -> dict[tuple[str, str], list[str]]:
    """By operator and the tensors that a list is for."""
    return {
        (rule.operator, rule.statement[: found.start()]): found[1].split(", ")
        for rule in rules
        if (found := TYPE_LIST.search(rule.statement))
    }


def differences(rules: list[Rule], usual: list[Rule]) -> Iterator[Rule]:
    """Most lists of types differ in the same way, so those are told by their difference."""
    own_types, usual_types = _type_lists(rules), _type_lists(usual)
    for key in sorted(own_types.keys() & usual_types.keys()):
        own, others = own_types[key], usual_types[key]
        if lost := [each for each in others if each not in own]:
            yield Rule(key[0], f"also refuses {', '.join(lost)}", "")
        if gained := [each for each in own if each not in others]:
            yield Rule(key[0], f"also takes {', '.join(gained)}", "")
    for rule in sorted(set(rules) ^ set(usual)):
        found = TYPE_LIST.search(rule.statement)
        key = (rule.operator, rule.statement[: found.start()] if found else "")
        if key in own_types and key in usual_types:
            continue
        if rule in rules:
            yield rule
        elif found:
            yield Rule(rule.operator, f"lacks a {USUAL_CHIP}'s limits on types", "")
        else:
            yield Rule(rule.operator, f"lacks the rule {rule.statement.rpartition(' ')[2]}", "")


def show(rules: Iterable[Rule]) -> None:
    operators: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for name, statement, source in rules:
        operators[statement, source][name.removeprefix(PREFIX)] = None
    for (statement, source), names in operators.items():
        heading = " ".join(names) if len(names) <= MOST_NAMES else f"{len(names)} operators"
        print(f"{textwrap.fill(heading, 100)}\n    {statement}")
        if source:
            print(f"    from {source}")


def main(arguments: argparse.Namespace) -> int:
    def chosen(chip: str | None) -> list[Rule]:
        return [
            each for each in read_rules(chip) if matches(each.operator, None, arguments.pattern)
        ]

    rules = chosen(arguments.soc)
    usual = chosen(USUAL_CHIP) if arguments.soc is not None and not arguments.all else None
    if not rules and not usual:
        raise UncannyError(f"no operator that matches {arguments.pattern!r} has a rule")
    if usual is None:
        show(rules)
    elif different := list(differences(rules, usual)):
        print(f"How {arguments.soc} differs from a {USUAL_CHIP}. --all shows all of its rules.\n")
        show(different)
    else:
        print(f"{arguments.soc} has the rules of a {USUAL_CHIP}. --all shows them.")
    return 0
