"""Operators that go to aclopCompileAndExecute: from torch_npu, or by name as MindSpore's do."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import torch_npu
from against_cpu import check, sample

import acl
from uncanny.aclnn import TYPE_CODES

ND, NC1HWC0, FRACTAL_Z = 2, 3, 4
SETTERS = {int: acl.op.set_attr_int, float: acl.op.set_attr_float, str: acl.op.set_attr_string}


def execute(name, inputs, outputs, **attributes):
    """Runs a GE type on copies of cpu tensors, of which None is left out. Returns the outputs."""
    tensors = [None if t is None else t.contiguous().npu() for t in (*inputs, *outputs)]
    torch.npu.synchronize()
    descriptions = [
        acl.create_tensor_desc(*((-1, [], -1) if t is None else (TYPE_CODES[t.dtype], t.shape, ND)))
        for t in tensors
    ]
    buffers = [
        acl.create_data_buffer(*((0, 0) if t is None else (t.data_ptr(), t.nbytes)))
        for t in tensors
    ]
    handle = acl.op.create_attr()
    for key, value in attributes.items():
        SETTERS[type(value)](handle, key, value)
    count, stream = len(inputs), torch.npu.current_stream().npu_stream
    operands = descriptions[:count], buffers[:count], descriptions[count:], buffers[count:]
    code = acl.op.execute_v2(name, *operands, handle, stream)
    acl.op.destroy_attr(handle)
    for description, buffer in zip(descriptions, buffers, strict=True):
        acl.destroy_tensor_desc(description)
        acl.destroy_data_buffer(buffer)
    if code != 0:
        raise ValueError(acl.get_recent_err_msg())
    torch.npu.synchronize()
    return [t.cpu() for t in tensors[count:]]


def test_layout_types():
    x = sample(4, 6, 5)
    check(
        lambda x: torch_npu.npu_transpose(x, (2, 0, 1)), x, reference=lambda x: x.permute(2, 0, 1)
    )
    check(
        lambda x: torch_npu.npu_slice(x, (1, 0, 2), (2, 6, 3)), x, reference=lambda x: x[1:3, :, 2:]
    )
    check(
        lambda x: torch_npu.npu_indexing(x, [0, 1], [4, 5], [3, 2]),
        sample(4, 5),
        reference=lambda x: x[::3, 1::2],
    )
    check(
        lambda x: torch_npu.npu_pad(x, (0, 0, 1, 2, 3, 0)),
        x,
        reference=lambda x: F.pad(x, (3, 0, 1, 2)),
    )


def test_arithmetic_types():
    x = sample(7, 9)
    check(torch_npu.npu_silu, x, reference=F.silu, grad=True)
    check(torch_npu.npu_mish, x, reference=F.mish, grad=True)
    check(lambda x: torch_npu.npu_max(x, 1), x, reference=lambda x: x.max(1))
    check(torch_npu.npu_sort_v2, x, reference=lambda x: x.sort().values)
    labels = sample(7, 9, seed=1).softmax(1)
    check(
        torch_npu.npu_softmax_cross_entropy_with_logits,
        x,
        labels,
        reference=lambda x, y: F.cross_entropy(x, y, reduction="none"),
    )


@pytest.mark.usefixtures("internal_formats")
def test_a_convolutional_block_trains_in_blocked_formats():
    def block(x, filters, scale, shift):
        y = F.batch_norm(F.conv2d(x, filters, padding=1), None, None, scale, shift, training=True)
        return F.avg_pool2d(F.max_pool2d(y.relu(), 3, 2, 1), 2)

    arguments = (
        sample(2, 5, 12, 12),
        sample(19, 5, 3, 3, seed=1),
        sample(19, seed=2),
        sample(19, seed=3),
    )
    check(block, *arguments, grad=True, strided=False, tolerance=2e-4)


@pytest.mark.usefixtures("internal_formats")
@pytest.mark.parametrize("storage_format", [NC1HWC0, FRACTAL_Z])
def test_values_survive_a_blocked_format(storage_format):
    x = sample(3, 20, 2, 5, dtype=torch.float16)
    blocked = torch_npu.npu_format_cast(x.npu(), storage_format)
    assert torch_npu.get_npu_format(blocked) == storage_format
    assert torch.equal(blocked.cpu(), x)


def test_types_that_share_an_aclnn_operator():
    x, tall = sample(2, 6, 3, 3), sample(8, 3)
    assert torch.equal(execute("ShuffleChannel", [x], [x], group=2)[0], F.channel_shuffle(x, 2))
    assert torch.equal(execute("ReverseV2", [x, torch.tensor([1, -1])], [x])[0], x.flip(1, -1))
    [filled] = execute("FillDiagonal", [tall], [tall], fill_value=7.0, wrap=1)
    assert torch.equal(filled, tall.clone().fill_diagonal_(7, wrap=True))


@pytest.mark.parametrize("mode", ["REFLECT", "SYMMETRIC"])
def test_mirror_padding_and_its_gradient(mode):
    x, margins = sample(3, 1, 4), torch.tensor([[2, 1], [0, 0], [3, 2]])
    sources = torch.from_numpy(np.pad(np.arange(12).reshape(x.shape), margins, mode.lower()))
    gradient = sample(*sources.shape, seed=1)
    [padded] = execute("MirrorPad", [x, margins], [gradient], mode=mode)
    assert torch.equal(padded, x.flatten()[sources])
    [totals] = execute("MirrorPadGrad", [gradient, margins], [x], mode=mode)
    expected = torch.zeros(12).index_add(0, sources.flatten(), gradient.flatten())
    torch.testing.assert_close(totals.flatten(), expected)


SCORES, LOSSES = sample(2, 3), sample(2)
# A type's inputs and outputs, given two numbers; its attributes; and the highest number allowed.
BY_NUMBERS = {
    "SparseSoftmaxCrossEntropyWithLogits": (lambda n: ([SCORES, n], [LOSSES, SCORES]), {}, 2),
    "CustMultiMarginLoss": (
        lambda n: ([SCORES, n], [LOSSES]),
        {"p": 1, "margin": 1.0, "reduction": "none"},
        2,
    ),
    "ReverseSequence": (lambda n: ([SCORES, n], [SCORES]), {"seq_dim": 1}, 3),
    "UnravelIndex": (lambda n: ([n, torch.tensor([2, 3])], [n.expand(2, 2)]), {}, 5),
    "DynamicRNN": (
        lambda n: ([sample(4, 2, 3), sample(8, 20), sample(20), n], [sample(4, 2, 5)]),
        {},
        4,
    ),
}


@pytest.mark.parametrize("name", BY_NUMBERS)
def test_a_label_or_length_out_of_range_faults(name):
    operands, attributes, most = BY_NUMBERS[name]
    execute(name, *operands(torch.tensor([0, most])), **attributes)
    for bad in (-1, most + 1):
        message = rf"(?s)507035.*{name}.* must be in \[0, {most}\], but one is {bad}"
        with pytest.raises(RuntimeError, match=message):
            execute(name, *operands(torch.tensor([0, bad])), **attributes)


def test_a_negative_class_or_weight_faults():
    with pytest.raises(RuntimeError, match=r"InTopKD.*index -1 is out of range .* size 3"):
        execute("InTopKD", [SCORES, torch.tensor([0, -1])], [LOSSES.bool()], k=1)
    with pytest.raises(RuntimeError, match=r"CustMultinomial.*element < 0: -2"):
        execute("CustMultinomial", [torch.tensor([3.0, -2]), torch.tensor(2)], [LOSSES.long()])


def test_a_shard_of_no_rows_gives_zeros():
    inputs = [torch.zeros(0, 3), torch.tensor([0, 5]), torch.tensor(0)]
    assert not execute("EmbeddingLookup", inputs, [SCORES])[0].any()


def test_ctc_takes_the_blank_as_torch_npu_encodes_it():
    scores, targets = sample(6, 2, 4).log_softmax(2), torch.tensor([[0, 1], [2, 2]])
    inputs = [scores, targets, torch.tensor([6, 5]), torch.tensor([2, 1])]
    [losses] = execute("CTCLossV2", inputs, [torch.zeros(2)], blank=3 + 2 * 4)
    torch.testing.assert_close(losses, F.ctc_loss(*inputs, blank=3, reduction="none"))


@pytest.mark.parametrize("spread", [0.0, 1e-6, 1e-2, 10.0])
def test_layer_norm_gives_the_plain_variance_and_its_gradient_knows_epsilon(spread):
    x, weight, bias, grad = sample(6, 9) * spread, sample(9), sample(9), sample(6, 9).flip(0)
    for epsilon in (1e-7, 1e-3, 0.5):
        results = [torch.empty(6, 9), torch.empty(6, 1), torch.empty(6, 1)]
        _, mean, variance = execute(
            "LayerNorm", [x, weight, bias], results, begin_norm_axis=1, epsilon=epsilon
        )
        exact = [each.double().requires_grad_() for each in (x, weight, bias)]
        plain = exact[0].detach().var(1, correction=0, keepdim=True)
        torch.testing.assert_close(variance.double(), plain, rtol=1e-5, atol=0)
        F.layer_norm(exact[0], (9,), *exact[1:], epsilon).backward(grad.double())
        gradients = execute("LayerNormGrad", [grad, x, variance, mean, weight], [x, weight, bias])
        for ours, each in zip(gradients, exact, strict=True):
            assert (ours - each.grad).norm() <= 1e-5 * each.grad.norm()


@pytest.mark.parametrize(("offset", "ranks"), [(0, 1), (300, 1), (-3e4, 1), (1, 2)])
@pytest.mark.parametrize("side", [3, 200])
def test_batch_norm_in_two_steps_keeps_a_variance_far_below_the_mean(offset, ranks, side):
    whole = sample(4 * ranks, 5, side, side) * torch.arange(1, 1 + 4 * ranks).view(-1, 1, 1, 1)
    whole += offset
    ones, zeros = torch.ones(5), torch.zeros(5)
    sums = [each / ranks for each in execute("BNTrainingReduce", [whole], [zeros] * 2)]
    inputs, outputs = [whole[:4], *sums, ones, zeros, zeros, ones], [whole[:4], *[zeros] * 4]
    *_, variance = execute("BNTrainingUpdate", inputs, outputs, factor=0.1, epsilon=1e-5)
    expected = whole.double().var((0, 2, 3), correction=0)
    torch.testing.assert_close(variance.double(), expected, rtol=1e-4, atol=0)
