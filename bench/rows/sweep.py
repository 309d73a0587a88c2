"""An operator of every family at a size that models use, against `cpu`. It shows the cliffs."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, randn

from bench.contest import Contest, Row
from bench.eager import against_cpu

LEAST_RATIO = 0.7

Inputs = Callable[[], tuple[Tensor, ...]]
TOKENS, IMAGES, MATRIX = (8, 512, 768), (8, 64, 56, 56), (2048, 2048)


def normal(*shapes: tuple[int, ...]) -> Inputs:
    return lambda: tuple(randn(shape) for shape in shapes)


def indexed(
    shape: tuple[int, ...], limit: int, index: tuple[int, ...], *more: tuple[int, ...]
) -> Inputs:
    return lambda: (randn(shape), torch.randint(limit, index), *normal(*more)())


def well_conditioned(*shape: int) -> Inputs:
    def make() -> tuple[Tensor, ...]:
        a = randn(shape)
        return (a @ a.mT / shape[-1] + torch.eye(shape[-1]),)

    return make


def gradient(function: Callable[..., Tensor], of: int = 0) -> Callable[..., Tensor]:
    """The forward and the backward pass, for the inputs up to `of`."""

    def run(*inputs: Tensor) -> Tensor:
        leaves = [x.detach().requires_grad_(i <= of) for i, x in enumerate(inputs)]
        result = function(*leaves)
        return torch.autograd.grad(result, leaves[: of + 1], result.detach())[-1]

    return run


def batch_norm(x: Tensor, weight: Tensor, training: bool) -> Tensor:
    return F.batch_norm(
        x, torch.zeros_like(weight), torch.ones_like(weight), weight, weight, training
    )


depthwise = partial(F.conv2d, padding=1, groups=144)
BLOCK = (8, 144, 56, 56)

OPERATORS: dict[str, tuple[Callable[..., Tensor], Inputs]] = {
    # Elementwise
    "add-bias": (torch.add, normal(TOKENS, (768,))),
    "silu": (F.silu, normal(IMAGES)),
    "silu-gradient": (gradient(F.silu), normal(IMAGES)),
    "hardswish": (F.hardswish, normal(IMAGES)),
    "gelu": (F.gelu, normal(TOKENS)),
    "tanh": (torch.tanh, normal(TOKENS)),
    "sin": (torch.sin, normal(TOKENS)),
    "pow": (lambda x: x**3, normal(TOKENS)),
    "where": (lambda a, b: torch.where(a > b, a, b), normal(TOKENS, TOKENS)),
    "cast": (lambda x: x.to(torch.bfloat16), normal(TOKENS)),
    # Reductions and scans
    "sum-rows": (lambda x: x.sum(-1), normal(MATRIX)),
    "sum-columns": (lambda x: x.sum(0), normal(MATRIX)),
    "mean-planes": (lambda x: x.mean((2, 3)), normal(IMAGES)),
    "var": (lambda x: x.var(-1), normal(TOKENS)),
    "argmax": (lambda x: x.argmax(-1), normal((64, 50_000))),
    "logsumexp": (lambda x: x.logsumexp(-1), normal((64, 50_000))),
    "cumsum-rows": (lambda x: x.cumsum(-1), normal(MATRIX)),
    "cumsum-columns": (lambda x: x.cumsum(0), normal(MATRIX)),
    # Norms and losses
    "softmax": (lambda x: x.softmax(-1), normal((96, 197, 197))),
    "layer-norm": (lambda x: F.layer_norm(x, [768]), normal(TOKENS)),
    "group-norm": (lambda x: F.group_norm(x, 32), normal(IMAGES)),
    "batch-norm": (partial(batch_norm, training=False), normal(IMAGES, (64,))),
    "batch-norm-gradient": (gradient(partial(batch_norm, training=True), 1), normal(IMAGES, (64,))),
    "cross-entropy": (gradient(F.cross_entropy), indexed((256, 32_000), 32_000, (256,))),
    # Products and convolutions
    "linear": (F.linear, normal((512, 768), (3072, 768))),
    "attention": (F.scaled_dot_product_attention, normal(*[(8, 12, 197, 64)] * 3)),
    "conv-1x1": (F.conv2d, normal((8, 24, 56, 56), (144, 24, 1, 1))),
    "conv-1x1-gradient": (gradient(F.conv2d, 1), normal((8, 24, 56, 56), (144, 24, 1, 1))),
    "conv-depthwise": (depthwise, normal(BLOCK, (144, 1, 3, 3))),
    "conv-depthwise-gradient": (gradient(depthwise, 1), normal(BLOCK, (144, 1, 3, 3))),
    "conv-transposed": (partial(F.conv_transpose2d, stride=2), normal(IMAGES, (64, 32, 2, 2))),
    "conv-1d": (partial(F.conv1d, padding=3), normal((1, 256, 2000), (256, 256, 7))),
    # Pools and resampling
    "max-pool": (lambda x: F.max_pool2d(x, 3, 2, 1), normal(IMAGES)),
    "average-pool": (lambda x: F.avg_pool2d(x, 2), normal(IMAGES)),
    "upsample-nearest": (lambda x: F.interpolate(x, scale_factor=2), normal(IMAGES)),
    "upsample-bilinear": (partial(F.interpolate, scale_factor=2, mode="bilinear"), normal(IMAGES)),
    "grid-sample": (
        lambda x, grid: F.grid_sample(x, grid, align_corners=False),
        lambda: (randn(IMAGES), torch.rand(8, 56, 56, 2) * 2 - 1),
    ),
    # Moving elements
    "cat": (lambda a, b: torch.cat([a, b], 1), normal(IMAGES, IMAGES)),
    "permute": (lambda x: x.permute(0, 2, 3, 1).contiguous(), normal(IMAGES)),
    "flip": (lambda x: x.flip(-1), normal(IMAGES)),
    "roll": (lambda x: x.roll((3, 3), (1, 2)), normal((8, 56, 56, 96))),
    "pad-constant": (lambda x: F.pad(x, (1, 1, 1, 1)), normal(IMAGES)),
    "pad-reflect": (lambda x: F.pad(x, (3, 3, 3, 3), "reflect"), normal(IMAGES)),
    "tril": (torch.tril, normal(MATRIX)),
    "unfold": (lambda x: F.unfold(x, 3, padding=1), normal((2, 64, 56, 56))),
    # Indexing
    "embedding": (lambda table, i: F.embedding(i, table), indexed((30_000, 768), 30_000, (8, 512))),
    "gather": (lambda x, i: x.gather(1, i), indexed(MATRIX, 2048, (2048, 1024))),
    "index-add": (
        lambda x, i, rows: x.index_add(0, i, rows),
        indexed((10_000, 128), 10_000, (50_000,), (50_000, 128)),
    ),
    "scatter-add": (
        lambda x, i, values: x.scatter_add(1, i, values),
        indexed(MATRIX, 2048, (2048, 512), (2048, 512)),
    ),
    "masked-select": (lambda x: x[x > 0], normal((1024, 1024))),
    # Sorting
    "sort": (lambda x: x.sort(-1).values, normal((16, 50_000))),
    "topk": (lambda x: x.topk(50).values, normal((64, 50_000))),
    "topk-experts": (lambda x: x.topk(8).values, normal((4096, 64))),
    "unique": (torch.unique, lambda: (torch.randint(50_000, (1_000_000,)),)),
    # Linear algebra and spectra
    "inverse": (torch.inverse, well_conditioned(512, 512)),
    "inverse-batch": (torch.inverse, well_conditioned(4096, 4, 4)),
    "cholesky": (torch.linalg.cholesky, well_conditioned(512, 512)),
    "cdist": (torch.cdist, normal((1024, 256), (1024, 256))),
    "cdist-manhattan": (partial(torch.cdist, p=1), normal((512, 256), (512, 256))),
    "rfft": (lambda x: torch.view_as_real(torch.fft.rfft(x)), normal((2048, 1024))),
}


def contest(function: Callable[..., Tensor], inputs: Inputs) -> Contest:
    return against_cpu(function, *inputs())


ROWS = [
    Row(f"sweep-{name}", partial(contest, *operator), LEAST_RATIO)
    for name, operator in OPERATORS.items()
]
