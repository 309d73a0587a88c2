"""The operators of cann_bench against the chains that they replace, on npu:0 and on the CPU.

Each row is a geometric mean over shapes from published models.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils import _pytree as pytree

import cann_bench
from bench.contest import Contest, Row, Side
from bench.eager import NPU, eager_side
from bench.workload import DTYPES, TOLERANCES

Arguments = tuple[Any, ...]


class Exact(Tensor):  # type: ignore[misc]
    """Marks an argument that stays float32 in every row, as a table or a position does."""


def exact(tensor: Tensor) -> Tensor:
    return tensor.as_subclass(Exact)


@dataclass(frozen=True)
class Family:
    fused: Callable[..., Tensor]
    chain: Callable[..., Tensor]
    cases: Callable[[], Iterator[Arguments]]
    target: float = 1.2  # Against the CPU in float32.


def convolution_cases() -> Iterator[Arguments]:
    """Gates of recurrent and attention blocks, detection heads and generators' last layers."""
    for batch, before, after, side, kernel, stride in [
        (1, 64, 64, 32, 3, 1),
        (4, 64, 128, 64, 3, 1),
        (1, 384, 128, 60, 3, 1),
        (8, 128, 128, 28, 3, 1),
        (1, 256, 256, 56, 3, 1),
        (8, 256, 256, 14, 3, 1),
        (1, 256, 80, 80, 1, 1),
        (1, 64, 3, 256, 7, 1),
        (4, 3, 64, 224, 3, 2),
        (2, 64, 128, 112, 3, 2),
    ]:
        weight = torch.randn(after, before, kernel, kernel) / (kernel * before**0.5)
        x = torch.randn(batch, before, side, side)
        yield x, weight, torch.randn(after), [stride] * 2, [kernel // 2] * 4


def convolution_chain(activation: Callable[[Tensor], Tensor], *arguments: Any) -> Tensor:
    x, weight, bias, strides, pads = arguments
    return activation(functional.conv2d(x, weight, bias, strides, pads[0]))


def gated_norm_cases() -> Iterator[Arguments]:
    """The sizes of DiT, PixArt, Stable Diffusion 3, FLUX and Wan."""
    for batch, tokens, width in [
        *((2, 256, width) for width in (384, 768, 1152)),
        (16, 256, 1152),
        (2, 1024, 1152),
        (1, 4096, 1152),
        (2, 333, 1536),
        (1, 4096, 1536),
        (1, 512, 3072),
        (1, 1560, 5120),
    ]:
        yield *torch.randn(2, batch, tokens, width), *torch.randn(3, batch, width)


def gated_norm_chain(
    x: Tensor, branch: Tensor, gate: Tensor, scale: Tensor, shift: Tensor
) -> Tensor:
    residual = x + gate[:, None] * branch
    normal = functional.layer_norm(residual, x.shape[-1:], eps=1e-6)
    return normal * (1 + scale[:, None]) + shift[:, None]


def patch_cases() -> Iterator[Arguments]:
    """ViT, CLIP, DINOv2 and DiT have positions; Swin and ConvNeXt have a norm."""
    for batch, channels, side, patch, features in [
        (1, 3, 224, 16, 768),
        (8, 3, 224, 16, 768),
        (8, 3, 224, 32, 768),
        (8, 3, 224, 16, 192),
        (1, 3, 336, 14, 1024),
        (1, 3, 518, 14, 384),
        (8, 4, 32, 2, 1152),
        (2, 16, 128, 2, 1536),
        (8, 3, 224, 4, 96),
        (1, 3, 384, 4, 128),
    ]:
        x = torch.randn(batch, channels, side, side)
        weight, bias = torch.randn(features, channels, patch, patch) / patch, torch.randn(features)
        if patch == 4:
            yield x, weight, bias, None, *torch.randn(2, features)
        else:
            yield x, weight, bias, torch.randn(1, (side // patch) ** 2, features)


def patch_chain(x: Tensor, weight: Tensor, bias: Tensor, positions: Any, *norm: Tensor) -> Tensor:
    tokens = functional.conv2d(x, weight, bias, weight.shape[2:]).flatten(2).transpose(1, 2)
    return functional.layer_norm(tokens, bias.shape, *norm) if norm else tokens + positions


def stft_cases() -> Iterator[Arguments]:
    """Whisper's features, and the spectra of speech and music models."""
    from transformers.audio_utils import mel_filter_bank

    for batch, samples, length, hop, bands in [
        (1, 480000, 400, 160, 80),
        (8, 480000, 400, 160, 80),
        (1, 480000, 400, 160, 128),
        (4, 160000, 400, 160, 0),
        (16, 16000, 512, 128, 0),
        (8, 160000, 512, 160, 0),
        (16, 8192, 1024, 256, 0),
        (1, 220500, 1024, 256, 0),
        (2, 441000, 2048, 512, 0),
        (2, 343980, 4096, 1024, 0),
    ]:
        filters = None
        if bands:
            bank = mel_filter_bank(length // 2 + 1, bands, 0, 8000, 16000, "slaney", "slaney")
            filters = exact(torch.from_numpy(bank).float())
        yield torch.randn(batch, samples), length, hop, exact(torch.hann_window(length)), filters


def fused_stft(signal: Tensor, length: int, hop: int, window: Tensor, filters: Any) -> Tensor:
    return cann_bench.stft(signal, length, hop, window=window, mel_filters=filters)


def stft_chain(signal: Tensor, length: int, hop: int, window: Tensor, filters: Any) -> Tensor:
    spectra = torch.stft(signal.float(), length, hop, window=window, return_complex=True)
    if filters is None:
        return spectra
    levels = (filters.T @ spectra[..., :-1].abs() ** 2).clamp(min=1e-10).log10()
    return (torch.maximum(levels, levels.amax((1, 2), keepdim=True) - 8) + 4) / 4


def projection_cases() -> Iterator[Arguments]:
    """Pillars of four points over BEVFormer's grids, and occupancy volumes."""
    for batch, cameras, points in [
        *((batch, 6, 4 * side * side) for batch in (1, 2) for side in (50, 150, 200)),
        (4, 6, 900 * 13),
        (1, 5, 4 * 300 * 220),
        (1, 6, 100 * 100 * 8),
        (1, 6, 200 * 200 * 16),
    ]:
        matrices = torch.randn(batch, cameras, 4, 4) * torch.tensor([[800], [450], [0.1], [0]])
        matrices[..., 2, 3] = 3  # In front of each camera, where float16 holds the coordinates.
        yield torch.randn(batch, points, 3), exact(matrices), (900, 1600)


def projection_chain(points: Tensor, matrices: Tensor, size: tuple[int, int]) -> Tensor:
    homogeneous = functional.pad(points.float(), (0, 1), value=1)
    x, y, depth, _ = (homogeneous[:, None] @ matrices.mT).unbind(-1)
    shares = torch.stack((x / size[1], y / size[0]), -1) / depth.clamp(min=1e-5)[..., None]
    _visible = (depth > 1e-5) & ((shares > 0) & (shares < 1)).all(-1)
    return shares.to(points.dtype)


def splat_cases() -> Iterator[Arguments]:
    """From Lift-Splat-Shoot's own sizes to BEVDet's and BEVDepth's."""
    for batch, depths, height, width, channels, step in [
        *((batch, 41, 8, 22, 64, 0.5) for batch in (1, 2, 4)),
        *((1, 59, 16, 44, channels, 0.8) for channels in (32, 64, 80)),
        (2, 59, 16, 44, 64, 0.8),
        (1, 88, 16, 44, 32, 0.4),
        (1, 112, 16, 44, 80, 0.8),
        (1, 48, 28, 60, 64, 0.5),
    ]:
        # Six cameras look outwards, each over a sixth of the circle.
        angles = (torch.arange(6.0).view(6, 1, 1, 1) + torch.linspace(0, 1, width)) * torch.pi / 3
        reach = torch.linspace(2, 58, depths).view(-1, 1, 1)
        rise = torch.linspace(-0.3, 0.3, height).view(-1, 1)
        axes = torch.broadcast_tensors(reach * angles.cos(), reach * angles.sin(), reach * rise)
        points = exact(torch.stack(axes, -1).repeat(batch, 1, 1, 1, 1, 1))
        depth = torch.randn(batch, 6, depths, height, width).softmax(2)
        side = (-50.0, 50.0, step)
        features = torch.randn(batch, 6, channels, height, width)
        yield depth, features, points, side, side, (-10.0, 10.0, 20.0)


def splat_chain(depth: Tensor, features: Tensor, points: Tensor, *bounds: Any) -> Tensor:
    """With index_add, which is faster than the original's sort and cumulative sum."""
    counts = [round((high - low) / step) for low, high, step in bounds]
    lows, _, steps = points.new_tensor(bounds).T
    index = ((points - lows) / steps).long()
    inside = ((index >= 0) & (index < index.new_tensor(counts))).all(-1)
    sample = torch.arange(len(depth), device=depth.device).view(-1, 1, 1, 1, 1)
    cells = (sample * counts[0] + index[..., 0]) * counts[1] + index[..., 1]
    lifted = depth[..., None] * features.movedim(2, -1)[:, :, None]
    grid = lifted.new_zeros(len(depth) * counts[0] * counts[1], lifted.shape[-1])
    grid.index_add_(0, cells[inside], lifted[inside])
    return grid.view(len(depth), *counts[:2], -1).movedim(-1, 1).contiguous()


LATENTS = [
    (1, 4, 64, 64),
    (8, 4, 64, 64),
    (32, 4, 32, 32),
    (4, 4, 128, 128),
    (1, 16, 128, 128),
    (4, 4096, 64),
    (128, 3, 32, 32),
    (8, 3, 256, 256),
    (1, 13, 16, 60, 90),
    (1, 16, 21, 60, 104),
]


def noising_cases() -> Iterator[Arguments]:
    alphas = exact((1 - torch.linspace(1e-4, 0.02, 1000)).cumprod(0))
    for shape in LATENTS:
        yield *torch.randn(2, *shape), torch.randint(1000, shape[:1]), alphas


def noising_chain(samples: Tensor, noise: Tensor, timesteps: Tensor, alphas: Tensor) -> Tensor:
    alpha = alphas.to(samples.dtype)[timesteps].view(-1, *[1] * (samples.dim() - 1))
    return alpha**0.5 * samples + (1 - alpha) ** 0.5 * noise


def denoising_cases() -> Iterator[Arguments]:
    for shape in LATENTS:
        sample, prediction, unconditional = torch.randn(3, *shape)
        method = "ddim" if shape[1] <= 4 else "flow_euler"
        yield sample, prediction, 0.4, 0.45, method, unconditional, 7.5


def denoising_chain(sample: Tensor, prediction: Tensor, *rest: Any) -> Tensor:
    level, next_level, method, unconditional, guidance = rest
    output = unconditional + guidance * (prediction - unconditional)
    if method == "flow_euler":
        return sample + (next_level - level) * output
    clean = (sample - (1 - level) ** 0.5 * output) / level**0.5
    return next_level**0.5 * clean + (1 - next_level) ** 0.5 * output


FAMILIES = {
    "conv-sigmoid": Family(
        cann_bench.fused_conv_sigmoid,
        partial(convolution_chain, torch.sigmoid),
        convolution_cases,
        1.5,
    ),
    "conv-tanh": Family(
        cann_bench.fused_conv_tanh, partial(convolution_chain, torch.tanh), convolution_cases, 1.5
    ),
    "gated-norm": Family(
        lambda *arguments: cann_bench.fused_mul_add_layernorm_mul_add(*arguments)[1],
        gated_norm_chain,
        gated_norm_cases,
        2.0,
    ),
    "patches": Family(cann_bench.patch_embedding, patch_chain, patch_cases),
    "stft": Family(fused_stft, stft_chain, stft_cases),
    "projection": Family(
        lambda *arguments: cann_bench.camera_projection(*arguments)[0],
        projection_chain,
        projection_cases,
    ),
    "bev": Family(cann_bench.bev_transform, splat_chain, splat_cases),
    "add-noise": Family(cann_bench.add_noise, noising_chain, noising_cases),
    "denoise": Family(cann_bench.denoise_step, denoising_chain, denoising_cases),
}


def side(function: Callable[..., Tensor], case: Arguments, device: str, precision: str) -> Side:
    def place(tensor: Tensor) -> Tensor:
        narrows = tensor.is_floating_point() and not isinstance(tensor, Exact)
        plain = tensor.as_subclass(Tensor)
        return (plain.to(DTYPES[precision]) if narrows else plain).to(device)

    arguments = pytree.tree_map_only(Tensor, place, case)
    return eager_side(device, partial(function, *arguments), name=f"{device} chain")


def contests(family: Family, device: str, precision: str) -> list[Contest]:
    return [
        Contest(
            side(family.fused, case, NPU, precision),
            [side(family.chain, case, device, precision)],
            tolerance=TOLERANCES[precision],
            expected=side(family.chain, case, "cpu", "fp32").run(),
        )
        for case in family.cases()
    ]


ROWS = [
    Row(
        f"fused-{name}-{precision}-vs-{device[:3]}",
        partial(contests, family, device, precision),
        family.target if (device, precision) == ("cpu", "fp32") else 1.0,
    )
    for name, family in FAMILIES.items()
    for precision in ("fp32", "fp16")
    for device in (NPU, "cpu")
]
