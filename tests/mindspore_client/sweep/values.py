"""MindSpore's values in a form that can go from one process to another, and their comparison."""

import re
from dataclasses import dataclass

import mindspore as ms
import numpy as np

PLAIN = (bool, int, float, complex, str, slice, type(None), type(...), np.ndarray, np.generic)
TOLERANCES = {"Float16": 1e-2, "BFloat16": 3e-2}
TOLERANCE = 2e-4
PRINTED_TOLERANCE = 2e-3
NUMBER = re.compile(r"True|False|nan|-?inf|-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?")
DECORATION = re.compile(r"shape=\[[^]]*\]|dtype=[\w.]+|#.*")


class NotPlainError(Exception):
    """The value is a function, a sparse tensor or the like."""


@dataclass
class Array:
    data: np.ndarray
    dtype: str
    is_parameter: bool = False


@dataclass
class Type:
    name: str


TYPES = {str(value): value for value in vars(ms).values() if isinstance(value, ms.dtype.Type)}


def walk(value, leaf):
    if isinstance(value, dict):
        return {key: walk(entry, leaf) for key, entry in value.items()}
    if isinstance(value, list):
        return [walk(entry, leaf) for entry in value]
    if isinstance(value, tuple):
        return tuple(walk(entry, leaf) for entry in value)
    return leaf(value)


def leaves(value):
    found = []
    walk(value, found.append)
    return found


def freeze(value):
    def leaf(entry):
        if isinstance(entry, ms.Tensor):
            readable = entry.float() if entry.dtype == ms.bfloat16 else entry
            return Array(readable.asnumpy().copy(), str(entry.dtype), type(entry) is ms.Parameter)
        if isinstance(entry, ms.dtype.Type):
            return Type(str(entry))
        if isinstance(entry, PLAIN):
            return entry
        raise NotPlainError(type(entry).__name__)

    return walk(value, leaf)


def thaw(value):
    def leaf(entry):
        if isinstance(entry, Array):
            tensor = ms.Tensor(entry.data.copy(), TYPES[entry.dtype])
            return ms.Parameter(tensor, name=f"p{id(entry)}") if entry.is_parameter else tensor
        return TYPES[entry.name] if isinstance(entry, Type) else entry

    return walk(value, leaf)


def for_numpy(value):
    """A frozen value with plain arrays, of which the floating ones are float64."""

    def leaf(entry):
        if not isinstance(entry, Array):
            return entry
        return entry.data.astype(float) if entry.data.dtype.kind == "f" else entry.data

    return walk(value, leaf)


def arrays(value):
    found = [entry for entry in leaves(value) if entry is not None and not isinstance(entry, Type)]
    return [entry if isinstance(entry, Array) else Array(np.asarray(entry), "") for entry in found]


def close(actual, expected, tolerance):
    if actual.dtype.kind not in "fc" and expected.dtype.kind not in "fc":
        return np.array_equal(actual, expected)
    finite = np.abs(expected[np.isfinite(expected)])
    scale = max(1.0, float(finite.max())) if finite.size else 1.0
    return np.allclose(actual, expected, tolerance, tolerance * scale / 10, equal_nan=True)


def difference(actual, expected, shapes_only=False, inner_type=None):
    """How two frozen results differ, if they do. `inner_type` is one that they went through."""
    ours, theirs = arrays(actual), arrays(expected)
    if len(ours) != len(theirs):
        return f"{len(ours)} results instead of {len(theirs)}"
    types = [inner_type, *(array.dtype for array in ours)]
    tolerance = max(TOLERANCES.get(dtype, TOLERANCE) for dtype in types)
    for position, (a, b) in enumerate(zip(ours, theirs)):
        if a.data.shape != b.data.shape:
            return f"result {position} has shape {a.data.shape} instead of {b.data.shape}"
        if not shapes_only and not close(a.data, b.data, tolerance):
            return f"result {position} differs"
    return None


def numbers(text):
    words = NUMBER.findall(DECORATION.sub("", text))
    return np.array([float({"True": 1, "False": 0}.get(word, word)) for word in words])


def prints_alike(actual, expected):
    ours, theirs = numbers(actual), numbers(expected)
    return ours.shape == theirs.shape and close(ours, theirs, PRINTED_TOLERANCE)
