"""The sizes of a chip, by which kernel libraries such as Liger-Kernel choose their tiles."""

import ctypes

from uncanny.op_project.definition import series_of
from uncanny.tree import Tree, recent_error

_chip: bytes | None = None  # None is the process's own.


def _ask(chip: bytes | None, key: str) -> int:
    library = Tree.find().load_core()
    library.uncanny_chip_size.restype = ctypes.c_int64
    size: int = library.uncanny_chip_size(chip, key.encode())
    if size < 0:
        raise RuntimeError(recent_error(library))
    return size


def set_current_compile_soc_info(soc_version: str) -> None:
    global _chip
    _ask(soc_version.encode(), "UB_SIZE")
    _chip = soc_version.encode()


def get_soc_spec(key: str) -> int | str:
    if key in ("SOC_VERSION", "SHORT_SOC_VERSION"):
        name = _chip.decode() if _chip else Tree.find().chip_name()
        return name if key == "SOC_VERSION" else series_of(name)
    return _ask(_chip, key)
