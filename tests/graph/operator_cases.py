"""Nodes with the attributes that ONNX's own node tests leave at their defaults."""

from dataclasses import dataclass

import numpy as np
from onnx import TensorProto, helper
from onnx_models import normal

CASES = []
FLOAT16, DOUBLE, INT64 = TensorProto.FLOAT16, TensorProto.DOUBLE, TensorProto.INT64


@dataclass
class Case:
    operator: str
    inputs: list  # None is left out.
    attributes: dict
    opset: int
    output_count: int
    # Null for ONNX Runtime's values, "onnx" for those of ONNX's reference, or else the values.
    expected: object

    def node(self):
        names = ["" if x is None else f"x{i}" for i, x in enumerate(self.inputs)]
        outputs = [f"y{i}" for i in range(self.output_count)]
        return helper.make_node(self.operator, names, outputs, **self.attributes)

    def given(self):
        return {f"x{i}": np.asarray(x) for i, x in enumerate(self.inputs) if x is not None}


def case(operator, *inputs, opset=21, outputs=1, expected=None, **attributes):
    CASES.append(Case(operator, list(inputs), attributes, opset, outputs, expected))


def as_bytes(*shape):
    return np.uint8(normal(*shape) * 20 + 100)


x, image = normal(2, 3, 4), normal(1, 4, 5, 6)
vectors = [normal(3, seed=i) for i in range(3)] + [normal(3) ** 2 + 1]
case("BatchNormalization", x, *vectors, outputs=3, training_mode=1, momentum=0.25, expected="onnx")
by_position = [normal(3, 4, seed=i) for i in range(3)] + [normal(3, 4) ** 2 + 1]
case("BatchNormalization", x, *by_position, opset=7, spatial=0)
case("Dropout", x, opset=7, ratio=0.25)
case("Upsample", image, opset=7, scales=[1.0, 1.0, 2.0, 1.5], mode="linear")
case("Resize", image, np.float32([1, 1, 0.6, 1.5]), opset=10)
doubled = np.float32([]), np.float32([1, 1, 2, 1.5])
case("Resize", image, *doubled, opset=11, coordinate_transformation_mode="tf_half_pixel_for_nn")
for name in ("Softmax", "LogSoftmax", "Hardmax"):
    case(name, x, opset=11)
for name in ("L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "SumSquare"):
    # Each element is reduced on its own.
    alone = {"L1": abs, "L2": abs, "LogSum": lambda v: np.log(v), "SumSquare": np.square}
    values = abs(x) if name == "LogSum" else x
    case(
        f"Reduce{name}", values, noop_with_empty_axes=1, expected=[alone.get(name, np.copy)(values)]
    )

for name in ("Hann", "Hamming", "Blackman"):
    case(f"{name}Window", np.int64(7), output_datatype=DOUBLE)
mel = [*np.int64([6, 64, 16000]), *np.float32([300, 7000])]
case("MelWeightMatrix", *mel, output_datatype=DOUBLE)
case("STFT", normal(2, 20, 1), np.int64(3), normal(8), onesided=0)
case("STFT", normal(2, 20, 2), np.int64(4), None, np.int64(6), onesided=0, expected="onnx")
for length in (5, 6, 11):
    size, spectrum = np.int64(length), normal(2, 4, 3, 2)
    case("DFT", normal(2, 7, 3, 1), size, opset=17, onesided=1, expected="onnx")
    case("DFT", spectrum, size, np.int64(-3), inverse=1, expected="onnx")
    case("DFT", spectrum, size, np.int64(1), inverse=1, onesided=1, expected="onnx")

window = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 0, 2], "group": 2}
zero, step = np.uint8(100), np.float32(0.1)
picture, taps = as_bytes(1, 4, 5, 6), as_bytes(2, 2, 2, 3)
modes = [{"auto_pad": mode, "group": 2} for mode in ("VALID", "SAME_UPPER", "SAME_LOWER")]
for settings in [window, *modes]:
    case("ConvInteger", picture, taps, zero, zero, **settings)
    case("QLinearConv", picture, step, zero, taps, step, zero, np.float32(0.77), zero, **settings)
for mode in ("VALID", "SAME_LOWER"):
    case("ConvTranspose", image, normal(4, 2, 3, 3), auto_pad=mode, strides=[2, 2])
for name in ("MaxPool", "LpPool"):
    case(name, image, kernel_shape=[2, 3], auto_pad="VALID")
case("LpPool", image, kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1)
places = np.int64([[[0, 3]]])
case("MaxUnpool", normal(1, 1, 2), places, kernel_shape=[3], strides=[2], pads=[1, 0])
moves, mask = normal(1, 2 * 6 * 2, 3, 4), normal(1, 2 * 6, 3, 4)
deformed = image, normal(2, 2, 2, 3), moves, normal(2), mask
case("DeformConv", *deformed, offset_group=2, expected="onnx", **window)
boxes = np.float32([[0, 0, 1, 9, 7], [1, 3, 3, 3, 20], [0, 30, 30, 40, 40], [1, -6, -2, 5, 5]])
case("MaxRoiPool", normal(2, 3, 5, 6), boxes, pooled_shape=[2, 3], spatial_scale=0.5)
case("RoiAlign", image, boxes[:2, 1:], np.int64([0, 0]), spatial_scale=0.5, sampling_ratio=2)

scales = np.float32([0.1, 0.3])
case("QuantizeLinear", x, scales, np.int8([1, -1]), axis=0)
# 2049 is 2048 as a float16.
large = np.float32([2049]), np.float32(1), np.int16(0)
case("QuantizeLinear", *large, opset=23, precision=FLOAT16, expected=[np.int16([2048])])
stored = as_bytes(2, 3), scales
case("DequantizeLinear", *stored, opset=23, axis=0, output_dtype=FLOAT16, expected="onnx")
# Whatever the other bytes are, those of the scales and offsets make finite float16 numbers.
for name, size in {"q4_0": 18, "q4_1": 20, "q5_0": 22, "q5_1": 24, "q8_0": 34, "q8_1": 36}.items():
    blocks = np.uint8(normal(2, size) * 999 % 256)
    blocks[:, 1:4:2] = 0x38
    layout = {"format": f"gguf:{name}", "shape": [2, 32]}
    case("DequantizePacked", blocks.ravel(), opset=29, expected="onnx", **layout)
case("TensorScatter", x, normal(2, 3, 2), np.int64([1, 2]), opset=24, axis=2, expected="onnx")

pool = {"pool_int64s": [1, 2, 1, 2, 2, 2], "ngram_counts": [0, 2], "ngram_indexes": [1, 0, 3, 2]}
lengths = {"min_gram_length": 1, "max_gram_length": 2, "max_skip_count": 1}
for mode in ("IDF", "TFIDF"):
    words = np.int32([[1, 2, 2, 1, 2], [2, 3, 2, 3, 3]])
    case("TfIdfVectorizer", words, mode=mode, weights=[0.5, 2.0, 3.0, 4.0], **pool, **lengths)


def recurrent_inputs(gates, states):
    """Both directions of a layer of width 3, on sequences of two lengths."""
    weights = normal(2, 3 * gates, 2), normal(2, 3 * gates, 3), normal(2, 6 * gates)
    initial = [normal(2, 2, 3, seed=i) for i in range(states)]
    return normal(4, 2, 2), *weights, np.int32([4, 2]), *initial


both = {"direction": "bidirectional", "hidden_size": 3, "outputs": 2}
rnn, gru, lstm = recurrent_inputs(1, 1), recurrent_inputs(3, 1), recurrent_inputs(4, 2)
for functions, alphas, betas in [
    (["ScaledTanh", "Affine"], [0.5, 0.25], [2.0, 0.125]),
    (["LeakyRelu", "Elu"], [0.25, 0.5], [0.0]),
    (["Softsign", "Softplus"], [0.0], [0.0]),
    (["Relu", "Sigmoid"], [0.0], [0.0]),
]:
    # ONNX Runtime's RNN takes its parameters by direction, so it needs one for each.
    parameters = {"activation_alpha": (alphas * 2)[:2], "activation_beta": (betas * 2)[:2]}
    case("RNN", *rnn, activations=functions, clip=1.5, **parameters, **both)
parameters = {"activation_alpha": [0.25, 0.5, 0.125], "activation_beta": [0.4, 0.75]}
for resets in (0, 1):
    case("GRU", *gru, linear_before_reset=resets, **both)
    functions = ["HardSigmoid", "ThresholdedRelu", "Sigmoid", "Affine"]
    settings = {"activations": functions, "clip": 1.5, "linear_before_reset": resets}
    case("GRU", *gru, **settings, **parameters, **both)
both["outputs"] = 3
functions = ["HardSigmoid", "Elu", "Softsign", "Sigmoid", "Tanh", "ScaledTanh"]
case("LSTM", *lstm, activations=functions, **parameters, **both)
case("LSTM", *lstm, normal(2, 9), clip=0.75, **both)
case("LSTM", *lstm, input_forget=1, **both)

running_sum = helper.make_graph(
    [helper.make_node("Add", ["s", "item"], ["t"]), helper.make_node("Neg", ["t"], ["u"])],
    "body",
    [helper.make_tensor_value_info(name, TensorProto.FLOAT, [2]) for name in ("s", "item")],
    [helper.make_tensor_value_info(name, TensorProto.FLOAT, [2]) for name in ("t", "u")],
)
ways = {
    f"scan_{side}_{what}": [1] for side in ("input", "output") for what in ("axes", "directions")
}
case("Scan", normal(2), normal(2, 3), outputs=2, body=running_sum, num_scan_inputs=1, **ways)


@dataclass
class Drawn:
    """What many draws must be like."""

    dtype: str
    shape: tuple
    mean: float
    deviation: float
    bounds: tuple = (-np.inf, np.inf)


many = np.zeros((100, 200), "float32")
for name, settings, figures in [
    ("RandomNormal", {"mean": 3.0, "scale": 2.0}, (3, 2)),
    ("RandomUniform", {"low": -1.0, "high": 5.0}, (2, 3**0.5, (-1, 5))),
]:
    drawn = Drawn("float64", many.shape, *figures)
    case(name, shape=many.shape, dtype=DOUBLE, seed=1.0, expected=drawn, **settings)
    case(f"{name}Like", many, dtype=DOUBLE, seed=1.0, expected=drawn, **settings)
case("RandomNormalLike", many, expected=Drawn("float32", many.shape, 0, 1))
case(
    "RandomUniform", shape=many.shape, expected=Drawn("float32", many.shape, 0.5, 12**-0.5, (0, 1))
)
drawn = Drawn("int64", many.shape, 0.2, 0.4, (0, 1))
case("Bernoulli", many + 0.2, dtype=INT64, seed=1.0, expected=drawn)
logits = np.log(np.float32([[8, 2]] * 100))
case("Multinomial", logits, dtype=INT64, seed=1.0, sample_size=200, expected=drawn)
drawn = Drawn("float32", many.shape, 1, 0.5, (0, 1.25))
case("Dropout", many + 1, np.float32(0.2), np.True_, seed=1, expected=drawn)
