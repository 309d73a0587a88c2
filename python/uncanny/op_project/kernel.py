"""Compiles an operator's kernel for one chip and one combination of types."""

import json
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from uncanny.ascendc import driver
from uncanny.ascendc.options import parse
from uncanny.errors import UncannyError
from uncanny.op_project.definition import ELEMENT_TYPES, FORMATS, Combination, Operator
from uncanny.op_project.files import compile_if_stale, write
from uncanny.tree import Tree

ARCHITECTURES = {
    "ascend910": "dav-1001",
    "ascend310p": "dav-2002",
    "ascend310b": "dav-3002",
    "ascend910b": "dav-2201",
    "ascend910_93": "dav-2201",
    "ascend950": "dav-3510",
}
# Several packages' kernels share a process, and may have the same names.
PRIVATE = ("-fvisibility=hidden", "-fno-gnu-unique", "-Wl,-Bsymbolic")
KEY_MARK = "uncanny_listed_key"
LISTED_KEY = re.compile(rf"{KEY_MARK}\[[\s(]*(.*?)[uUlL]*[\s)]*\]")


def _declare(structure: dict[str, Any], declared: dict[str, str]) -> None:
    name, members, checks = structure["name"], "", ""
    for each in structure["fields"]:
        if "structure" in each:
            _declare(each["structure"], declared)
        length = f"[{each['count']}]" if each["count"] else ""
        members += f"  {each['type']} {each['name']}{length} = {{}};\n"
        checks += f"static_assert(offsetof({name}, {each['name']}) == {each['offset']});\n"
    declared[name] = f"struct {name} {{\n{members}}};\n{checks}"


def _tiling_declarations(op: Operator, key: int | None) -> str:
    declared: dict[str, str] = {}
    for structure in op.tiling_data.values():
        _declare(structure, declared)
    text = "".join(declared.values())
    if structure := op.tiling_data.get(str(key), op.tiling_data.get("")):
        text += f"#define TILING_TYPE {structure['name']}\n"
    keys = " && ".join(f"TILING_KEY_VAR != {int(each)}ULL" for each in op.tiling_data if each)
    if keys and key is None:
        text += (
            f"#define GET_TILING_DATA(name, address) if (!({keys})) "
            '::AscendC::machine::uncanny_aicore_fault("this tiling key has its own structure", '
            '"read it with GET_TILING_DATA_WITH_STRUCT", ::AscendC::machine::Site()); '
            "GET_TILING_DATA_WITH_STRUCT(TILING_TYPE, name, address)\n"
        )
    return text


def _compile(command: list[str], library: Path) -> None:
    """A card's ASSERT expands to nothing, so kernels have it where a check cannot compile."""
    try:
        compile_if_stale(command, library)
    except UncannyError as error:
        if "ASSERT(" not in str(error):
            raise
        compile_if_stale([*command, "-DUNCANNY_WITHOUT_ASSERT"], library)
        print(f"warning: an ASSERT does not compile, so {library.stem} has none", file=sys.stderr)


def _listed_keys(arguments: list[str]) -> list[int]:
    """The keys in a source's TILING_KEY_IS. None, if one of them is not written as a number."""
    marks = ["-DTILING_KEY_VAR=0", f"-DTILING_KEY_IS(key)={KEY_MARK}[key]"]
    options = parse([*arguments, *marks])
    try:
        texts = driver.preprocess(options, options.sources[0]).values()
        lines = (line for text in texts for line in text.splitlines() if not line.startswith("#"))
        return sorted({int(key, 0) for line in lines for key in LISTED_KEY.findall(line)})
    except (UncannyError, ValueError):
        return []


@dataclass(frozen=True)
class Kernel:
    op: Operator
    chip: str
    combination: Combination
    source: Path
    function: str

    def type_macros(self) -> list[str]:
        macros = []
        for port, code, layout in zip(self.op.ports, self.combination[::2], self.combination[1::2]):
            name, element = port.name.upper(), ELEMENT_TYPES[code]
            macros += [f"-DDTYPE_{name}={element.in_kernel}"]
            macros += [f"-DORIG_DTYPE_{name}={element.enumerator}"]
            macros += [f"-DFORMAT_{name}=FORMAT_{FORMATS[layout]}"]
        return macros

    def build(self, options: list[str], work: Path, binary: Path, support: dict[str, Any]) -> None:
        """Leaves a shared library under the name of a card's object file, and its .json."""
        if not self.source.is_file():
            raise UncannyError(f"the kernel of {self.op.name} must be in {self.source}")
        if self.chip not in ARCHITECTURES:
            raise UncannyError(f"an {self.chip} runs no Ascend C")
        keys: list[int] = []
        try:
            libraries = [self._library(options, work / binary.stem, None)]
        except UncannyError:
            # The kernel may need its key as a constant, which it is on a card.
            if not (keys := _listed_keys(self._arguments(options, work / binary.stem, None))):
                raise
            libraries = [self._library(options, work / f"{binary.stem}_{key}", key) for key in keys]
        described = {
            "binFileName": binary.stem,
            "binFileSuffix": binary.suffix,
            "coreType": "AiCore",
            "supportInfo": support,
            "uncanny": {"operator": self.op.name, "combination": self.combination},
            "uncannyKeys": keys,
        }
        write(binary.with_suffix(".json"), json.dumps(described, indent=2))
        targets = [binary, *(binary.with_suffix(f".{key}.o") for key in keys[1:])]
        for library, target in zip(libraries, targets):
            shutil.copyfile(library, target)

    def _arguments(self, options: list[str], stem: Path, key: int | None) -> list[str]:
        """Writes the source that exports the kernel, and gives what bisheng needs to read it."""
        entry = write(
            stem.with_suffix(".entry.cpp"),
            ("" if key is None else f"#define TILING_KEY_VAR {key}ULL\n")
            + f'#include "uncanny/project_kernel.h"\n{_tiling_declarations(self.op, key)}'
            f'#include "{self.source.name}"\n'
            f"UNCANNY_PROJECT_KERNEL({self.function}, {len(self.op.ports) + 2})\n",
        )
        architecture = f"--npu-arch={ARCHITECTURES[self.chip]}"
        return [architecture, *options, "-I", str(self.source.parent), str(entry)]

    def _library(self, options: list[str], stem: Path, key: int | None) -> Path:
        """With no key, one library serves them all."""
        library = stem.with_suffix(".so")
        compiler = [sys.executable, str(Tree.find().root / "bin" / "bisheng")]
        _compile([*compiler, "-shared", *PRIVATE, *self._arguments(options, stem, key)], library)
        return library
