"""Models that ONNX Runtime's own tools have quantised, against its unoptimised run of them."""

import itertools
from pathlib import Path

import in_process
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx_models import FP32, normal, run, save
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType
from random_networks import RandomNetwork

BYTES = (QuantType.QUInt8, QuantType.QInt8)


class Calibration:
    def __init__(self, feed):
        self.feeds = iter([feed])

    def get_next(self):
        return next(self.feeds, None)


def plain_run(feed):
    """Without its integer kernels, which saturate on AVX2."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession("model.onnx", options).run(None, feed)[0]


def check(feed, *flags, tolerance=0.02):
    """A sum that is rounded differently can move a later value by a step, so the mean counts."""
    status, said = in_process.atc("--model=model.onnx", "--output=model", "--log=info", *flags)
    assert status == 0, said
    expected, got = plain_run(feed), run(*feed.values())[0]
    assert got.shape == expected.shape
    assert np.linalg.norm(got - expected) <= tolerance * np.linalg.norm(expected)
    return said


def save_classifier():
    save(
        """net (float[2, 3, 12, 12] x) => (float[2, 10] y) {
            stem = Conv<pads = [1, 1, 1, 1]>(x, w1, b1)
            skip = Relu(stem)
            inner = Conv<pads = [1, 1, 1, 1]>(skip, w2)
            joined = Add(inner, skip)
            pooled = GlobalAveragePool(joined)
            flat = Flatten(pooled)
            hidden = MatMul(flat, w3)
            y = Gemm<transB = 1>(hidden, w4, b4)
        }""",
        path="real.onnx",
        w1=normal(96, 3, 3, 3) / 5,
        b1=normal(96),
        w2=normal(96, 96, 3, 3) / 30,
        w3=normal(96, 512) / 10,
        w4=normal(10, 512) / 20,
        b4=normal(10),
    )
    return {"x": normal(2, 3, 12, 12)}


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize(
    ("activations", "weights"), [*list(itertools.product(BYTES, BYTES))[:2], (QuantType.QInt8,) * 2]
)
def test_a_qdq_model_keeps_its_bytes(activations, weights, per_channel):
    feed = save_classifier()
    types = {"activation_type": activations, "weight_type": weights, "per_channel": per_channel}
    quantization.quantize_static("real.onnx", "model.onnx", Calibration(feed), **types)
    assert "QuantConvRequantFusionPass x 2" in check(feed, FP32, tolerance=0.005)
    assert Path("model.om").stat().st_size < 0.35 * Path("real.onnx").stat().st_size
    check(feed)  # In the default precision, with float16 between the layers.


def test_weights_that_the_model_quantises_itself_are_kept_as_bytes_too():
    """Training with quantisation exports this form."""
    feed = save_classifier()
    pairs = {"AddQDQPairToWeight": True, "ActivationSymmetric": True}
    quantization.quantize_static("real.onnx", "model.onnx", Calibration(feed), extra_options=pairs)
    assert "QuantConvRequantFusionPass x 2" in check(feed, FP32, tolerance=0.005)
    assert Path("model.om").stat().st_size < 0.35 * Path("real.onnx").stat().st_size


@pytest.mark.parametrize("bound", ["Relu(sums)", "Clip(sums, low, high)"])
def test_a_bound_before_the_quantiser_joins_the_convolution(bound):
    save(
        """net (float[1, 8, 6, 6] x) => (float[1, 16, 4, 4] y) {
            levels = QuantizeLinear(x, s, zero)  real = DequantizeLinear(levels, s, zero)
            filters = DequantizeLinear(w, t, zero)  sums = Conv(real, filters)  bounded = BOUND
            result = QuantizeLinear(bounded, s, zero)  y = DequantizeLinear(result, s, zero)
        }""".replace("BOUND", bound),
        w=(normal(16, 8, 3, 3) * 20).astype("int8"),
        zero=np.int8(0),
        s=np.float32(0.05),
        t=np.float32(0.01),
        low=np.float32(-1),
        high=np.float32(2),
    )
    assert "QuantConvActivationFusionPass" in check(
        {"x": normal(1, 8, 6, 6)}, FP32, tolerance=0.005
    )


@pytest.mark.parametrize("seed", range(24))
def test_a_residual_connection_joins_the_convolution_and_is_exact(seed):
    """With scales that are powers of two, nothing is rounded but by the quantisers."""
    random = np.random.default_rng(seed)
    channels, side, size = (
        random.choice([8, 20, 67]),
        random.choice([1, 3, 5]),
        random.choice([6, 23]),
    )
    groups = channels if seed % 2 else 1
    byte = random.choice(["int8", "uint8"])

    def zero_point(dtype=byte):
        return np.array(random.integers(-20, 20) + 128 * (dtype == "uint8"), dtype)

    shape, pad = f"[2, {channels}, {size}, 9]", side // 2
    save(
        f"""net (float{shape} x) => (float{shape} y) {{
            levels = QuantizeLinear(x, s, z)  real = DequantizeLinear(levels, s, z)
            filters = DequantizeLinear(w, t, zw)
            sums = Conv<group = {groups}, pads = [{pad}, {pad}, {pad}, {pad}]>(real, filters)
            steps = QuantizeLinear(sums, u, zu)  branch = DequantizeLinear(steps, u, zu)
            total = Add(real, branch)  last = {random.choice(["Relu", "Identity"])}(total)
            result = QuantizeLinear(last, v, zv)  y = DequantizeLinear(result, v, zv)
        }}""",
        w=(normal(channels, channels // groups, side, side) * 20).astype("int8"),
        zw=np.int8(seed % 3),
        z=zero_point(),
        zu=zero_point(),
        zv=zero_point(byte if seed % 8 else "int8"),
        **{name: np.float32(2.0**power) for name, power in zip("stuv", (-5, -7, -4, -4))},
    )
    assert "QuantConvAddFusionPass" in check({"x": normal(2, channels, size, 9)}, FP32, tolerance=0)


def test_the_operator_form_and_dynamic_quantisation():
    feed = save_classifier()
    quantization.quantize_dynamic("real.onnx", "model.onnx", weight_type=QuantType.QUInt8)
    check(feed, FP32, tolerance=0.005)
    unsigned = {"activation_type": QuantType.QUInt8, "weight_type": QuantType.QUInt8}
    quantization.quantize_static(
        "real.onnx",
        "model.onnx",
        Calibration(feed),
        QuantFormat.QOperator,
        ["Conv", "MatMul"],
        **unsigned,
    )
    check(feed, FP32, tolerance=0.005)


@pytest.mark.parametrize("seed", range(24))
def test_random_networks(seed):
    graph = RandomNetwork(seed)
    onnx.save(graph.model(), "real.onnx")
    options = {"activation_type": BYTES[seed % 2], "per_channel": seed % 3 > 0}
    quantization.quantize_static("real.onnx", "model.onnx", Calibration(graph.inputs), **options)
    check(graph.inputs, FP32)
