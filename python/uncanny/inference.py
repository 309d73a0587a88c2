"""The inputs and the timing of `uncanny infer`. It needs NumPy."""

import statistics
import time
from collections.abc import Sequence
from pathlib import Path

import numpy

import acl
from uncanny.errors import UncannyError
from uncanny.offline import Array, Input, Model, check


def load_input(path: Path) -> Array:
    try:
        with path.open("rb") as file:
            return numpy.lib.format.read_array(file, allow_pickle=False)
    except (OSError, ValueError, EOFError, MemoryError) as error:
        raise UncannyError(f"cannot read {path} as an .npy file: {error}") from None


def some_shape(port: Input) -> list[int]:
    """The upper bounds where there are any."""
    return [
        most if most >= 0 else max(least, 32 if axis else 1)
        for axis, (least, most) in enumerate(port.ranges)
    ]


def random_inputs(model: Model) -> list[Array]:
    """Normal floats, any bytes, and 0 or 1 for other integers, which are often indices."""
    generator = numpy.random.default_rng(0)
    shapes = model.gears[0][0] if model.gears else map(some_shape, model.inputs)
    arrays = []
    for port, shape in zip(model.inputs, shapes):
        if port.dtype.kind in "iub":
            values = generator.integers(256 if port.dtype == "uint8" else 2, size=shape)
        else:
            values = generator.standard_normal(shape)
        arrays.append(numpy.asarray(values, port.dtype))
    return arrays


def latency(model: Model, arrays: Sequence[Array], runs: int) -> str:
    warm_up = 2  # Weights are packed when they come for the second time.
    times = []
    with model.prepared(arrays) as datasets:
        for _ in range(warm_up + runs):
            start = time.perf_counter()
            check(acl.mdl.execute(model.id, *datasets))
            times.append(1000 * (time.perf_counter() - start))
    median, best = statistics.median(times[warm_up:]), min(times[warm_up:])
    return f"{median:.3f} ms median, {best:.3f} ms best of {runs} runs"
