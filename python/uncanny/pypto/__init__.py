"""PyPTO's tensor level, which programs import as `pypto`. See docs/reference/pypto.md."""

from typing import NoReturn

import uncanny.pypto.absent as absent
import uncanny.pypto.frontend as frontend
from uncanny.pypto.arithmetic import (
    abs,
    add,
    cast,
    div,
    exp,
    log,
    maximum,
    minimum,
    mul,
    sigmoid,
    sqrt,
    sub,
)
from uncanny.pypto.axes import amax, amin, gather, matmul, softmax, sum
from uncanny.pypto.elements import DT_FP32, DT_INT32, DT_INT64
from uncanny.pypto.errors import KernelError
from uncanny.pypto.loops import loop
from uncanny.pypto.shaping import assemble, expand_clone, full, tensor, unsqueeze, view, zeros
from uncanny.pypto.tensors import Tensor
from uncanny.pypto.tiles import set_cube_tile_shapes, set_vec_tile_shapes

__all__ = [
    "DT_FP32",
    "DT_INT32",
    "DT_INT64",
    "KernelError",
    "Tensor",
    "abs",
    "add",
    "amax",
    "amin",
    "assemble",
    "cast",
    "div",
    "exp",
    "expand_clone",
    "frontend",
    "full",
    "gather",
    "log",
    "loop",
    "matmul",
    "maximum",
    "minimum",
    "mul",
    "set_cube_tile_shapes",
    "set_vec_tile_shapes",
    "sigmoid",
    "softmax",
    "sqrt",
    "sub",
    "sum",
    "tensor",
    "unsqueeze",
    "view",
    "zeros",
]


def __getattr__(name: str) -> NoReturn:
    raise AttributeError(absent.explain(f"pypto.{name}"))
