"""A chip rule is written once, and gives the same verdict on every route."""

from collections.abc import Callable
from typing import NamedTuple

import pytest
import torch
import torch.nn.functional as F

from tests.runtime.programs import run_torch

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


@pytest.mark.parametrize("route", ROUTES)
def test_a_filters_gradient_needs_groups_that_divide_the_channels(route):
    """PaddlePaddle/PaddleCustomDevice#690"""
    x, upstream = whole_numbers(torch.float32, 1, 6, 4, 4), torch.ones(1, 12, 2, 2)
    size = [12, 1, 3, 3]
    expected = torch.nn.grad.conv2d_weight(x, size, upstream, groups=6)

    def gradient(groups):
        window = {"filter_size": size, "strides": [1] * 4, "pads": [0] * 4, "groups": groups}
        return ROUTES[route]("Conv2DBackpropFilterD", [x, upstream], [expected], window)[0][0]

    with pytest.raises(RuntimeError, match="channels"):
        gradient(4)
    torch.testing.assert_close(gradient(6), expected)


# Each call is given a tensor, and checks its result. These rules are the types' own.
NARROW_TYPES = """
import pytest, sys
from tests.op_types.routes import ROUTES

def call(name, reference, dtype, inputs=1, **attributes):
    x = torch.tensor([[0, 1], [3, 5]]).to(dtype)
    for route in ROUTES.values():
        [output], _ = route(name, [x] * inputs, [reference(x)], attributes)
        torch.testing.assert_close(output, reference(x))

def both(dtype): call("LogicalAnd", torch.Tensor.bool, dtype, inputs=2)
def total(dtype): call("ReduceSumD", lambda x: x.sum(1), dtype, axes=[1])
def mean(dtype): call("ReduceMeanD", lambda x: x.mean(1), dtype, axes=[1])
def pad(dtype): call("PadD", lambda x: torch.cat([x, 0 * x]), dtype, paddings=[[0, 2], [0, 0]])

both(torch.bool), total(torch.float32), mean(torch.float32), pad(torch.int32)
print("the twins are done", file=sys.stderr, flush=True)
WIDE = [(both, torch.int8), (total, torch.float64), (total, torch.int64), (mean, torch.float64),
        (pad, torch.int64)]
"""


def test_the_first_910_refuses_types_that_its_kernels_lack():
    """PaddlePaddle/Paddle#34371 and #34531, and PaddlePaddle/PaddleCustomDevice#589"""
    body = """
for function, dtype in WIDE:
    with pytest.raises(RuntimeError, match="not implemented for DT_(INT8|INT64|DOUBLE)"):
        function(dtype)
"""
    assert "doubt" not in run_torch(NARROW_TYPES + body, UNCANNY_SOC="910A").stderr


def test_later_chips_only_warn_of_those_types():
    body = """
for function, dtype in WIDE:
    function(dtype)
call("LogicalOr", torch.Tensor.bool, torch.float32, inputs=2)
"""
    before, _, after = run_torch(NARROW_TYPES + body).stderr.partition("the twins are done")
    assert "doubt" not in before and "LogicalOr" not in after
    assert "Convert it to bool" in after and "Convert it to a type of 32 bits" in after
    for name in "LogicalAnd", "ReduceSumD", "ReduceMeanD", "PadD":
        assert after.count(f"[types:{name}]") == 1
