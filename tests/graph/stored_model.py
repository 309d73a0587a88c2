"""The model behind data/format-1-every-type.om and data/format-2.om, and what it must give.

It has each ONNX operator that format 1 could store, and each pattern that fusion made a node of.
Never change it, or convert those files again: they stand for the ones that users keep.
"""

import numpy as np
import onnx
import onnx.parser
import onnx.reference
import onnx.shape_inference

AIPP = """aipp_op {
    aipp_mode: static  input_format: RGB888_U8  rbuv_swap_switch: true  related_input_rank: 0
    mean_chn_0: 10  mean_chn_1: 20  mean_chn_2: 30  var_reci_chn_0: 0.5
}"""


def _wave(*shape, phase=0):
    """Distinct values in (-1, 1) that depend on no random generator."""
    return np.sin(np.arange(np.prod(shape)) * 1.7 + 0.3 + phase).reshape(shape).astype("float32")


PICTURE = (np.arange(12) * 21).astype("uint8").reshape(1, 2, 2, 3)
INPUTS = {
    "picture": np.float32((PICTURE[..., ::-1] - [10, 20, 30]) * [0.5, 1, 1]).transpose(0, 3, 1, 2),
    "a": _wave(3, 4),
    "b": _wave(3, 4, phase=1),
    "x": _wave(1, 4, 4, 4),
    "s": _wave(2, 3, 4),
    "i": np.int32(_wave(3, 4) * 9),
    "u": np.uint8(_wave(1, 4, 4, 4) * 99 + 100),
    "n": np.array(5),
}
WEIGHTS = {
    **{f"k{n}": np.array(n) for n in (0, 1, 2, 3)},
    **{f"at{n}": np.array([n]) for n in (0, 1, 2, 3)},
    "half": np.float32(0.5),
    "one": np.float32(1),
    "zero": np.float32(0),
    "yes": np.True_,
    "root2": np.float32(2**0.5),
    "step": np.float32(0.05),
    "middle": np.uint8(100),
    "seven": np.int32(7),
    "shift": np.uint8(2),
    "two": np.float32(2),
    "last": np.array([-1]),
    "row": _wave(4, phase=2),
    "positive": _wave(4, phase=3) + 2,
    "square": _wave(4, 4, phase=4) + np.eye(4, dtype="float32"),
    "filter": _wave(4, 4, 3, 3, phase=5) / 4,
    "taps": _wave(3, 1, 2),
    "experts": _wave(2, 4, 2),
    "bytes": np.uint8(_wave(4, 4) * 99 + 100),
    "byte_filter": np.uint8(_wave(2, 4, 2, 2) * 9 + 100),
    **{f"gates{n}": _wave(1, 4 * n, 4, phase=n) for n in (1, 3, 4)},
    "picks": np.array([[2, 0], [1, 1], [0, 2]]),
    "labels": np.array([1, 3, 0]),
    "pair": np.array([2, 2]),
    "lengths": np.array([3, 2]),
    "flat": np.array([0, 1, -1]),
    "wider": np.array([2, 1, 1]),
    "edges": np.array([1, 0, 0, 2]),
    "size": np.array([1, 1, 2, 3]),
    "factors": np.float32([1, 1, 1.5, 0.5]),
    "off_on": np.float32([-1, 2]),
    "region": np.float32([[0.2, 0.4, 2.5, 3]]),
    "boxes": np.float32([[[0, 0, 2, 2], [0, 0, 2, 1.9], [3, 3, 4, 4], [3, 3, 4, 5]]]),
    "angles": _wave(2, 3, 1),
    "upright": np.array([4, 4, 4, 1]),
    "image": np.array([3, 3]),
    "origin": np.array([0, 0, 0]),
    "corner": np.array([1, 2, 3]),
    "choices": np.array([[1], [0], [1]]),
    "hidden": np.float32([[0], [-np.inf], [0], [1]]),
    "ones": np.ones(4, "float32"),
}

UNARY = """Abs Acos Asin Asinh Atan Atanh Ceil Celu Cos Cosh Elu Erf Exp Expm1 Floor Gelu
    HardSigmoid HardSwish IsInf IsNaN LeakyRelu Log1p Mish Neg Reciprocal Relu Round Selu Shrink
    Sigmoid Sign Sin Sinh Softplus Softsign Swish Tan Tanh Hardmax LogSoftmax Softmax
    LpNormalization Transpose Trilu"""
BINARY = "Add Sub Mul Div Equal Greater GreaterOrEqual Less LessOrEqual PRelu GeGLU SwiGLU Max Min"
REDUCTIONS = "L1 L2 LogSumExp Max Mean Min Prod Sum SumSquare"

# A line that names no value is an output.
LINES = [
    "Neg(picture)",
    *(f"{name}(a)" for name in UNARY.split()),
    *(f"{name}(a, b)" for name in BINARY.split()),
    *(f"Reduce{name}(s, at1)" for name in REDUCTIONS.split()),
    *(f"Bitwise{name}(i, seven)" for name in ("And", "Or", "Xor")),
    *(f"{name}(a, b, row)" for name in ("Sum", "Mean")),
    *"""
    big = Add(a, positive)  larger = Add(big, two)
    p = Less(a, b)  q = Less(a, zero)  some = Less(row, zero)
    often = Greater(n, k1)  no = Not(often)
    column = Gather<axis = 1>(b, k0)  newest = Slice(s, at0, at1, at1)  scores = Gather(newest, at0)
    cube = Reshape(x, upright)  patches = Squeeze(cube, at3)  theta = Slice(s, origin, corner)
    Log(larger)
    Sqrt(larger)
    Acosh(larger)
    Pow(larger, a)
    ReduceLogSum<keepdims = 0>(larger)
    ReduceSum<noop_with_empty_axes = 1>(a)
    And(p, q)
    Or(p, q)
    Xor(p, q)
    Not(p)
    Where(p, a, big)
    BitwiseNot(i)
    BitShift<direction = "RIGHT">(u, shift)
    Mod(i, seven)
    Mod<fmod = 1>(i, seven)
    Clip(a, , half)
    Cast<to = 10>(a)
    CastLike(big, i)
    BitCast<to = 6>(a)
    Dropout(a, half, no)
    Selu<alpha = 2.0, gamma = 3.0>(a)
    Swish<alpha = 2.0>(a)
    LeakyRelu<alpha = 0.5>(a)
    ThresholdedRelu<alpha = 0.5>(a)
    Softmax<axis = 0>(a)
    ArgMax<axis = 1, keepdims = 0>(a)
    ArgMin(a)
    CumSum<reverse = 1>(a, k1)
    CumProd<exclusive = 1>(a, k0)
    top, ranks = TopK<largest = 0>(a, at2)
    Sub(ranks, k1)
    ReverseSequence<batch_axis = 0, time_axis = 1>(s, lengths)
    HannWindow<output_datatype = 10>(n)
    HammingWindow(n)
    BlackmanWindow<periodic = 0>(n)
    counted = Range(k1, n, k1)  table = Unsqueeze(counted, at0)
    Shape(counted)
    Size(counted)
    EyeLike<dtype = 6, k = 1>(table)
    ConstantOfShape<value = int32[1] {4}>(counted)
    Concat<axis = 1>(a, b)
    CenterCropPad(a, pair)
    DepthToSpace<blocksize = 2, mode = "CRD">(x)
    SpaceToDepth<blocksize = 2>(x)
    Expand(a, wider)
    Flatten<axis = 2>(x)
    Pad<mode = "edge">(a, edges)
    Reshape(s, flat)
    left, right = Split<axis = 1, num_outputs = 2>(a)
    Sub(left, right)
    Squeeze(x, at0)
    Unsqueeze(a, last)
    Slice(a, at1, at3, last)
    Tile(a, pair)
    Compress<axis = 1>(a, some)
    Gather<axis = 1>(a, picks)
    GatherElements<axis = 1>(a, picks)
    GatherND(a, picks)
    ScatterElements<axis = 1, reduction = "add">(a, picks, left)
    ScatterND(a, picks, column)
    TensorScatter(s, newest, pair)
    OneHot(i, k3, off_on)
    NonZero(p)
    NonMaxSuppression(boxes, scores, at3, half)
    BatchNormalization<epsilon = 0.5>(x, row, row, row, positive)
    trained, moved, spread = BatchNormalization<training_mode = 1>(x, row, row, row, positive)
    Add(trained, moved)
    GroupNormalization<num_groups = 2>(x, row, positive)
    InstanceNormalization(x, row, positive)
    LayerNormalization<epsilon = 0.5>(s, row, positive)
    RMSNormalization(s, row)
    LRN<size = 3, alpha = 0.5>(cube)
    MeanVarianceNormalization(x)
    NegativeLogLikelihoodLoss<reduction = "sum">(a, labels)
    SoftmaxCrossEntropyLoss(a, labels)
    AveragePool<kernel_shape = [2, 2], pads = [1, 0, 0, 0]>(x)
    LpPool<kernel_shape = [2, 2]>(x)
    pooled, places = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(x)
    MaxUnpool<kernel_shape = [2, 2], strides = [2, 2]>(pooled, places)
    GlobalAveragePool(x)
    GlobalMaxPool(x)
    GlobalLpPool(x)
    Col2Im(patches, image, pair)
    Resize<mode = "linear">(x, , factors)
    grid = AffineGrid(theta, size)
    GridSample<padding_mode = "border">(x, grid)
    RoiAlign<output_height = 2, sampling_ratio = 2>(x, region, at0)
    ConvTranspose<strides = [2, 1]>(x, filter, row)
    causal, past = CausalConvWithState(s, taps)
    Neg(causal)
    Einsum<equation = "ij,kj->ik">(a, b)
    Det(x)
    GroupedMatMul(a, experts, choices)
    Attention<is_causal = 1>(x, x, x)
    RotaryEmbedding<num_heads = 2>(s, angles, angles)
    RNN<hidden_size = 4>(s, gates1, gates1)
    GRU<hidden_size = 4>(s, gates3, gates3)
    LSTM<hidden_size = 4>(s, gates4, gates4)
    QuantizeLinear<output_dtype = 3>(a, step)
    DequantizeLinear(u, step, middle)
    stored, scale, point = DynamicQuantizeLinear(a)
    MatMulInteger(stored, bytes, point, middle)
    ConvInteger(u, byte_filter, middle, middle)
    QLinearMatMul(u, step, middle, bytes, step, middle, one, middle)
    QLinearConv(u, step, middle, byte_filter, step, middle, one, middle)
    If<then_branch = t () => (float[3, 4] r) { r = LeakyRelu(a) }, \
        else_branch = e () => (float[3, 4] r) { r = Elu(b) }>(often)
    Loop<body = l (int64 turn, bool on, float[3, 4] v) => (bool still, float[3, 4] w) \
        { still = Identity(on)  w = Div(v, positive) }>(n, yes, a)
    Scan<num_scan_inputs = 1, body = c (float[4] v, float[4] item) => (float[4] w) \
        { w = Max(v, item) }>(row, a)
    c1 = Conv<pads = [1, 1, 1, 1]>(x, filter, row)  c2 = Add(c1, x)
    Clip(c2, zero, half)
    m1 = MatMul(s, square)  m2 = Add(m1, row)  m3 = Add(m2, s)
    LeakyRelu<alpha = 0.25>(m3)
    g1 = Gemm<transB = 1, alpha = 0.5, beta = 2.0>(a, square, row)  g2 = Add(g1, b)
    Gelu<approximate = "tanh">(g2)
    e1 = Div(b, root2)  e2 = Erf(e1)  e3 = Add(e2, one)  e4 = Mul(b, e3)
    Mul(e4, half)
    n1 = ReduceMean(s, last)  n2 = Sub(s, n1)  n3 = Pow(n2, two)  n4 = ReduceMean(n3, last)
    n5 = Add(n4, step)  n6 = Sqrt(n5)
    Div(n2, n6)
    t1 = MatMul(x, x)  t2 = Mul(t1, half)  t3 = Add(t2, hidden)  t4 = Softmax(t3)
    t5 = IsNaN(t4)  t6 = Where(t5, zero, t4)
    MatMul(t6, x)
    r1 = Mul(a, b)  r2 = Add(s, r1)  r3 = LayerNormalization(r2, ones)
    r4 = Add(b, one)  r5 = Mul(r3, r4)
    Add(r5, a)
    """.strip().splitlines(),
]
OUTPUT_LINES = [line.strip() for line in LINES if " = " not in line.split("(")[0].split("<")[0]]


def model():
    outputs = {line: f"y{i}" for i, line in enumerate(OUTPUT_LINES)}
    nodes = "\n".join(
        f"{outputs[line]} = {line}" if line in outputs else line for line in map(str.strip, LINES)
    )
    made = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["" : 29]> g () => () {{ {nodes} }}'
    )
    for name, array in INPUTS.items():
        code = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        made.graph.input.append(onnx.helper.make_tensor_value_info(name, code, array.shape))
    for name, array in WEIGHTS.items():
        made.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array), name))
    inferred = {
        each.name: each for each in onnx.shape_inference.infer_shapes(made).graph.value_info
    }
    made.graph.output.extend(inferred[name] for name in outputs.values())
    return made


def expected(given=INPUTS):
    """By line, from ONNX's reference implementation."""
    with np.errstate(all="ignore"):
        values = onnx.reference.ReferenceEvaluator(model()).run(None, given)
    return dict(zip(OUTPUT_LINES, map(np.asarray, values), strict=True))


def inputs():
    return list((INPUTS | {"picture": PICTURE}).values())
