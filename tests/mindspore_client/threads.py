"""Jobs that look at MindSpore's threads."""

import ctypes
from pathlib import Path

import mindspore as ms
import numpy as np
from mindspore import ops

from .jobs import normal


def cores_that_others_see():
    return ctypes.CDLL("libstdc++.so.6")["_ZNSt6thread20hardware_concurrencyEv"]()


def cpu_kernel():
    """Starts MindSpore's pool by another way than a graph's compilation."""
    sine = ops.Sin().set_device("CPU")
    return np.allclose(
        sine(ms.Tensor(normal(1 << 18))).asnumpy(), np.sin(normal(1 << 18)), atol=1e-6
    )


def ticks():
    """The processor time so far of Uncanny's threads, and of the others."""
    used = [0, 0]
    for task in Path("/proc/self/task").iterdir():
        name, _, fields = (task / "stat").read_text().rpartition(")")
        used["(uncanny" not in name] += sum(map(int, fields.split()[11:13]))
    return np.array(used)


def ticks_during_products():
    """The graph's shapes are dynamic, so that it has all stages of MindSpore's pipeline."""

    @ms.jit
    @ms.enable_dynamic(x=ms.Tensor(shape=(None, 1024), dtype=ms.float32))
    def products(x):
        for _ in range(8):
            x = x @ x
        return x

    identity = ms.Tensor(np.eye(1024, dtype=np.float32))
    products(identity).asnumpy()
    start = ticks()
    while (ticks() - start)[0] < 100:
        products(identity).asnumpy()
    return (ticks() - start).tolist()
