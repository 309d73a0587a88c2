"""A model with its input, and what is done with the two."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from bench.contest import Side
from bench.eager import eager_side

DTYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}
TOLERANCES = {"fp32": 1e-4, "fp16": 1e-2, "bf16": 1e-1}


@dataclass(frozen=True)
class Workload:
    model: nn.Module
    data: Tensor
    step: Callable[[nn.Module, Tensor], Tensor]

    def side(self, device: str, precision: str, name: str = "") -> Side:
        dtype = DTYPES[precision]
        model = copy.deepcopy(self.model).to(dtype).to(device)
        data = (self.data.to(dtype) if self.data.is_floating_point() else self.data).to(device)
        return eager_side(device, partial(self.step, model, data), name=name)

    def channels_last_side(self) -> Side:
        """PyTorch in its other layout for images."""
        model = copy.deepcopy(self.model).to(memory_format=torch.channels_last)
        data = self.data.contiguous(memory_format=torch.channels_last)
        return eager_side("cpu", partial(self.step, model, data), name="cpu, NHWC")

    def count_flops(self) -> int:
        """Of direct matrix products and convolutions. Winograd's method can beat that count."""
        run = self.side("cpu", "fp32").run
        mended = {torch.ops.aten.convolution_backward: _flops_of_convolution_gradients}
        with FlopCounterMode(display=False, custom_mapping=mended) as counter:
            run()
        return int(counter.get_total_flops())


def _flops_of_convolution_gradients(
    gradient: torch.Size, data: torch.Size, weight: torch.Size, *options: Any, **_: Any
) -> int:
    """PyTorch's own count for the weights' gradient leaves the groups out."""
    is_transposed, wanted = options[4], options[7]
    outputs = math.prod(data if is_transposed else gradient)
    return int(2 * outputs * math.prod(weight[1:]) * sum(wanted[:2]))


def infer(model: nn.Module, data: Tensor) -> Tensor:
    with torch.no_grad():
        return model(data)


def train(model: nn.Module, data: Tensor) -> Tensor:
    output = model(data)
    scores = getattr(output, "logits", output)
    loss = nn.functional.cross_entropy(scores, torch.arange(len(data), device=data.device) % 2)
    loss.backward()
    # Steps so small that rounding cannot drive the two sides' weights apart.
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-7)
    optimizer.step()
    optimizer.zero_grad()
    return loss


def calibrated(model: nn.Module, images: Tensor) -> nn.Module:
    """Without real statistics, activations vanish or overflow in the half types."""
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1.0
            # This keeps an untrained network from amplifying their rounding errors.
            nn.init.constant_(module.bias, 1.5)
    infer(model, images[:2])
    return model.eval()


def vision(name: str, batch: int, training: bool = False) -> Workload:
    import torchvision

    model, images = torchvision.models.get_model(name), torch.randn(batch, 3, 224, 224)
    if training:
        return Workload(model, images, train)
    return Workload(calibrated(model, images), images, infer)
