"""A chip rule is written once, and gives the same verdict on every route."""

from collections.abc import Callable
from typing import NamedTuple

import pytest
import torch
import torch.nn.functional as F

from .routes import ROUTES


class Call(NamedTuple):
    """The same work in PyTorch, and as an operator type."""

    function: Callable
    type_name: str
    inputs: list
    attributes: dict


def whole_numbers(dtype, *shape):
    return (torch.arange(torch.Size(shape).numel()) * 7 % 11).reshape(shape).to(dtype)


def product(dtype):
    inputs = [whole_numbers(dtype, 3, 4), whole_numbers(dtype, 4, 2)]
    return Call(torch.matmul, "MatMul", inputs, {})


def max_pool(dilation):
    return Call(
        lambda x: F.max_pool2d(x, 2, 1, dilation=dilation),
        "MaxPoolWithArgmaxV1",
        [whole_numbers(torch.float32, 1, 2, 5, 5)],
        {
            "ksize": [1, 2, 2, 1],
            "strides": [1, 1, 1, 1],
            "pads": [1, 0, 0, 1],
            "dilation": [1, dilation, dilation, 1],
        },
    )


def convolution(dtype):
    inputs = [whole_numbers(dtype, 1, 2, 4, 4), whole_numbers(dtype, 3, 2, 2, 2)]
    return Call(F.conv2d, "Conv2D", inputs, {"strides": [1] * 4, "pads": [0] * 4})


# The rule's words, a call that breaks it, and that call mended.
BREACHES = {
    "int64 product": ("not implemented for DT_INT64", product(torch.int64), product(torch.float32)),
    "dilated max pool": ("dilation must be 1", max_pool(2), max_pool(1)),
    "float64 convolution": (
        "not implemented for DT_DOUBLE",
        convolution(torch.float64),
        convolution(torch.float32),
    ),
}


def eagerly(call):
    return call.function(*(each.npu() for each in call.inputs)).cpu()


def as_a_type(route):
    def run(call):
        like = call.function(*call.inputs)
        [output], _ = ROUTES[route](call.type_name, call.inputs, [like], call.attributes)
        return output

    return run


RUNNERS = {"eager": eagerly} | {route: as_a_type(route) for route in ROUTES}


@pytest.mark.parametrize("route", RUNNERS)
@pytest.mark.parametrize("breach", BREACHES)
def test_a_breach_is_refused_and_its_mended_twin_passes(breach, route):
    words, refused, mended = BREACHES[breach]
    with pytest.raises(RuntimeError, match=words):
        RUNNERS[route](refused)
    torch.testing.assert_close(RUNNERS[route](mended), mended.function(*mended.inputs))


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("call", [product(torch.int8), convolution(torch.int8)], ids=["mm", "conv"])
def test_the_types_take_int8_operands_which_aclnn_refuses(call, route):
    expected = call.function(*(each.float() for each in call.inputs)).int()
    [output], _ = ROUTES[route](call.type_name, call.inputs, [expected], call.attributes)
    assert torch.equal(output, expected)
