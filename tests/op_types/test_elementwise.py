"""What the elementwise types refuse, and what they take from an aclop caller's output."""

import pytest
import torch
import torch_npu

from .cases import on_host
from .routes import ROUTES

pytestmark = pytest.mark.usefixtures("without_chip_rules")

X = torch.ones(2, 3)
WHOLE = torch.tensor([7, -7], dtype=torch.int32)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    ("name", "inputs", "attributes", "message"),
    [
        ("AddN", [[X, X]], {"N": 3}, "N is 3, but x has 2 tensors"),
        ("CeluV2", [X], {"alpha": 0.0}, "alpha cannot be 0"),
        ("CustMvlgamma", [X], {"p": 0}, "p must be"),
        ("Fill", [on_host([2, -1]), on_host(1.0)], {}, "has a negative length"),
        ("ForeachAddScalarList", [[X], torch.ones(2)], {}, "every list must have the length"),
        ("ForeachRoundOffNumber", [[X], on_host(6)], {}, "roundMode must be"),
        ("GLU", [X], {}, "must be even"),
        ("GLUGrad", [X, X], {"dim": 0}, r"shape \[1, 3\]"),
        ("Log", [X], {"base": 0.0}, "base must be positive"),
        ("PRelu", [X, torch.ones(4, 1, 1)], {}, "does not broadcast"),
        ("SignBitsPack", [X], {"size": 2}, "size must divide"),
    ],
)
def test_bad_arguments_are_refused(route, name, inputs, attributes, message):
    with pytest.raises(RuntimeError, match=message):
        ROUTES[route](name, inputs, [X], attributes)


@pytest.mark.parametrize(
    ("name", "inputs", "expected"),
    [
        ("Cast", [WHOLE], WHOLE.half()),
        ("RealDiv", [WHOLE, on_host(2)], WHOLE / 2),
        ("Pow", [WHOLE.abs(), on_host(0.5)], WHOLE.abs() ** 0.5),
        ("Sin", [WHOLE], WHOLE.sin()),
    ],
)
def test_a_floating_output_keeps_the_fraction(name, inputs, expected):
    outputs, _ = ROUTES["aclop"](name, inputs, [expected], {})
    torch.testing.assert_close(outputs, [expected])


@pytest.mark.parametrize("name", ["Sin", "Sqrt", "Log", "Sigmoid"])
def test_an_output_that_would_lose_the_fraction_is_refused(name):
    with pytest.raises(RuntimeError, match="the result is floating, but the output is DT_INT32"):
        ROUTES["aclop"](name, [WHOLE], [WHOLE], {})


@pytest.mark.parametrize(
    ("name", "attributes", "message"),
    [
        ("Cast", {}, "dst_type is required"),
        ("TransData", {"src_format": "ND", "dst_format": "FRACTAL_NZ"}, "a graph cannot convert"),
    ],
)
def test_a_graph_has_no_output_to_go_by(name, attributes, message):
    with pytest.raises(RuntimeError, match=message):
        ROUTES["graph"](name, [X], [X], attributes)


@pytest.mark.usefixtures("internal_formats")
def test_hardswish_trains_on_a_blocked_tensor():
    """torch_npu looks for the corners with NonZero, and gives that a blocked output."""
    nc1hwc0 = 3
    x = (torch.arange(2 * 19 * 3 * 5) % 9 - 4).reshape(2, 19, 3, 5).half()
    blocked = torch_npu.npu_format_cast(x.npu(), nc1hwc0).requires_grad_()
    for each in x.requires_grad_(), blocked:
        torch.nn.functional.hardswish(each).sum().backward()
    torch.testing.assert_close(blocked.grad.cpu(), x.grad)
