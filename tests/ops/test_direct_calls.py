"""Entry points that torch_npu does not call on a 910B, called as a C program calls them."""

import ctypes
from ctypes import byref, c_double, c_int64, c_uint64, c_void_p

import pytest
import torch
import torch.nn.functional as F
from against_cpu import sample

import acl

TYPE_CODES = {torch.float32: 0, torch.float16: 1, torch.int64: 9, torch.bool: 12}
DOUBLE, INT4, ND = 11, 29, 2


class Int4:
    """A matrix of values from -8 to 7, two to a byte in the order of its memory."""

    def __init__(self, values):
        self.shape, self.strides = values.shape, values.stride()
        flat = values.as_strided((values.numel(),), (1,)) & 15
        self.bytes = (flat[0::2] | flat[1::2] << 4).to(torch.uint8).npu()


def integers(values):
    return (c_int64 * len(values))(*values)


def call(name, *arguments):
    """Tuples become integer arrays, lists tensor lists, and floats scalars."""
    library = ctypes.CDLL("libopapi.so")
    handles = []

    def create(kind, *parameters):
        function = getattr(library, f"aclCreate{kind}")
        function.restype = c_void_p
        return c_void_p(function(*parameters))

    def describe(lengths, code, strides, memory):
        shape, rank = integers(lengths), c_uint64(len(lengths))
        layout = integers(strides), c_int64(0), ND, shape, rank, c_void_p(memory.data_ptr())
        return create("Tensor", shape, rank, code, *layout)

    def tensor(t):
        return describe(t.shape, TYPE_CODES[t.dtype], t.stride(), t)

    def encode(value):
        match value:
            case int():
                return c_int64(value)
            case None:
                return None
            case Int4():
                kind, handle = "Tensor", describe(value.shape, INT4, value.strides, value.bytes)
            case float():
                kind, handle = "Scalar", create("Scalar", byref(c_double(value)), DOUBLE)
            case tuple():
                kind, handle = "IntArray", create("IntArray", integers(value), c_uint64(len(value)))
            case list():
                members = (c_void_p * len(value))(*map(tensor, value))
                kind, handle = "TensorList", create("TensorList", members, c_uint64(len(value)))
            case _:
                kind, handle = "Tensor", tensor(value)
        handles.append((kind, handle))
        return handle

    size, executor = c_uint64(), c_void_p()
    plan = getattr(library, f"aclnn{name}GetWorkspaceSize")
    if plan(*map(encode, arguments), byref(size), byref(executor)) != 0:
        raise ValueError(acl.get_recent_err_msg())
    stream = c_void_p(torch.npu.current_stream().npu_stream)
    assert getattr(library, f"aclnn{name}")(None, size, executor, stream) == 0
    for kind, handle in handles:
        getattr(library, f"aclDestroy{kind}")(handle)
    torch.npu.synchronize()


X = sample(3, 4, 5)
INDEX = torch.tensor([[2, -1], [0, 3], [1, 1]])
EDGES = torch.tensor([-1.0, 0, 1])
PADDED = sample(3, 6, 8, seed=1)


def circular(x):
    return F.pad(x, (1, 2, 2, 0), "circular")


# Each is a name, the arguments before the output, and the output.
CASES = [
    ("Argsort", (X, 1, True), X.argsort(1, descending=True)),
    ("Bucketize", (X, EDGES, False, True), torch.bucketize(X, EDGES, right=True)),
    ("CircularPad2d", (X, (1, 2, 2, 0)), circular(X)),
    ("CircularPad2dBackward", (PADDED, X, (1, 2, 2, 0)), torch.func.vjp(circular, X)[1](PADDED)[0]),
    ("ConfusionTranspose", (X, (1, 0), (12, 5), False), X.reshape(12, 5).T),
    ("Diag", (EDGES, -1), EDGES.diag(-1)),
    ("Diag", (X[0], 2), X[0].diag(2)),
    ("Expand", (EDGES, (2, -1)), EDGES.expand(2, -1)),
    ("GatherNd", (X, INDEX, True), X[INDEX[:, 0], INDEX[:, 1]]),
    ("GatherV2", (X, 1, INDEX), X[:, INDEX]),
    (
        "GatherV3",
        (X, 2, INDEX, 1, 0),
        torch.stack([x[:, i] for x, i in zip(X, INDEX, strict=True)]),
    ),
    ("IndexFillTensor", (X, 2, (0, 3), 7.0), X.index_fill(2, torch.tensor([0, 3]), 7)),
    ("MeanV2", (X, (), False, True), X),
    ("MeanV2", (X, (), False, False), X.mean()),
    ("Permute", (X, (2, 0, 1)), X.permute(2, 0, 1)),
    ("ScatterNd", (X, INDEX, X[:, 0]), X.index_put(tuple(INDEX.T), X[:, 0])),
    ("Slice", (X, -1, -4, 99, 2), X[..., -4::2]),
    ("SplitTensor", (X, 2, 2), X.split(2, 2)),
    ("SplitWithSize", (X, (1, 0, 3), 1), X.split([1, 0, 3], 1)),
    ("StridedSlice", (X, (1, 0, 3), (0, 0, 0), (1, 1, -2), 0, 0, 2, 0, 1), X[1][:, [3, 1]]),
    ("Var", (X, (1,), True, False), X.var(1)),
]


@pytest.mark.parametrize(("name", "arguments", "expected"), CASES, ids=[case[0] for case in CASES])
def test_agrees_with_pytorch(name, arguments, expected):
    def blank(like):
        return torch.zeros(like.shape, dtype=like.dtype).npu()

    out = blank(expected) if torch.is_tensor(expected) else [blank(piece) for piece in expected]
    call(name, *(value.npu() if torch.is_tensor(value) else value for value in arguments), out)
    torch.testing.assert_close(out, expected, check_device=False)


def test_softmax_cross_entropy_and_its_gradient():
    logits, labels = X[0].clone().requires_grad_(), X[1].softmax(1)
    expected = F.cross_entropy(logits, labels, reduction="none")
    expected.sum().backward()
    loss, gradient = torch.zeros(4).npu(), torch.zeros(4, 5).npu()
    call("SoftmaxCrossEntropyWithLogits", X[0].npu(), labels.npu(), loss, gradient)
    torch.testing.assert_close((loss, gradient), (expected, logits.grad), check_device=False)


def int4_product(x, values, scales, group):
    out = torch.zeros(len(x), values.shape[1]).half().npu()
    unused = [None] * 4
    call("WeightQuantBatchMatmulV2", x.npu(), Int4(values), scales.npu(), *unused, group, out)
    return out.cpu()


@pytest.mark.parametrize(("columns", "transposed"), [(1, True), (5, True), (8, True), (24, False)])
def test_a_weight_of_type_int4(columns, transposed):
    values = torch.randint(-8, 8, (64, columns), generator=torch.Generator().manual_seed(0))
    if transposed:
        values = values.as_strided((64, columns), (1, 64))
    x, scales = sample(3, 64).half(), sample(2, columns).half()
    expected = x.double() @ (values * scales.double().repeat_interleave(32, 0))
    assert (int4_product(x, values, scales, 32) - expected).norm() <= 2e-3 * expected.norm()


def test_an_int4_weight_must_fill_whole_words():
    with pytest.raises(ValueError, match="multiples of 8 values"):
        int4_product(sample(1, 32).half(), torch.ones(32, 6).long(), sample(6).half(), 0)


def test_index_takes_masks():
    x, rows = sample(3, 4, 2), torch.tensor([[2], [0]])
    for indices in ([x[..., 0] > 0], [rows, torch.tensor([True, False, True, True])]):
        expected = x[tuple(indices)]
        out = torch.empty_like(expected).npu()
        call("Index", x.npu(), [index.npu() for index in indices], out)
        assert torch.equal(out.cpu(), expected)


@pytest.mark.parametrize("accumulate", [False, True])
def test_index_put_takes_masks(accumulate):
    x = sample(3, 4, 2)
    mask = x[..., 0] > 0
    for values in (x[mask] * 2, sample(2, seed=1)):
        target = x.npu()
        call("IndexPutImpl", target, [mask.npu()], values.npu(), int(accumulate), 0)
        assert torch.equal(target.cpu(), x.index_put((mask,), values, accumulate))


def test_a_range_must_fill_its_output():
    # ggml-org/llama.cpp#10161
    out = torch.zeros(64).npu()
    call("Arange", 0.0, 64.0, 1.0, out)
    assert out.tolist() == list(range(64))
    with pytest.raises(ValueError, match="give 64 values, but out has 1"):
        call("Arange", 0.0, 64.0, 1.0, out[:1])


def test_the_gradient_of_interpolation_from_three_neighbours():
    features, gradient, weight = sample(2, 4, 5), sample(2, 4, 6, seed=1), sample(2, 6, 3, seed=2)
    index = torch.arange(36).view(2, 6, 3) ** 2 % 5

    def interpolate(known):
        chosen = known.gather(2, index.view(2, 1, 18).expand(2, 4, 18)).view(2, 4, 6, 3)
        return (chosen * weight[:, None]).sum(3)

    result = torch.empty(2, 4, 5, 1).npu()
    call(
        "ThreeInterpolateBackward", gradient[..., None].npu(), index.npu(), weight.npu(), 5, result
    )
    (expected,) = torch.func.vjp(interpolate, features)[1](gradient)
    torch.testing.assert_close(result.cpu()[..., 0], expected)
