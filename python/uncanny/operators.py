"""The operators that the library has, as it describes them itself."""

import ctypes
import json
from dataclasses import dataclass

from uncanny.tree import Tree

PREFIX = "aclnn"


@dataclass(frozen=True)
class Operator:
    name: str
    family: str
    parameters: tuple[str, ...]  # As C declares them: "const aclTensor* self".


def read_operators(tree: Tree) -> list[Operator]:
    describe = tree.load_core().uncanny_describe_operators
    describe.restype = ctypes.c_char_p
    operators = [
        Operator(
            entry["name"],
            entry["family"],
            tuple(f"{parameter['type']} {parameter['name']}" for parameter in entry["parameters"]),
        )
        for entry in json.loads(describe())
    ]
    return sorted(operators, key=lambda operator: (operator.family, operator.name))
