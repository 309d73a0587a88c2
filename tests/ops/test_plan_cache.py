"""Calls that differ in one thing must never get each other's plan."""

import itertools

import pytest
import torch
from against_cpu import sample


def agree_in_any_order(*calls):
    """A plan is kept from its second call on."""
    base = sample(4, 6)
    on_card = base.npu()
    for call in itertools.chain(*[calls] * 4):
        got, expected = call(on_card).cpu(), call(base)
        torch.testing.assert_close(got, expected, equal_nan=True)
        assert torch.equal(got.signbit(), expected.signbit())


def test_numbers():
    factors = (2, 2.5, 0.0, -0.0, 3)
    agree_in_any_order(*(lambda x, k=k: x * k for k in factors))
    big = 2**60
    agree_in_any_order(*(lambda x, k=k: x.long() + k for k in (big, big + 1)))


def test_views():
    views = (
        lambda x: x[:, :4],
        lambda x: x[:, 2:],
        lambda x: x[:, :4].T,
        lambda x: x[:, :4].half(),
    )
    agree_in_any_order(*(lambda x, view=view: view(x) + view(x).abs() for view in views))


def test_settings_and_lists():
    agree_in_any_order(
        lambda x: x[:, :4].sum(0),
        lambda x: x[:, :4].sum(1),
        lambda x: torch.cat([x, -x, x]),
        lambda x: torch.cat([-x, x, x]),
        lambda x: x.clamp(min=0.5),
        lambda x: x.clamp(max=0.5),
    )


def test_aliasing_is_judged_at_each_call():
    def product(x, in_place):
        square = x[:, :4].contiguous()
        return torch.mm(square, square.clone(), out=square if in_place and x.is_npu else square + 0)

    agree_in_any_order(lambda x: product(x, False), lambda x: product(x, True))


def test_a_refused_call_is_refused_every_time():
    x = torch.ones(2, 3).npu()
    for _ in range(4):
        with pytest.raises(RuntimeError, match="cannot be broadcast"):
            x.add_(x[:, :2])
