"""What the tests of the 950's kernels share. test_ascend_950.py runs them, as that chip."""

import os
import re
from pathlib import Path

import pytest
import torch
import torch_npu  # noqa: F401

FOLDER = Path(__file__).parent
checking = os.environ.get("UNCANNY_CHECK") == "1"


def randn(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


def output_of(kernel, x, shape, *numbers, dtype=torch.float32, blocks=1):
    out = torch.zeros(shape, dtype=dtype).npu()
    kernel[blocks](x.npu(), out, *numbers)
    return out.cpu()


def check_fault(module, source, name, message):
    """The kernel is correct when its last argument is 0. A comment marks its faulty line."""
    lines = (FOLDER / source).read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if f"// {name}" in text)
    kernel, memory = getattr(module, name)[1], torch.zeros(256).npu()
    kernel(memory, 0)
    torch.npu.synchronize()
    kernel(memory, 1)
    with pytest.raises(RuntimeError) as caught:
        torch.npu.synchronize()
    assert re.search(rf"{source}:{line}: .*{message}", str(caught.value), re.DOTALL)
