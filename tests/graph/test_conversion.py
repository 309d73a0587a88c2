"""What atc's flags and passes do, by value against ONNX Runtime."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx_models import (
    FP32,
    assert_close,
    assert_matches,
    convert,
    normal,
    reference,
    refusal,
    run,
    save,
    save_network,
    tool,
)

from uncanny.errors import UncannyError
from uncanny.offline import Model


def node_types():
    assert tool("atc", "--mode=1", "--om=model.om", "--json=model.json").returncode == 0
    return [op["type"] for op in json.loads(Path("model.json").read_text())["graph"][0]["op"]]


@pytest.mark.parametrize(
    ("flag", "least", "most"),
    [
        (FP32, 0, 1e-5),
        ("--log=info", 1e-5, 3e-3),
        ("--precision_mode=allow_mix_precision", 1e-5, 3e-3),
    ],
)
def test_precision(flag, least, most):
    save_network()
    assert "runs on Uncanny only" in convert(flag)
    x = normal(1, 3, 8, 8)
    (found,), (expected,) = run(x), reference(x)
    assert least <= np.linalg.norm(found - expected) / np.linalg.norm(expected) <= most


def test_convolutions_take_their_epilogues():
    save_network()
    convert()
    assert node_types() == [
        *["FusedConvolution"] * 2,
        "OnnxGlobalAveragePool",
        "Flatten",
        "FusedProduct",
    ]
    report = json.loads(Path("fusion_result.json").read_text())["session_and_graph_id_0_0"]
    assert report["graph_fusion"]["ConvActivationFusionPass"]["effect_times"] == "2"


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff{"Switch": {"GraphFusion": {"ALL": "off", "ConvAddFusionPass": "on"}}}\r\n',
        "# 关闭融合\r\nALL : off\r\nConvAddFusionPass:on\r\n",
    ],
)
def test_fusion_switches(text):
    save_network()
    Path("开关.cfg").write_bytes(text.encode())
    convert(FP32, "--fusion_switch_file", "开关.cfg")
    assert "BNInfer" in node_types() and "Add" not in node_types()
    assert_matches(normal(1, 3, 8, 8))


@pytest.mark.parametrize(
    ("gate", "early_use", "fused"),
    [("2, 1, 8", "x", True), ("2, 5, 8", "x", True), ("8", "sum", False)],
)
def test_a_gated_residual_joins_its_layer_norm(gate, early_use, fused):
    save(
        f"""block (float[2, 5, 8] x, float[2, 5, 8] branch, float[{gate}] gate, float[2, 1, 8] by)
            => (float[2, 5, 8] y, float[2, 5, 8] sum) {{
            gated = Mul(gate, branch)  sum = Add(x, gated)
            shift = ReduceMax<axes = [1]>({early_use})
            normal = LayerNormalization<epsilon = 1e-6>(sum, ones, zeros)
            weight = Add(by, one)  scaled = Mul(normal, weight)  y = Add(scaled, shift)
        }}""",
        ones=np.ones(8, "float32"),
        zeros=np.zeros(8, "float32"),
        one=np.float32(1),
    )
    convert(FP32)
    assert (node_types() == ["ReduceMax", "GatedLayerNorm"]) == fused
    gates = normal(*map(int, gate.split(",")), seed=2)
    assert_matches(normal(2, 5, 8), normal(2, 5, 8, seed=1), gates, normal(2, 1, 8, seed=3))


def test_transformer_block_is_fused_and_takes_any_length():
    save(
        """block (float[1, n, 8] x, float[1, 1, n] mask) => (float[1, n, 8] y) {
            mean = ReduceMean<axes = [-1]>(x)  centred = Sub(x, mean)  squares = Pow(centred, two)
            variance = ReduceMean<axes = [-1]>(squares)  safe = Add(variance, small)
            deviation = Sqrt(safe)  unit = Div(centred, deviation)  h = Mul(unit, gamma)
            keys = Transpose<perm = [0, 2, 1]>(h)  raw = MatMul(h, keys)  scores = Div(raw, two)
            masked = Add(scores, mask)  weights = Softmax(masked)  mixed = MatMul(weights, h)
            product = MatMul(mixed, w)  z = Add(gamma, product)
            u = Div(z, root)  curve = Erf(u)  gate = Add(curve, one)  twice = Mul(z, gate)
            y = Mul(twice, half)
        }""",
        gamma=normal(8),
        w=normal(8, 8),
        one=np.float32(1),
        two=np.float32(2),
        half=np.float32(0.5),
        small=np.float32(1e-5),
        root=np.float32(2**0.5),
    )
    convert(FP32, "--input_shape= x : 1, -1, 8 ; mask:1,1,-1; ")
    assert node_types() == ["FusedLayerNorm", "OnnxTranspose", "SoftmaxAttention", "FusedProduct"]
    with Model("model.om") as model:
        for length in (1, 7, 40, 7):
            inputs = normal(1, length, 8), normal(1, 1, length)
            assert_close(model.run(*inputs), reference(*inputs))


@pytest.mark.parametrize("head", ["Flatten(pooled)", "Reshape(pooled, row)"])
def test_batch_gears_on_a_model_exported_for_one_sample(head, monkeypatch):
    save_network(head=head)
    assert 'add --input_shape="x:-1,3,8,8"' in convert(FP32, "--dynamic_batch_size=1,2,4,8,16")
    with Model("model.om") as model:
        for batch in (1, 2, 4, 8, 16):
            x = normal(batch, 3, 8, 8)
            assert_close(model.run(x), [np.concatenate([reference(row[None])[0] for row in x])])
        with pytest.raises(UncannyError, match="not among the model's gears"):
            model.run(normal(3, 3, 8, 8))
    monkeypatch.setenv("UNCANNY_STRICT", "1")
    assert "A card's tools refuse that" in refusal("--dynamic_batch_size=1,2")


def test_a_baked_batch_that_mixes_samples_is_refused():
    save(
        "g (float[1, 4] x) => (float[1, 4] y) { r = Reshape(x, s)  y = Softmax<axis = 0>(r) }",
        s=np.array([1, 4]),
    )
    assert "exported for a batch of 1 only" in refusal("--dynamic_batch_size=1,2")


def test_image_size_gears():
    save("g (float[1, 2, h, w] x) => (float[w, h, 2, 1] y) { y = Transpose(x) }")
    convert(FP32, "--input_shape=x:1,2,-1,-1", "--dynamic_image_size=4,6;8,3;")
    assert_matches(normal(1, 2, 4, 6))
    assert_matches(normal(1, 2, 8, 3))


def test_ranges_bound_the_shapes():
    save_network(batch="n")
    assert 'as in --input_shape="x:-1,3,8,8"' in refusal()
    assert 'the model\'s only input is "x"' in convert(FP32, "--input_shape=input:2~4,3,8,8")
    assert_matches(normal(3, 3, 8, 8))
    with pytest.raises(UncannyError, match=r"lengths from \[2, 3, 8, 8\] to \[4, 3, 8, 8\]"):
        run(normal(5, 3, 8, 8))


def test_types_and_choice_of_ports():
    save_network()
    convert(FP32, "--input_fp16_nodes=x", "-output_type=FP16", "--enable_small_channel", "1")
    x = normal(1, 3, 8, 8).astype("float16")
    assert_close(run(x), [reference(x.astype("float32"))[0].astype("float16")], 1e-3)
    convert(FP32, "--out_nodes=Relu_5:0;pooled")
    active, pooled = run(x.astype("float32"))
    assert_close([pooled], [active.mean((2, 3), keepdims=True)])


@pytest.mark.parametrize("choice", [[], ["--out_nodes=y;best"]])
def test_one_output_type_for_all_leaves_integers_alone(choice):
    save(
        """g (float[3000] x) => (float[3000] y, int64[1] best) {
            y = Relu(x)  best = ArgMax(x)
        }"""
    )
    convert(FP32, "--output_type=FP16", *choice)
    x = np.float32(np.arange(3000) == 2999)
    assert_close(run(x), [x.astype("float16"), np.array([2999])], 0)


def test_functions_branches_and_loops():
    save(
        """g (float[3] x, int64 n) => (float[3] y, float[k, 3] all) {
            y, all = Loop(n, , x) <body = b (int64 i, bool go, float[3] v) =>
                                            (bool again, float[3] next, float[3] seen) {
                again = Identity(go)  seen = Identity(v)
                total = ReduceSum<keepdims = 0>(v)  positive = Greater(total, zero)
                next = If(positive) <then_branch = t () => (float[3] a) { a = Sub(v, x) },
                    else_branch = e () => (float[3] c) { c = local.leak<slope = 0.3>(v) }>
            }>
        }
        <domain: "local", opset_import: ["" : 17]>
        leak <slope> (p) => (q) { q = LeakyRelu<alpha: float = @slope>(p) }""",
        zero=np.float32(0),
    )
    convert(FP32)
    for x in ([1, 2, -1], [1, -2, -1]):
        assert_matches(np.array(x, "float32"), np.array(4))


def test_external_data():
    model = save_network()
    onnx.save(
        model, "model.onnx", save_as_external_data=True, location="权重.data", size_threshold=99
    )
    assert Path("权重.data").stat().st_size > Path("model.onnx").stat().st_size
    convert(FP32)
    assert_matches(normal(1, 3, 8, 8))


def test_large_quantised_weights_are_dequantised_once():
    x, stored = normal(1, 1024), (normal(1024, 1024) * 20).astype("int8")
    save(
        """g (float[1, 1024] x) => (float[1, 1024] y) {
            w = DequantizeLinear(q, s)  y = MatMul(x, w)
        }""",
        q=stored,
        s=np.float32(0.01),
    )
    convert(FP32)
    assert node_types() == ["FusedProduct"]
    assert_close(run(x), [x @ (stored * np.float32(0.01))])


def test_aipp_crops_converts_and_normalises():
    save("g (float[1, 3, 4, 6] x) => (float[1, 3, 4, 6] y) { y = Neg(x) }")
    matrix = np.array([[256, 0, 359], [256, -88, -183], [256, 454, 0]])
    lines = [
        "\ufeffaipp_op{  # 静态配置",
        "aipp_mode: static; input_format : YUV420SP_U8",
        "src_image_size_w: 10 src_image_size_h: 8 csc_switch: true",
        "crop: true load_start_pos_h: 2 load_start_pos_w: 4",
        "input_bias_1: 128 input_bias_2: 128 mean_chn_0: 100 min_chn_1: 3.5 var_reci_chn_2: 0.25",
        *(f"matrix_r{r}c{c}: {value}" for (r, c), value in np.ndenumerate(matrix)),
        "}",
    ]
    Path("aipp.cfg").write_bytes("\r\n".join(lines).encode())
    convert(FP32, "--insert_op_conf=aipp.cfg")
    raw = np.random.default_rng(0).integers(256, size=(12, 10))
    chroma = raw[8:].reshape(4, 5, 2).repeat(2, 0).repeat(2, 1) - 128
    rgb = ((np.dstack([raw[:8], chroma]) @ matrix.T) >> 8).clip(0, 255)[2:6, 4:10]
    expected = -((rgb - [100, 3.5, 0]) * [1, 1, 0.25]).transpose(2, 0, 1)[None]
    assert_close(run(raw.astype("uint8").reshape(1, 12, 10, 1)), [expected.astype("float32")])


@pytest.mark.parametrize("job", [1, 2])
def test_aoe_writes_both_models(job):
    source = save_network()
    flags = (
        "--model=model.onnx",
        "--framework=5",
        f"--job_type={job}",
        "--mode=rl",
        "--output=tuned",
    )
    result = tool("aoe", *flags, FP32)
    assert result.returncode == 0 and "[1/" in result.stdout, result.stdout
    x = normal(1, 3, 8, 8)
    assert_close(run(x, path="tuned.om"), reference(x))
    onnx.checker.check_model("tuned.onnx", full_check=True)
    # Whether a pass is kept is up to the clock.
    most = 9 if "turned off" in result.stdout else 5
    assert len(source.graph.node) == 9 and 5 <= len(onnx.load("tuned.onnx").graph.node) <= most
    assert_close(reference(x, path="tuned.onnx"), reference(x))
