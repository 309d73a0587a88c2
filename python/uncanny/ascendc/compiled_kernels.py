"""What the compiler has recorded about each kernel, and the cores that follow from it.

launch.h gives every kernel a record, which points to its body. Following references from there
finds the instructions that it can run, and the traits that kinds.h notes on the way.
"""

import struct
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

from uncanny.ascendc.object_file import ObjectFile
from uncanny.errors import UncannyError

Cores = tuple[int, int]  # A block's cube and vector cores.
VECTOR, CUBE, MIXED = (0, 1), (1, 0), (1, 2)

# The starts of mangled names, and KernelRecord's layout.
KERNEL_RECORD = "_ZN7AscendC7machine13kernel_record"
TRAIT_RECORD = "_ZN7AscendC7machine12trait_record"
RECORD_HEAD = struct.Struct("<8xi4x")
CORES_OFFSET = 12
TYPE_NAME_BYTES = 16

INSTRUCTION = "uncanny_aicore_"
USES_CUBE = "uncanny_aicore_cube"
USES_VECTOR = {INSTRUCTION + name for name in ("vector", "run_threads", "register_store")}
WORK = {USES_CUBE, *USES_VECTOR, *(INSTRUCTION + name for name in ("copy", "element", "move"))}


class Trait(Enum):
    """As in kinds.h."""

    STATED_FOR_KEY = "k"
    STATED = "s"
    IMPLIED = "i"
    ASKS_KIND = "a"
    MEETS_ALL = "m"


@dataclass
class CompiledKernel:
    """A template kernel has one for each instantiation."""

    number: int  # Among the kernels that were translated.
    types: list[str]  # Of its parameters, as aclrtlaunch_KERNEL takes them.
    offset: int
    instructions: set[str]
    traits: dict[Trait, set[Cores]] = field(default_factory=dict)


def read_kernels(path: Path) -> tuple[ObjectFile, list[CompiledKernel]]:
    file = ObjectFile(path)
    kernels = []
    for symbol in file.symbols:
        if not symbol.name.startswith(KERNEL_RECORD):
            continue
        record, reached = file.contents(symbol), file.reach(symbol)
        starts = range(RECORD_HEAD.size, len(record) - TYPE_NAME_BYTES, TYPE_NAME_BYTES)
        kernel = CompiledKernel(
            number=RECORD_HEAD.unpack_from(record)[0],
            types=[record[start : record.index(0, start)].decode() for start in starts],
            offset=symbol.offset,
            instructions={each.name for each in reached if each.name.startswith(INSTRUCTION)},
        )
        for each in reached:
            if each.name.startswith(TRAIT_RECORD):
                trait, cube, vector = file.contents(each)
                kernel.traits.setdefault(Trait(chr(trait)), set()).add((cube, vector))
        kernels.append(kernel)
    return file, kernels


def cores_of(kernel: CompiledKernel, cube_halves: list[CompiledKernel], two_kinds: bool) -> Cores:
    """`cube_halves` is the same kernel as compiled for the cube, if its file tells them apart."""
    versions = [kernel, *cube_halves]
    for trait in (Trait.STATED_FOR_KEY, Trait.STATED, Trait.IMPLIED):
        stated = {cores for each in versions for cores in each.traits.get(trait, ())}
        if len(stated) > 1:
            choices = " and ".join(f"{cube}:{vector}" for cube, vector in sorted(stated))
            raise UncannyError(f"states several ratios of cube to vector cores: {choices}")
        if stated:
            return stated.pop()
    if not two_kinds:
        return VECTOR
    instructions = set.union(*(each.instructions for each in versions))
    meets_all = any(Trait.MEETS_ALL in each.traits for each in versions)
    asks_kind = any(
        Trait.ASKS_KIND in each.traits or each.instructions & WORK != kernel.instructions & WORK
        for each in versions
    )
    if asks_kind and (meets_all or USES_CUBE in instructions):
        return MIXED
    only_cube = USES_CUBE in instructions and not USES_VECTOR & instructions and not meets_all
    return CUBE if only_cube else VECTOR


def give_cores(file: ObjectFile, kernel: CompiledKernel, cores: Cores) -> None:
    file.overwrite(kernel.offset + CORES_OFFSET, struct.pack("<hh", *cores))
