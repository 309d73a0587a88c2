"""Ascend C kernels as Python functions of npu tensors.

add = uncanny.kernels.load("add.asc").add_custom
add[8](x, y, z, x.numel())  # Eight blocks, on the current stream.
"""

import ctypes
import hashlib
import itertools
import numbers
import os
import struct
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import torch

import acl
from acl import _library
from uncanny import __version__
from uncanny.ascendc import driver
from uncanny.ascendc.options import GENERATION_OF_950, Options
from uncanny.errors import UncannyError

# Gives the status of the thread's latest launch, and clears it.
LAUNCH_STATUS = "uncanny_aicore_launch_status"
FLOATING = {
    ("f", 2): torch.float16,
    ("b", 2): torch.bfloat16,
    ("f", 4): torch.float32,
    ("f", 8): torch.float64,
}


class _Parameter(ctypes.Structure):
    _fields_ = (("kind", ctypes.c_char), ("size", ctypes.c_uint32))


def _encode(value: Any, kind: str, size: int) -> bytes:
    if kind == "p":
        if value is not None and not (
            torch.is_tensor(value) and value.device.type == "npu" and value.is_contiguous()
        ):
            raise ValueError("it must be a contiguous npu tensor, or None")
        return struct.pack("P", 0 if value is None or value.numel() == 0 else value.data_ptr())
    if kind == "s":
        if len(data := bytes(memoryview(value))) != size:
            raise ValueError(f"it is a structure of {size} bytes, but {len(data)} were given")
        return data
    if kind in "iu":
        if not isinstance(value, numbers.Integral):
            raise ValueError(f"it must be an int, but is a {type(value).__name__}")
        return int(value).to_bytes(size, "little", signed=kind == "i")
    return bytes(torch.tensor([value], dtype=FLOATING[kind, size]).view(torch.uint8).tolist())


class Kernel:
    """Launch it as `kernel[blocks](arguments...)`."""

    def __init__(self, library: ctypes.CDLL, name: str) -> None:
        self.name = name
        self._launch = library[f"uncanny_launch_{name}"]
        self._launch.argtypes = (ctypes.c_uint32, ctypes.c_void_p, ctypes.c_void_p)
        describe = library[f"uncanny_parameters_{name}"]
        describe.restype = ctypes.POINTER(_Parameter)
        listed = itertools.takewhile(lambda each: each.size > 0, describe())
        self._parameters = [(each.kind.decode(), each.size) for each in listed]

    def __getitem__(self, blocks: int) -> Callable[..., None]:
        return partial(self._run, blocks)

    def __call__(self, *arguments: Any) -> NoReturn:
        raise TypeError(f"give the number of blocks first, as in {self.name}[8](...)")

    def _run(self, blocks: int, *arguments: Any) -> None:
        if len(arguments) != len(self._parameters):
            raise TypeError(
                f"{self.name} takes {len(self._parameters)} arguments, but got {len(arguments)}"
            )
        values = []
        for position, (value, parameter) in enumerate(zip(arguments, self._parameters), 1):
            try:
                values.append(_encode(value, *parameter))
            except (ValueError, TypeError, OverflowError) as error:
                raise ValueError(f"argument {position} of {self.name}: {error}") from None
        pointers = (ctypes.c_char_p * len(values))(*values)
        # Asking for the handle also empties torch_npu's own queue, if that is on.
        stream = torch.npu.current_stream().npu_stream
        blocks = min(max(blocks, 0), 1 << 31)  # ctypes would wrap it round.
        if self._launch(blocks, stream, pointers) != 0:
            raise UncannyError(acl.get_recent_err_msg() or f"{self.name} failed")


class Module:
    """A file's kernels, as attributes. Template kernels need a plain one that calls their code."""

    def __init__(self, path: Path, source: Path) -> None:
        self.host = ctypes.CDLL(str(path))  # For the file's own host functions.
        self._source = source

    def __getattr__(self, name: str) -> Kernel:
        if name.startswith("_") or not hasattr(self.host, f"uncanny_launch_{name}"):
            raise AttributeError(f"{vars(self).get('_source')} has no kernel named {name}")
        kernel = vars(self)[name] = Kernel(self.host, name)
        return kernel


def _cache_folder() -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "uncanny", "kernels")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _seal(library: Path) -> Path:
    """Ends a library with its own digest, which the loader ignores."""
    contents = library.read_bytes()
    library.write_bytes(contents + hashlib.sha256(contents).digest())
    return library


def _is_whole(library: Path) -> bool:
    """A full disk or a power cut can leave part of a file, and loading that would crash."""
    sealed = library.read_bytes() if library.exists() else b""
    size = hashlib.sha256().digest_size
    return hashlib.sha256(sealed[:-size]).digest() == sealed[-size:]


def load(source: str | os.PathLike[str], defines: Mapping[str, object] | None = None) -> Module:
    """Compiles a file, unless it and all that it includes are as they were last time."""
    path = Path(source).resolve(strict=True)
    options = Options(flags=[f"-D{name}={value}" for name, value in (defines or {}).items()])
    if (acl.get_soc_name() or "").startswith("Ascend950"):
        options.generation = GENERATION_OF_950
    preprocessed = driver.preprocess(options, path)
    key = hashlib.sha256(ascii([preprocessed, driver.host_compiler(), __version__]).encode())
    library = _cache_folder() / f"{key.hexdigest()}.so"
    if not _is_whole(library):
        with tempfile.TemporaryDirectory(dir=library.parent) as name:
            folder = options.launchers = Path(name)
            driver.compile_object(options, preprocessed, folder / "kernels.o")
            driver.link(["-shared", str(folder / "kernels.o")], folder / "kernels.so")
            _seal(folder / "kernels.so").replace(library)
    return Module(library, path)


def operator(
    name: str, like: Callable[..., Any] | None = None
) -> Callable[[Callable[..., Any]], Any]:
    """Registers an annotated function that launches kernels as the PyTorch operator `name`.

    `like` makes empty outputs from the same arguments, for torch.compile. By default the output is
    like the first argument.
    """

    def register(function: Callable[..., Any]) -> Any:
        def run(*arguments: Any, **options: Any) -> Any:
            # A kernel that is called through ctypes cannot raise, and its output would be garbage.
            _library.call(LAUNCH_STATUS)
            result = function(*arguments, **options)
            if _library.call(LAUNCH_STATUS) != 0:
                raise UncannyError(acl.get_recent_err_msg() or f"a kernel of {name} failed")
            return result

        schema = torch.library.infer_schema(function, mutates_args=())
        registered = torch.library.custom_op(
            name, run, mutates_args=(), device_types="npu", schema=schema
        )
        registered.register_fake(like or (lambda first, *_: torch.empty_like(first)))
        return registered

    return register
