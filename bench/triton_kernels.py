"""Kernels written in Triton, or the built-in operators that they stand for, once for each line.

python -m bench.triton_kernels NAME triton|built-in THREADS
"""

import sys
from collections.abc import Callable
from functools import partial

import torch
import torch_npu
import triton
import triton.language as tl
from torch import Tensor

from bench.answers import ANSWER

Ways = tuple[Callable[[], object], Tensor, Callable[[], Tensor]]  # Triton, its result, built-in.


@triton.jit
def add_kernel(x: tl.tensor, y: tl.tensor, out: tl.tensor, BLOCK: tl.constexpr) -> None:
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i) + tl.load(y + i))


@triton.jit
def softmax_kernel(x: tl.tensor, out: tl.tensor, WIDTH: tl.constexpr) -> None:
    i = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    row = tl.load(x + i)
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(out + i, powers / tl.sum(powers, 0))


@triton.jit
def layer_norm_kernel(
    x: tl.tensor, scale: tl.tensor, shift: tl.tensor, out: tl.tensor, WIDTH: tl.constexpr
) -> None:
    columns = tl.arange(0, WIDTH)
    i = tl.program_id(0) * WIDTH + columns
    row = tl.load(x + i)
    centred = row - tl.sum(row, 0) / WIDTH
    normalised = centred * tl.rsqrt(tl.sum(centred * centred, 0) / WIDTH + 1e-5)
    tl.store(out + i, normalised * tl.load(scale + columns) + tl.load(shift + columns))


@triton.jit
def matmul_kernel(
    a: tl.tensor, b: tl.tensor, out: tl.tensor, SIZE: tl.constexpr, SIDE: tl.constexpr
) -> None:
    steps = tl.arange(0, SIDE)
    rows = (tl.program_id(0) * SIDE + steps)[:, None]
    columns = (tl.program_id(1) * SIDE + steps)[None, :]
    sums = tl.zeros((SIDE, SIDE), tl.float32)
    for k in range(0, SIZE, SIDE):
        left = tl.load(a + rows * SIZE + (k + steps)[None, :])
        sums = tl.dot(left, tl.load(b + (k + steps)[:, None] * SIZE + columns), sums)
    tl.store(out + rows * SIZE + columns, sums)


@triton.jit
def attention_kernel(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    out: tl.tensor,
    LENGTH: tl.constexpr,
    WIDTH: tl.constexpr,
    SIDE: tl.constexpr,
) -> None:
    block = tl.arange(0, SIDE)[:, None] * WIDTH + tl.arange(0, WIDTH)[None, :]
    head = tl.program_id(0) * LENGTH * WIDTH
    own = head + tl.program_id(1) * SIDE * WIDTH + block
    queries = tl.load(q + own) * WIDTH**-0.5
    largest = tl.full((SIDE,), -float("inf"), tl.float32)
    total, sums = tl.zeros((SIDE,), tl.float32), tl.zeros((SIDE, WIDTH), tl.float32)
    for first in range(0, LENGTH, SIDE):
        scores = tl.dot(queries, tl.trans(tl.load(k + head + first * WIDTH + block)))
        larger = tl.maximum(largest, tl.max(scores, 1))
        weights, fading = tl.exp(scores - larger[:, None]), tl.exp(largest - larger)
        total = total * fading + tl.sum(weights, 1)
        sums = tl.dot(weights, tl.load(v + head + first * WIDTH + block), sums * fading[:, None])
        largest = larger
    tl.store(out + own, sums / total[:, None])


def add() -> Ways:
    x, y, out = torch.randn(3, 4096, 4096).npu()
    return partial(add_kernel[(4096,)], x, y, out, 4096), out, lambda: x + y


def softmax() -> Ways:
    x, out = torch.randn(2, 8192, 1024).npu()
    return partial(softmax_kernel[(8192,)], x, out, 1024), out, lambda: x.softmax(1)


def layer_norm() -> Ways:
    (x, out), (scale, shift) = torch.randn(2, 8192, 1024).npu(), torch.randn(2, 1024).npu()
    built_in = partial(torch.layer_norm, x, (1024,), scale, shift)
    return partial(layer_norm_kernel[(8192,)], x, scale, shift, out, 1024), out, built_in


def matmul() -> Ways:
    a, b, out = torch.randn(3, 1024, 1024).npu()
    return partial(matmul_kernel[(8, 8)], a, b, out, 1024, 128), out, lambda: a @ b


def attention() -> Ways:
    q, k, v, out = torch.randn(4, 1, 8, 1024, 64).npu()
    built_in = partial(torch_npu.npu_fusion_attention, q, k, v, 8, "BNSD", scale=64**-0.5)
    return (
        partial(attention_kernel[(8, 8)], q, k, v, out, 1024, 64, 128),
        out,
        lambda: built_in()[0],
    )


def main(name: str, way: str, _threads: str) -> None:
    torch.manual_seed(0)
    works = {work.__name__: work for work in (add, softmax, layer_norm, matmul, attention)}
    launch, result, built_in = works[name]()
    for _ in sys.stdin:
        if way == "triton":
            launch()
        else:
            result = built_in()
        print(f"{ANSWER}{result.flatten()[-4096:].abs().sum().item()}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
