"""Tells each Triton launch where its tensors end. The launcher passes only their addresses."""

import array
import ctypes
import sys
from typing import Any

from uncanny.tree import Tree


def _bounds(arguments: tuple[Any, ...], tensor_type: type[Any]) -> "array.array[int]":
    """The first byte and the end of each tensor's storage, which its views share."""
    bounds = array.array("Q")
    for argument in arguments:
        if isinstance(argument, tensor_type):
            storage = argument.untyped_storage()
            first = storage.data_ptr()
            bounds.extend((first, first + storage.nbytes()))
    return bounds


def pass_bounds_to_launches() -> None:
    # Triton loads the driver's module under no name.
    driver = sys.modules["triton.backends"].backends["ascend"].driver
    launcher = driver.__init__.__globals__["NPULauncher"]
    launch = launcher.__call__
    announce = Tree.find().load_core().uncanny_bound_next_launch
    announce.argtypes, announce.restype = (ctypes.c_void_p, ctypes.c_size_t), None

    def launch_within_bounds(self: Any, *arguments: Any, **options: Any) -> Any:
        if torch := sys.modules.get("torch"):
            bounds = _bounds(arguments, torch.Tensor)
            announce(*bounds.buffer_info())
        return launch(self, *arguments, **options)

    launcher.__call__ = launch_within_bounds
