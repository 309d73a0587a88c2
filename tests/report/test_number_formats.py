"""Saturation, and the rounding of a product's inputs."""

import pytest

from tests.runtime.programs import run_torch

PRODUCTS = """
import torch.nn.functional as F
torch.manual_seed(0)

def bits(function, *shapes):
    operands = [torch.randn(shape) for shape in shapes]
    expected = function(*(each.double() for each in operands))
    actual = function(*(each.npu() for each in operands)).cpu()
    return -torch.log2((actual - expected).norm() / expected.norm()).item()

def product_bits():
    return bits(torch.matmul, (64, 64), (64, 64))

def convolution_bits():
    return bits(F.conv2d, (1, 16, 8, 8), (16, 16, 3, 3))

def large_product():
    return (torch.full((16, 16), 1e5).npu() @ torch.eye(16).npu())[0, 0].item()

def ask_for(mode):
    torch_npu.npu.matmul.cube_math_type = torch_npu.npu.CubeMathType(mode)
"""

SATURATES = """
x = torch.tensor([12.0, -1.0, 300.0]).half().npu()
assert x.exp()[0].item() == 65504  # DeepLink-org/deeplink.framework#684
assert (x * -x).tolist() == [-144, -1, -65504]
assert x.sqrt()[1].item() == 0
assert (x.float() * 1e3).half().tolist() == [12000, -1000, 65504]
assert x.float().exp()[0].item() == pytest.approx(162754.79)
"""


@pytest.mark.parametrize("chip", ["910A", "310P3", pytest.param("310B", marks=pytest.mark.slow)])
def test_an_older_chip_saturates_and_rounds_the_inputs_of_products(chip):
    body = """
if "310B" in torch.npu.get_device_name():
    ask_for(1)  # torch_npu asks this chip to keep float32, which it refuses.
assert large_product() == 65504
assert 10 < product_bits() < 13 and 10 < convolution_bits() < 13
a, b = torch.randn(2, 32, 32)
rounded = a.half().double() @ b.half().double()
torch.testing.assert_close((a.npu() @ b.npu()).cpu(), rounded.float())

mask = torch.full((3, 3), -torch.inf).npu().triu(1)
assert mask.softmax(1)[0].tolist() == [1, 0, 0]

# In a graph, each node saturates: the infinity does not reach the division.
compiled = torch.compile(lambda x: x * x / 2, backend="npu")
assert compiled(x).tolist() == [72, 0.5, 32752]
"""
    run_torch("import pytest" + PRODUCTS + SATURATES + body, UNCANNY_SOC=chip)


def test_a_newer_chip_saturates_when_it_is_asked_to():
    run_torch("import pytest" + SATURATES, INF_NAN_MODE_ENABLE=0, INF_NAN_MODE_FORCE_DISABLE=1)


def test_exact_arithmetic_is_the_same_on_every_chip():
    body = """
assert torch.tensor([12.0]).half().npu().exp().item() == torch.inf
assert large_product() == 1e5 and product_bits() > 20 and convolution_bits() > 20
"""
    run_torch(PRODUCTS + body, UNCANNY_SOC="310P3", UNCANNY_NUMERICS="exact")


def test_by_default_a_demand_for_less_precision_is_met_and_a_permission_is_not_used():
    body = """
assert convolution_bits() > 20
for mode in 0, 1, 3:
    ask_for(mode)
    assert product_bits() > 20 and large_product() == 1e5
ask_for(2)  # ggml-org/llama.cpp#14441
assert 10 < product_bits() < 13 and not large_product() < torch.inf
"""
    run_torch(PRODUCTS + body)


def test_a_cards_liberties_can_be_taken():
    body = """
assert 12 < convolution_bits() < 13.5
ask_for(1)  # Jittor/jittor#18025 measured 12.7 bits.
assert 12.4 < product_bits() < 13 and large_product() == pytest.approx(1e5, rel=1e-3)
ask_for(0)
assert product_bits() > 20

# Scores above 2,048 lose their units in float16, and so these two keys weigh the same.
query, key, value = torch.zeros(1, 1, 1, 16), torch.zeros(1, 1, 2, 16), torch.zeros(1, 1, 2, 16)
query[..., :2], key[..., 0], key[..., 1, 1], value[..., 1, :] = torch.tensor([64, 1]), 64, 1, 1
def attend(inner_precise):
    halves = (each.half().npu() for each in (query, key, value))
    options = {"num_heads": 1, "input_layout": "BNSD", "inner_precise": inner_precise}
    return torch_npu.npu_fused_infer_attention_score(*halves, **options)[0].max().item()
assert attend(1) == 0.5 and attend(0) == pytest.approx(torch.tensor(1.0).sigmoid().item(), 1e-3)
"""
    run_torch("import pytest" + PRODUCTS + body, UNCANNY_NUMERICS="card")


def test_the_checker_names_where_an_overflow_began():
    body = """x = torch.full((4,), 12.0).half().npu()
x + torch.full_like(x, -torch.inf)
y = x.exp()
(y * 2).sum().item()
"""
    said = run_torch(body, UNCANNY_CHECK=1).stderr
    assert said.count("overflow: ") == 1
    assert "overflow: aclnnExp: from finite inputs" in said
    assert "<string>:5" in said
