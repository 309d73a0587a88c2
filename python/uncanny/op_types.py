"""The table of operator types, as the library describes it itself."""

import ctypes
import json
from dataclasses import dataclass
from typing import Any, Literal

from uncanny.tree import Tree


@dataclass(frozen=True)
class Parameter:
    name: str
    optional: bool
    list: bool
    effect: Literal["used", "ignored", "fixed"]
    # An input's.
    updated: bool = False
    setting: bool = False
    # An attribute's.
    kind: str = ""
    choices: str = ""
    default: str | None = None

    def __str__(self) -> str:
        text = f"{self.kind} {self.name}".strip() + ("..." if self.list else "")
        if self.default is not None:
            text += f" = {self.default}"
        elif self.optional and not self.list:
            text += "?"
        if self.effect == "fixed":
            return text + (" (only)" if self.default is not None else " (unsupported)")
        return text + (" (no effect)" if self.effect == "ignored" else "")


@dataclass(frozen=True)
class OpType:
    name: str
    family: str
    original: str  # The type that this is another name for, if any.
    random: bool
    rules: tuple[str, ...]  # The aclnn operators whose chip rules it inherits.
    inputs: tuple[Parameter, ...]
    outputs: tuple[Parameter, ...]
    attributes: tuple[Parameter, ...]

    @property
    def is_only_for_onnx(self) -> bool:
        return self.name.startswith("Onnx")

    def signature(self) -> str:
        inputs, attributes, outputs = (
            ", ".join(map(str, each)) for each in (self.inputs, self.attributes, self.outputs)
        )
        return f"{self.name}({'; '.join(filter(None, (inputs, attributes)))}) -> ({outputs})"


def _op_type(entry: dict[str, Any]) -> OpType:
    for key in "inputs", "outputs", "attributes":
        entry[key] = tuple(Parameter(**each) for each in entry[key])
    entry["rules"] = tuple(entry["rules"])
    return OpType(**entry)


def read_types(tree: Tree) -> list[OpType]:
    """In the order of their names."""
    describe = tree.load_core().uncanny_describe_types
    describe.restype = ctypes.c_char_p
    return [_op_type(entry) for entry in json.loads(describe())]


def read_onnx_operators(tree: Tree) -> dict[str, str]:
    """The operators that atc reads, each with the type that it becomes."""
    names = tree.load_core().uncanny_list_onnx_operators
    names.restype = ctypes.c_char_p
    return dict(sorted(line.split() for line in names().decode().splitlines()))
