"""Graphs whose meaning is easily lost on the way to a plan."""

import pytest
import torch
from torch import randn

from .compiled import check

BOUNDS = [
    *[(0.5, 4, 0.7), (1, 1.3, 0.1), (0.1, 0.4, 0.1), (0, 2.1, 0.7), (4, 0.5, -0.7), (0, 1, 0.1)],
    *[(4.5,), (0.1, 4), (2, 9, 3), (2**40, 2**40 + 5)],
]


def ranges(x):
    def arange(*bounds, **options):
        return torch.arange(*bounds, device=x.device, **options)

    return {
        **{f"bounds {i}": arange(*bounds) for i, bounds in enumerate(BOUNDS)},
        "float64": arange(0.1, 4, dtype=torch.float64),
        "int32": arange(0, 10, 1, dtype=torch.int32),
        "bfloat16": arange(1, 1001, 8, dtype=torch.bfloat16).shape[0] + x,
        "float16": arange(0, 4098, 1024, dtype=torch.float16),
        "of a length": arange(0.5, x.shape[0], 0.7),
    }


@pytest.mark.parametrize("dynamic", [False, True])
def test_compiled_ranges(dynamic):
    check(ranges, [randn(4)], [randn(11)], dynamic=dynamic)


def test_eager_ranges():
    x = randn(4)
    found = {name: values.cpu() for name, values in ranges(x.npu()).items()}
    torch.testing.assert_close(found, ranges(x))


@pytest.mark.parametrize("dynamic", [False, True])
def test_fusion_near_misses(dynamic):
    def function(a, column, row, q, k, mask):
        def attend(scores):
            return scores.softmax(-1) @ q

        scores = torch.bmm(q, k.transpose(1, 2))
        return {
            "a row widens a product": (a @ column + row).view(-1, 1),
            "and a batch of them": (torch.bmm(q, k[:, :1].transpose(1, 2)) + row).view(2, -1, 3, 1),
            "a bias widens a product": torch.addmm(row[:1], a, column).add(row).view(2, -1, 4),
            "a hidden row": attend(scores + mask).nan_to_num(7.0, 8.0, 9.0),
            "a wider mask": attend(torch.bmm(k, q.transpose(1, 2)) + mask[1:2, None, None]),
            "another type": (a.half() @ column.half() + row).relu() > 100,
        }

    mask = torch.zeros(3, 3)
    mask[0] = -torch.inf
    inputs = [randn(6, 5), randn(5, 1), randn(4), randn(2, 3, 8), randn(2, 3, 8), mask]
    check(function, inputs, dynamic=dynamic)
