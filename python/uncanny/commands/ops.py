"""List the aclnn operators, the operator types and the ONNX operators."""

import argparse
import fnmatch
import shutil
import textwrap
from collections import defaultdict
from collections.abc import Iterable

from uncanny.errors import UncannyError
from uncanny.op_types import read_onnx_operators, read_types
from uncanny.operators import PREFIX, read_operators
from uncanny.tree import Tree

PAGE = """\
# Operators

<!-- Generated: ./dev run uncanny ops --markdown > docs/reference/operators.md -->

Clients call the aclnn operators one at a time; they are listed without their `aclnn` prefix.
The types are what `aclopCompileAndExecute`, `ge::Session` and .om files take. atc reads the ONNX
operators. `uncanny ops PATTERN` shows the parameters of those that match.
"""


def configure(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "pattern",
        nargs="?",
        metavar="PATTERN",
        help="show the parameters of those that match: part of a name, a glob, a family or onnx",
    )
    choice.add_argument("--markdown", action="store_true", help="print the manual's page")


def matches(name: str, family: str | None, pattern: str) -> bool:
    """Case and underscores do not count, so that layer_norm finds aclnnLayerNorm."""
    wanted, name = pattern.lower().replace("_", ""), name.lower()
    return (
        pattern == family
        or wanted in name
        or fnmatch.fnmatchcase(name.removeprefix(PREFIX), wanted.removeprefix(PREFIX))
    )


def signatures(tree: Tree, pattern: str) -> list[str]:
    types = {each.name: each for each in read_types(tree)}
    lines = [
        f"{operator.name}({', '.join(operator.parameters)})"
        for operator in read_operators(tree)
        if matches(operator.name, operator.family, pattern)
    ]
    lines += [
        f"type {each.signature()}"
        for each in types.values()
        if not each.is_only_for_onnx and matches(each.name, each.family, pattern)
    ]
    return lines + [
        f"ONNX {name}" + (f", as {types[target].signature()}" if target in types else "")
        for name, target in read_onnx_operators(tree).items()
        if matches(name, "onnx", pattern)
    ]


def by_family(members: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    families = defaultdict(list)
    for family, name in sorted(members):
        families[family].append(name)
    return families


def listing(tree: Tree, width: int, markdown: bool) -> str:
    def heading(title: str, count: int, level: int) -> str:
        return f"{'#' * level} {title} ({count})\n" if markdown else f"{title} ({count})"

    operators = ((each.family, each.name.removeprefix(PREFIX)) for each in read_operators(tree))
    types = ((each.family, each.name) for each in read_types(tree) if not each.is_only_for_onnx)
    parts = []
    for title, families in ("aclnn operators", by_family(operators)), ("Types", by_family(types)):
        parts.append(heading(title, sum(map(len, families.values())), 2).rstrip())
        for family, names in families.items():
            parts.append(
                f"{heading(family, len(names), 3)}\n{textwrap.fill(' '.join(names), width)}"
            )
    onnx = read_onnx_operators(tree)
    parts.append(
        f"{heading('ONNX operators', len(onnx), 2)}\n{textwrap.fill(' '.join(onnx), width)}"
    )
    return "\n\n".join(parts)


def main(arguments: argparse.Namespace) -> int:
    tree = Tree.find()
    if arguments.markdown:
        print(PAGE, listing(tree, 100, markdown=True), sep="\n")
    elif arguments.pattern is None:
        print(listing(tree, shutil.get_terminal_size().columns, markdown=False))
    elif lines := signatures(tree, arguments.pattern):
        print(*lines, sep="\n")
    else:
        raise UncannyError(f"no operator matches {arguments.pattern!r}")
    return 0
