"""Where torch_npu chooses its path by which functions exist, its values are right."""

from tests.runtime.programs import run_torch

A_950 = {"UNCANNY_SOC": "950"}


def test_a_copy_between_devices_is_ordered_with_both_streams():
    body = """
    source, target = torch.ones(1000, device="npu:0"), torch.full((1000,), 5.0, device="npu:1")
    before = target * 2
    source.add_(2)
    target.copy_(source, non_blocking=True)
    source.zero_()
    after = target * 2
    print(after.unique().item(), before.unique().item())
    """
    result = run_torch(body, UNCANNY_DEVICES=2, UNCANNY_SCHEDULE="lazy", UNCANNY_CHECK=1)
    assert result.stdout == "6.0 10.0\n"


def test_a_950_quantises_by_channel_with_the_older_operator():
    body = """
    import pytest
    torch.manual_seed(0)
    x = torch.randn(6, 16).half()
    levels, scale = torch_npu.npu_dynamic_quant(x.npu(), quant_mode="perchannel")
    expected = x.float().abs().amax(0) / 127
    torch.testing.assert_close(scale.cpu(), expected)
    assert (levels.cpu() - x.float() / expected).abs().max() <= 0.501
    with pytest.raises(RuntimeError, match="dst_type_max"):
        torch_npu.npu_dynamic_quant(x.npu(), dst_type_max=15.0)
    """
    run_torch(body, **A_950)


def test_a_950_draws_new_numbers_each_time():
    body = """
    def draws():
        torch.manual_seed(1)
        return torch.stack([torch.empty(20_000, device="npu").normal_() for _ in range(3)]).cpu()

    first = draws()
    assert torch.equal(first, draws())
    assert first.unique().numel() > 0.99 * first.numel()
    assert (first.cov() - torch.eye(3)).abs().max() < 0.05
    """
    run_torch(body, **A_950)


def test_a_950_does_not_drop_the_rounding_of_a_quantised_scatter():
    body = """
    import pytest
    torch.manual_seed(0)
    cache, updates = torch.zeros(2, 4, 32, dtype=torch.int8), torch.randn(2, 1, 32).bfloat16()
    places, scales = torch.tensor([3, 1], dtype=torch.int32), torch.full((32,), 0.125).bfloat16()
    arguments = [tensor.npu() for tensor in (cache, places, updates, scales)]
    result = torch_npu.npu_quant_scatter(*arguments, axis=-2, quant_axis=-1)
    cache[[0, 1], [3, 1]] = (updates[:, 0].float() * 8).round().to(torch.int8)
    assert torch.equal(result.cpu(), cache)
    with pytest.raises(RuntimeError, match="roundMode must be rint"):
        torch_npu.npu_quant_scatter(*arguments, axis=-2, quant_axis=-1, round_mode="round")
    """
    run_torch(body, **A_950)


def test_splitting_heads_stays_on_the_device_and_so_can_be_captured():
    body = """
    torch.manual_seed(0)
    projection, bias = torch.randn(2, 5, 36), torch.randn(36)
    on_card, graph = (projection.npu(), bias.npu()), torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        parts = torch._transform_bias_rescale_qkv(*on_card, 4)
    graph.replay()
    expected = torch._transform_bias_rescale_qkv(projection, bias, 4)
    torch.testing.assert_close([part.cpu() for part in parts], list(expected))
    """
    run_torch(body)


def test_deformable_and_quantised_convolutions_go_through_aclop():
    body = """
    import torch.nn.functional as F
    torch.manual_seed(0)
    x, filters = torch.randn(2, 4, 6, 7, requires_grad=True), torch.randn(5, 4, 3, 3)
    # Offsets along the width, offsets along the height, and the mask: one pixel right, halved.
    offsets = torch.tensor([1.0, 0.0, 0.5]).repeat_interleave(9).view(27, 1, 1).repeat(2, 1, 4, 5)
    on_card = x.detach().npu().requires_grad_()
    y, _ = torch_npu.npu_deformable_conv2d(
        on_card, filters.npu(), offsets.npu(), None, [3, 3], [1, 1, 1, 1], [0, 0, 0, 0]
    )
    expected = F.conv2d(F.pad(x, (-1, 1)), filters) / 2
    y.square().sum().backward()
    expected.square().sum().backward()
    torch.testing.assert_close(y.cpu(), expected, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(on_card.grad.cpu(), x.grad, atol=1e-3, rtol=1e-4)

    x, filters = (torch.randint(-9, 9, shape) for shape in (x.shape, filters.shape))
    scale = torch.full((5,), 0.25).view(torch.int32).long()
    y = torch_npu.npu_quant_conv2d(
        x.char().npu(), filters.char().npu(), scale.npu(), [1, 1], [0, 0], [1, 1],
        output_dtype=torch.float16,
    )
    assert torch.equal(y.cpu(), (F.conv2d(x.float(), filters.float()) / 4).half())
    """
    run_torch(body)
