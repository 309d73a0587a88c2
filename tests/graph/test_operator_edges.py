"""ONNX operators on the inputs that ONNX's own node tests leave out."""

import itertools

import in_process
import numpy as np
import pytest
from onnx_models import FP32, convert, normal, reference, run, save

import acl
from uncanny.offline import Model


def ours(*arrays):
    status, said = in_process.atc("--model=model.onnx", "--output=model", FP32)
    assert status == 0, said
    return run(*arrays)


@pytest.mark.parametrize("mode", ["constant", "reflect", "edge", "wrap"])
@pytest.mark.parametrize("pads", [[0, 3, 0, 3], [1, 0, 2, 1], [7, 9, 0, 5]])
def test_pad(mode, pads):
    save(
        f'g (float[3, 4] x) => (float[a, b] y) {{ y = Pad<mode = "{mode}">(x, pads) }}',
        opset=19,
        pads=pads,
    )
    x = normal(3, 4)
    np.testing.assert_array_equal(ours(x)[0], np.pad(x, list(zip(pads[:2], pads[2:])), mode))


SCALES = [0.3, 0.4, 0.6, 2 / 3, 0.7, 1.2, 1.4, 1.7, 2.2]


@pytest.mark.parametrize("scales", [[0.6, 0.6], [0.6, 1.5], [2.5, 0.3], [0.9, 0.75], [1.4, 2]])
def test_nearest_resize_at_opset_10(scales):
    save(
        'g (float[1, 1, 11, 20] x) => (float[a, b, c, d] y) { y = Resize<mode = "nearest">(x, s) }',
        opset=10,
        s=np.float32([1, 1, *scales]),
    )
    x = normal(1, 1, 11, 20)
    np.testing.assert_array_equal(ours(x)[0], reference(x)[0], strict=True)


@pytest.mark.parametrize("rounding", ["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"])
@pytest.mark.parametrize(
    "coordinates", ["asymmetric", "half_pixel", "pytorch_half_pixel", "align_corners"]
)
def test_ties_of_nearest_resize(coordinates, rounding):
    resize = (
        f'Resize<coordinate_transformation_mode = "{coordinates}", nearest_mode = "{rounding}">'
    )
    weights = {f"scale{i}": np.float32([scale]) for i, scale in enumerate(SCALES)}
    weights |= {f"size{n}": [n] for n in range(2, 30, 3)}
    nodes = " ".join(
        f"by_{name} = {resize}(x, , {', ' * ('size' in name)}{name})" for name in weights
    )
    outputs = ", ".join(f"float[n_{name}] by_{name}" for name in weights)
    for length in (7, 10, 14, 21, 26):
        save(f"g (float[{length}] x) => ({outputs}) {{ {nodes} }}", **weights)
        x = np.arange(length, dtype="float32")
        assert [y.tolist() for y in ours(x)] == [y.tolist() for y in reference(x)]


@pytest.mark.parametrize("step", [-3, -1, 2])
def test_slice_bounds(step):
    save(
        "g (float[4] x, int64[1] start, int64[1] end) => (float[n] y)"
        "{ y = Slice(x, start, end, axis, step) }",
        axis=[0],
        step=[step],
    )
    x, bounds = normal(4), [-(2**63), -100, -5, -4, -1, 0, 3, 4, 100]
    convert(FP32)
    with Model("model.om") as model:
        for start, end in itertools.product(bounds, bounds):
            inputs = x, np.array([start]), np.array([end])
            assert model.run(*inputs)[0].tolist() == reference(*inputs)[0].tolist(), (start, end)


@pytest.mark.parametrize("bounds", [(0.5, 4, 0.7), (1, 1.3, 0.1), (4, 0.5, -0.7), (3, 1, 0.5)])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_range_of_fractions(dtype, bounds):
    kind = {"float32": "float", "float64": "double"}[dtype]
    save(f"g ({kind} a, {kind} b, {kind} c) => ({kind}[n] y) {{ y = Range(a, b, c) }}")
    inputs = [np.array(bound, dtype) for bound in bounds]
    np.testing.assert_allclose(ours(*inputs)[0], reference(*inputs)[0], rtol=1e-6, strict=True)


@pytest.mark.parametrize(
    "bounds", [(2**60, 2**60 + 7, 2), (2**62 + 1, 2**62 - 4, -2), (-(2**63), 2**63 - 1, 2**62)]
)
def test_range_of_large_integers(bounds):
    save("g (int64 a, int64 b, int64 c) => (int64[n] y) { y = Range(a, b, c) }")
    assert ours(*map(np.array, bounds))[0].tolist() == list(range(*bounds))


@pytest.mark.parametrize("length", [3, 70])
@pytest.mark.parametrize("zeroes_nan", [False, True])
def test_attention_rows_without_a_softmax(zeroes_nan, length):
    guard = "bad = IsNaN(p)  w = Where(bad, zero, p)" if zeroes_nan else "w = Identity(p)"
    save(
        f"""g (float[2, 6, 8] q, float[2, 8, {length}] k, float[2, {length}, 8] v,
               float[6, {length}] mask) => (float[2, 6, 8] y) {{
            s = MatMul(q, k)  masked = Add(s, mask)  p = Softmax(masked)  {guard}  y = MatMul(w, v)
        }}""",
        zero=np.float32(0),
    )
    mask = np.zeros((6, length), "float32")
    mask[0], mask[1, -1], mask[2, 0] = -np.inf, np.nan, np.inf
    mask[3], mask[4, :-1] = np.finfo("float32").min, -np.inf
    inputs = normal(2, 6, 8), normal(2, 8, length), normal(2, length, 8), mask
    assert "AttentionFusionPass" in convert(FP32, "--log=info")
    expected = reference(*inputs, optimised=False)[0]
    assert np.isnan(expected).any() != zeroes_nan
    np.testing.assert_allclose(run(*inputs)[0], expected, atol=1e-5)


@pytest.mark.parametrize(("axis", "is_fused"), [(2, True), (-1, True), (1, False)])
def test_attention_with_the_softmax_of_opset_11(axis, is_fused):
    save(
        f"""g (float[2, 3, 3] x) => (float[2, 3, 3] y) {{
            s = MatMul(x, x)  p = Softmax<axis = {axis}>(s)  y = MatMul(p, x)
        }}""",
        opset=11,
    )
    assert ("AttentionFusionPass" in convert(FP32)) == is_fused
    np.testing.assert_allclose(run(normal(2, 3, 3))[0], reference(normal(2, 3, 3))[0], atol=1e-5)


def test_attention_with_a_vector_of_keys():
    save(
        """g (float[3, 4] q, float[4] k, float[3, 2] v) => (float[2] y) {
            s = MatMul(q, k)  p = Softmax(s)  y = MatMul(p, v)
        }"""
    )
    inputs = normal(3, 4), normal(4), normal(3, 2)
    np.testing.assert_allclose(ours(*inputs)[0], reference(*inputs)[0], atol=1e-6)


def test_fusion_keeps_the_precision_of_float64():
    save(
        """g (double[3, 4] q, double[4, 5] k, double[5, 2] v) => (double[3, 2] y) {
            s = MatMul(q, k)  scaled = Mul(s, third)  p = Softmax(scaled)  y = MatMul(p, v)
        }""",
        third=1 / 3,
    )
    q, k, v = (normal(*shape).astype("float64") for shape in [(3, 4), (4, 5), (5, 2)])
    weights = np.exp(q @ k / 3)
    expected = weights / weights.sum(1, keepdims=True) @ v
    with in_process.rules_only_warn():
        np.testing.assert_allclose(ours(q, k, v)[0], expected, rtol=1e-12)


@pytest.mark.parametrize(("start", "end"), [(0, 8), (300, 1000)])
def test_a_length_that_changes_only_at_unusual_sizes_is_described_as_dynamic(start, end):
    save(
        "g (float[1, n] x) => (float[1, m] y) { y = Slice(x, a, b, c) }", a=[start], b=[end], c=[1]
    )
    convert(FP32, "--input_shape=x:1,-1")
    with Model("model.om") as model:
        assert acl.mdl.get_output_dims(model.desc, 0)[0]["dims"] == [1, -1]


def test_a_run_that_contradicts_a_fixed_shape_fails():
    save("g (float[4] x) => (int64[1, 4] y) { y = NonZero(x) }")
    convert(FP32)
    with Model("model.om") as model, model.prepared([np.float32([0, 1, 0, 1])]) as datasets:
        buffer = acl.mdl.get_dataset_buffer(datasets[1], 0)
        acl.update_data_buffer(buffer, acl.rt.malloc(32, 0)[0], 32)
        assert acl.mdl.execute(model.id, *datasets) != 0
        assert "shape [1, 4], but this run gives [1, 2]" in acl.get_recent_err_msg()
