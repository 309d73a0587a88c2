"""The toolkit tree, cann/{bin,include,lib64}, and the variables that point programs at it."""

from __future__ import annotations

import ctypes
import os
from collections.abc import MutableMapping
from dataclasses import dataclass
from pathlib import Path

from uncanny import settings
from uncanny.errors import UncannyError

# Variable name -> folder in the tree.
LOCATIONS = {
    "ASCEND_HOME_PATH": "",
    "ASCEND_TOOLKIT_HOME": "",
    "ASCEND_AICPU_PATH": "",
    "ASCEND_OPP_PATH": "opp",
    "DDK_PATH": "",
    "NPU_HOST_LIB": "lib64",
}
# torch_npu's profiler wants the first msprof on the path to be here.
PROFILER_FOLDER = "tools/profiler/bin"
# The toolkit's Python modules. MindSpore wants a folder of this name in PYTHONPATH.
MODULE_FOLDER = "opp/built-in/op_impl/ai_core/tbe"
SEARCH_PATHS = {
    "PATH": ("bin", PROFILER_FOLDER),
    "LD_LIBRARY_PATH": ("lib64",),
    "CMAKE_PREFIX_PATH": ("lib64/cmake",),
    "PYTHONPATH": (MODULE_FOLDER,),
}
DEFAULTS = {
    # Our streams are asynchronous already. torch_npu's own queue would only add a polling thread.
    "TASK_QUEUE_ENABLE": "0",
    # llama.cpp would retile weights in place with no room for padding, over their neighbours.
    "GGML_CANN_WEIGHT_NZ": "off",
}
# Clients report each tensor's memory to the checker if LD_PRELOAD has a file of this name.
ALLOCATOR_HOOK = "libascend_kernel_hook.so"


def prepend_path(variables: MutableMapping[str, str], name: str, folder: Path) -> None:
    """Puts `folder` first in a search path, once."""
    entries = variables[name].split(os.pathsep) if variables.get(name) else []
    variables[name] = os.pathsep.join([str(folder), *(e for e in entries if e != str(folder))])


@dataclass(frozen=True)
class Tree:
    root: Path

    @classmethod
    def find(cls) -> Tree:
        """The tree inside the installed package, or the one that a source checkout has built."""
        package = Path(__file__).resolve().parent
        for root in (package / "cann", package.parents[1] / "build" / "cann"):
            if cls(root).core_library.exists():
                return cls(root)
        raise UncannyError(
            f"Uncanny's libraries are missing from {package}: "
            "reinstall uncanny-npu, or run ./dev setup in a checkout"
        )

    @property
    def core_library(self) -> Path:
        return self.root / "lib64" / "libascendcl.so"

    def load_core(self) -> ctypes.CDLL:
        """The library that holds all of our code."""
        return _load(self.core_library)

    def chip_name(self) -> str:
        """The chip that this process poses as. Empty if the settings are bad."""
        name = self.load_core().aclrtGetSocName
        name.restype = ctypes.c_char_p
        return bytes(name() or b"").decode()

    def load_libraries(self) -> None:
        """Loads each library by its path. Whoever later asks for one by name gets ours."""
        self.load_core()
        for path in sorted(self.core_library.parent.glob("lib*.so")):
            _load(path)

    def export_to(self, variables: MutableMapping[str, str]) -> None:
        for name, folder in LOCATIONS.items():
            variables[name] = str(self.root / folder)
        variables.setdefault("PATH", os.defpath)
        for name, folders in SEARCH_PATHS.items():
            for folder in reversed(folders):
                prepend_path(variables, name, self.root / folder)
        for name, value in DEFAULTS.items():
            variables[name] = variables.get(name) or value
        if settings.flag("UNCANNY_CHECK", variables=variables):
            self._prepare_client_for_checking(variables)

    def _prepare_client_for_checking(self, variables: MutableMapping[str, str]) -> None:
        # The checker cannot see what waits in torch_npu's own queue.
        variables["TASK_QUEUE_ENABLE"] = "0"
        # LD_PRELOAD cannot hold a space, but LD_LIBRARY_PATH leads to the bare name.
        hook = self.root / "lib64" / ALLOCATOR_HOOK
        prepend_path(variables, "LD_PRELOAD", Path(hook.name) if " " in str(hook) else hook)

    def environment(self) -> dict[str, str]:
        """This process's variables, pointed at the tree."""
        variables = dict(os.environ)
        self.export_to(variables)
        return variables


def recent_error(library: ctypes.CDLL) -> str:
    """Why this thread's last call into the core library failed."""
    library.aclGetRecentErrMsg.restype = ctypes.c_char_p
    return bytes(library.aclGetRecentErrMsg() or b"").decode(errors="replace").strip()


def _load(path: Path) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(str(path))
    except OSError as error:
        raise UncannyError(f"cannot load Uncanny's {path.name}: {error}") from None
