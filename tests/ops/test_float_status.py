"""The record of overflows. Each program has a process of its own, since the record lasts."""

import pytest

from tests.runtime.programs import run_torch

TRAINING = """
layer = torch.nn.Linear(8, 8).npu()
optimizer = torch.optim.SGD(layer.parameters(), 0.1)

def step(scaler, size):
    before = layer.weight.detach().cpu()
    optimizer.zero_grad()
    with torch.autocast("npu", torch.float16):
        loss = layer(torch.full((4, 8), size).npu()).float().mean()
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
    assert layer.weight.cpu().isfinite().all()
    return not layer.weight.cpu().equal(before), scaler.get_scale()
"""


@pytest.mark.parametrize("chip", ["910A", "310P3"])
def test_a_scaler_skips_only_the_steps_that_overflow(chip):
    body = """
scaler = torch_npu.npu.amp.GradScaler(init_scale=1024.0)
steps = [step(scaler, size) for size in (1.0, 1e3, 1.0, -10.0, 1e6, 1.0)]
expected = [(True, 1024), (False, 512), (True, 512), (True, 512), (False, 256), (True, 256)]
assert steps == expected, steps
"""
    run_torch(TRAINING + body, UNCANNY_SOC=chip)


def test_a_status_that_was_never_cleared_is_not_called_clean():
    body = """
scaler = torch.amp.GradScaler("npu", init_scale=1024.0)
steps = [step(scaler, size) for size in (1e3, 1.0, -1e4, 1.0)]
assert steps == [(False, 512), (True, 512), (False, 256), (True, 256)], steps
"""
    result = run_torch(TRAINING + body, UNCANNY_SOC="910A")
    assert result.stderr.count("read before it was ever cleared") == 1


def test_each_device_has_two_statuses_and_masks_set_neither():
    body = """
def statuses():
    return [bool(torch_npu.npu_get_float_status(torch.zeros(8).npu(), mode)[0]) for mode in (0, 1)]

for device in (1, 0):
    torch.npu.set_device(device)
    assert torch_npu.npu_alloc_float_status(torch.zeros(8).npu()).tolist() == [0] * 8
x = torch.full((3, 3), 300.0).half().npu()
mask = torch.full_like(x, -torch.inf).triu(1)
(x + mask).softmax(1), x.masked_fill(mask < 0, -torch.inf)
assert statuses() == [False, False]
x * -x
assert statuses() == [True, True]
with torch.npu.device(1):
    assert statuses() == [False, False]
for mode, left in [(0, [False, True]), (1, [False, False])]:
    torch_npu.npu_clear_float_status(torch.zeros(8).npu(), mode)
    assert statuses() == left
from torch_npu.dynamo import torchair
torch.compile(lambda x: x * x, backend=torchair.get_npu_backend())(x)
assert statuses() == [True, True]
"""
    run_torch(body, UNCANNY_DEVICES="2")
