import torch

from . import case, randn

data = randn(20, 10)
low, high = data.min(), data.max()
counts = data.histc(16).cumsum(0).int()
search = {"search_range": [0.5, 2.5], "search_step": 0.125}


def percentile(share):
    return low + (high - low) * torch.searchsorted(counts / 200, share) / 16


def error(choice):
    scale, offset = choice
    restored = torch.fake_quantize_per_tensor_affine(data, scale, int(offset), -128, 127)
    return (restored - data).square().sum()


for with_offset in (False, True):
    least, most = percentile(0.0625).item(), percentile(0.96875).item()
    factors = torch.arange(0.5, 2.5, 0.125).tolist()
    scales = [
        (most * k - least) / 255 if with_offset else max(most, -least) * k / 127 for k in factors
    ]
    best = min(((s, -128.0 - round(least / s) if with_offset else 0.0) for s in scales), key=error)
    case(
        "IFMR",
        [data, low[None], high[None], counts],
        [torch.tensor([each]) for each in best],
        min_percentile=0.9375,
        max_percentile=0.96875,
        with_offset=with_offset,
        **search,
    )
