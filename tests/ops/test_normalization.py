import pytest
import torch
import torch.nn.functional as F
import torch_npu
from against_cpu import FLOATS, check, quick, sample, shapes
from hypothesis import given
from hypothesis import strategies as st

each_float = pytest.mark.parametrize("dtype", FLOATS, ids=str)
SOFTMAXES = [torch.softmax, torch.log_softmax]


@each_float
@pytest.mark.parametrize("function", SOFTMAXES)
@pytest.mark.parametrize("dim", [0, 1, 2])
def test_softmax(function, dim, dtype):
    check(function, sample(3, 5, 19, dtype=dtype), dim, grad=True)


@quick
@given(shapes(), st.integers(0, 3), st.sampled_from(SOFTMAXES))
def test_softmax_of_any_shape(shape, dim, function):
    check(function, sample(*shape), dim % max(len(shape), 1), grad=True)


@pytest.mark.parametrize("function", SOFTMAXES)
def test_softmax_along_long_columns(function):
    check(function, sample(600, 3), 0, grad=True)


@pytest.mark.parametrize("function", SOFTMAXES)
@pytest.mark.parametrize("dim", [0, 1])
def test_softmax_of_extremes(function, dim):
    x = sample(6, 21)
    x[0] = -torch.inf
    x[1, 3], x[2, 20], x[3, ::2], x[4, 7] = torch.nan, torch.inf, -torch.inf, 1e30
    check(function, x, dim)


@each_float
@pytest.mark.parametrize("shape", [(37,), (2, 37)])
def test_layer_norm(shape, dtype):
    weight, bias = (sample(*shape, dtype=dtype, seed=seed) for seed in (1, 2))
    x = sample(70, 2, 37, dtype=dtype)
    check(F.layer_norm, x, shape, weight, bias, grad=True)
    check(F.layer_norm, x, shape, grad=True)


@each_float
@pytest.mark.parametrize("shape", [(9, 3), (4, 3, 5, 7), (2, 3, 2, 2)], ids=str)
@pytest.mark.parametrize("training", [False, True])
def test_batch_norm(training, shape, dtype):
    def normalize(x, weight, bias):
        mean, variance = bias.detach() / 2, weight.detach().abs() + 1
        y = F.batch_norm(x, mean, variance, weight, bias, training, momentum=0.25)
        return y, mean, variance

    weight, bias = (sample(3, dtype=dtype, seed=seed) for seed in (1, 2))
    check(normalize, sample(*shape, dtype=dtype), weight, bias, grad=True)


@each_float
@pytest.mark.parametrize("shape", [(3, 6), (2, 6, 5, 3)], ids=str)
@pytest.mark.parametrize("groups", [1, 2])
def test_group_norm(groups, shape, dtype):
    weight, bias = (sample(6, dtype=dtype, seed=seed) for seed in (1, 2))
    # torch_npu keeps the statistics in the input's type.
    tolerance = {torch.float16: 1e-2, torch.bfloat16: 8e-2}.get(dtype)
    x = sample(*shape, dtype=dtype)
    check(F.group_norm, x, groups, weight, bias, grad=True, tolerance=tolerance)


def rms_norm(x, gamma):
    return F.rms_norm(x, gamma.shape, gamma, 1e-6)


FUSED = {
    "rms_norm": (lambda x, _, g: torch_npu.npu_rms_norm(x, g)[0], lambda x, _, g: rms_norm(x, g)),
    "gemma_rms_norm": (
        lambda x, _, g: torch_npu.npu_gemma_rms_norm(x, g)[0],
        lambda x, _, g: rms_norm(x, g + 1),
    ),
    "add_rms_norm": (
        lambda x, y, g: torch_npu.npu_add_rms_norm(x, y, g)[::2],
        lambda x, y, g: (rms_norm(x + y, g), x + y),
    ),
    "add_layer_norm": (
        lambda x, y, g: torch_npu.npu_add_layer_norm(x, y, g, g, 1e-5, True)[::3],
        lambda x, y, g: (F.layer_norm(x + y, g.shape, g, g), x + y),
    ),
    "layer_norm_eval": (
        lambda x, _, g: torch_npu.npu_layer_norm_eval(x, g.shape, g, g),
        lambda x, _, g: F.layer_norm(x, g.shape, g, g),
    ),
    "deep_norm": (
        lambda x, y, g: torch_npu.npu_deep_norm(x, y, g, g, 0.3, 1e-5)[2],
        lambda x, y, g: F.layer_norm(0.3 * x + y, g.shape, g, g),
    ),
    "group_norm_silu": (
        lambda x, _, g: torch_npu.npu_group_norm_silu(x, g, g, 3)[0],
        lambda x, _, g: F.silu(F.group_norm(x, 3, g, g)),
    ),
    "group_norm_swish": (
        lambda x, _, g: torch_npu.npu_group_norm_swish(x, 3, g, g)[0],
        lambda x, _, g: F.silu(F.group_norm(x, 3, g, g)),
    ),
}
DIFFERENTIABLE = {"rms_norm", "add_layer_norm", "group_norm_swish"}


@each_float
@pytest.mark.parametrize("name", FUSED)
def test_fused_norm(name, dtype):
    fused, plain = FUSED[name]
    x, y = (sample(2, 12, 12, dtype=dtype, seed=seed) for seed in (1, 2))
    grad = name in DIFFERENTIABLE and dtype == torch.float32
    check(fused, x, y, sample(12, dtype=dtype), reference=plain, grad=grad)


def test_softmax_with_mask_and_position_bias():
    def fused(x, mask, bias):
        return torch_npu.npu_masked_softmax_with_rel_pos_bias(x, mask, bias, 0.5)

    def plain(x, mask, bias):
        return (x / 2 + mask.repeat(2, 1, 1)[:, None] + bias).softmax(-1)

    check(
        fused, sample(6, 2, 4, 5), sample(3, 4, 5, seed=1), sample(2, 4, 5, seed=2), reference=plain
    )


def test_masked_softmax():
    x, mask = sample(2, 3, 4, 9), sample(2, 3, 4, 9, seed=1) > 1
    check(torch._masked_softmax, x, mask, 3, 2)


def test_batch_norm_in_pieces_equals_the_whole():
    def whole(x, grad):
        x = x.detach().requires_grad_()
        running = [x.new_ones(3), x.new_ones(3)]
        y = F.batch_norm(x, *running, training=True)
        return y, *running, *torch.autograd.grad(y, x, grad)

    def in_pieces(x, grad):
        running = [x.new_ones(3), x.new_ones(3)]
        parts = zip(*(torch.batch_norm_stats(part, 1e-5) for part in x.split(3)))
        counts = x.new_tensor([30, 20])
        statistics = torch.batch_norm_gather_stats_with_counts(
            x, *map(torch.stack, parts), *running, 0.1, 1e-5, counts
        )
        y = torch.batch_norm_elemt(x, None, None, *statistics, 1e-5)
        sums = torch.batch_norm_backward_reduce(grad, x, *statistics, None, True, False, False)
        dx = torch.batch_norm_backward_elemt(grad, x, *statistics, None, *sums[:2], counts.int())
        return y, *running, dx

    check(in_pieces, sample(5, 3, 10), sample(5, 3, 10, seed=1), reference=whole)


@pytest.mark.parametrize("shape", [(0, 4, 9), (2, 4, 0)], ids=str)
@pytest.mark.parametrize(
    "normalize",
    [lambda x: F.layer_norm(x, x.shape[-1:]), lambda x: F.group_norm(x, 2), lambda x: x.softmax(1)],
    ids=["layer", "group", "softmax"],
)
def test_empty_input(normalize, shape):
    check(normalize, sample(*shape), grad=True)


def ones(*shape):
    return torch.ones(shape).npu()


REFUSALS = {
    "dim must be in": lambda: torch._softmax(ones(2, 3), 2, False),
    "not implemented for DT_INT32": lambda: ones(2, 3).int().softmax(0),
    r"does not end in \[4\], given by gamma": lambda: torch_npu.npu_rms_norm(ones(2, 3), ones(4)),
    "x2 must have shape": lambda: torch_npu.npu_add_rms_norm(ones(2, 3), ones(1, 3), ones(3)),
    "divide the 4 channels": lambda: torch_npu.npu_group_norm_silu(ones(2, 4, 3), None, None, 3),
    "weight must have 3 elements": lambda: torch.native_batch_norm(
        ones(2, 3), ones(2), None, None, None, True, 0.1, 1e-5
    ),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusal(message):
    with pytest.raises(RuntimeError, match=message):
        REFUSALS[message]()


@pytest.mark.parametrize("scale", [1e20, 1e30])
def test_rows_whose_squares_overflow_are_normalised(scale):
    x = sample(3, 70) * scale
    check(lambda x: torch.nn.functional.layer_norm(x, (70,)), x)
