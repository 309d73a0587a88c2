"""Exceptions to the precision mode, atc's warnings, and the search for the cause of an error."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from onnx_models import FP32, assert_matches, convert, normal, refusal, run, save, tool

from uncanny import cli

LARGE = np.float32([1, 2, 3, 400])
MIXED = "--precision_mode=allow_mix_precision"
COMPARE = ["infer", "model.om", "x.npy", "--compare", "model.onnx", "--runs=1"]
KEEP = "--keep_dtype=kept.txt"


def save_root_of_square():
    save("g (float[4] x) => (float[4] y) { a = Abs(x)  b = Mul(a, a)  y = Sqrt(b) }")
    np.save("x.npy", LARGE)


def mix_list(**lists):
    moves = {f"{name}-list": changes for name, changes in lists.items()}
    Path("mix.json").write_text(json.dumps(moves))
    return "--modify_mixlist=mix.json"


@pytest.mark.parametrize(
    "text",
    ["Mul_1\nSqrt_2\n", "\ufeff Mul_1 \r\n\r\nSqrt_2", "OpType::Mul\nOpType::Sqrt\nMul_1\nMul_1\n"],
)
def test_kept_nodes_compute_in_float32(text):
    save_root_of_square()
    Path("kept.txt").write_bytes(text.encode())
    convert(KEEP)
    assert run(LARGE)[0].tolist() == LARGE.tolist()
    # The node before them still rounds.
    assert run(np.float32([1, 1, 1, 2049]))[0][3] == 2048


def test_the_next_node_narrows_what_a_kept_one_makes():
    save_root_of_square()
    Path("kept.txt").write_text("Mul_1")
    convert(KEEP)
    assert np.isinf(run(LARGE)[0][3])


def test_a_source_in_float16_has_nothing_to_keep():
    save("g (float16[4] x) => (float16[4] y) { b = Mul(x, x)  y = Sqrt(b) }")
    Path("kept.txt").write_text("Mul_0\nSqrt_1")
    convert(KEEP)
    assert np.isinf(run(LARGE.astype("float16"))[0][3])


def test_a_kept_product_keeps_its_weights_and_its_fusion():
    save(
        "g (float[2, 32] x) => (float[2, 32] y) { p = MatMul(x, w)  y = Relu(p) }",
        w=normal(32, 32) * 1e5,
    )
    Path("kept.txt").write_text("MatMul_0")
    assert "MatMulActivationFusionPass" in convert(KEEP)
    assert_matches(normal(2, 32).round())
    tool("atc", "--mode=1", "--om=model.om", "--json=model.json")
    (node,) = json.loads(Path("model.json").read_text())["graph"][0]["op"]
    assert (node["sources"], node["precision"]) == (["MatMul_0", "Relu_1"], "kept")


def test_naming_a_call_or_a_branch_keeps_all_within_it():
    save("""
        g (float[4] x, bool c) => (float[4] y) {
            k = Constant<value = float {1}>()
            a = local.root(x)
            y = If(c) <then_branch = t () => (float[4] u) { s = Mul(a, a)  u = Sqrt(s) },
                       else_branch = e () => (float[4] v) { v = Mul(a, k) }>
        }
        <domain: "local", opset_import: ["" : 17]>
        root (p) => (q) { s = Mul(p, p)  q = Sqrt(s) }""")
    model = onnx.load("model.onnx")
    for node, name in zip(model.graph.node, ("one", "call", "choice")):
        node.name = name
    onnx.save(model, "model.onnx")
    Path("kept.txt").write_text("one\ncall\nchoice")
    convert(KEEP)
    assert_matches(LARGE, np.array(True))


def test_a_name_that_no_node_has_is_refused():
    save_root_of_square()
    Path("kept.txt").write_text("Mul_1\nMul_7\n")
    assert 'no node matches "Mul_7"' in refusal(KEEP)


@pytest.mark.parametrize("name", ["MatMul", "Matmul", "BatchMatMulV2"])
def test_the_black_list_keeps_a_product(name):
    save("g (float[1, 4] x) => (float[1, 4] y) { y = MatMul(x, w) }", w=np.diag(LARGE))
    convert(MIXED)
    assert np.isinf(run(LARGE[None])[0]).any()
    convert(MIXED, mix_list(black={"to-add": [name]}))
    assert_matches(LARGE[None])


def test_the_white_list_narrows_and_the_gray_list_follows():
    save_root_of_square()
    for lists, overflows in [
        ({"white": {"to-add": ["Mul"]}}, True),
        ({"black": {"to-remove": ["Mul"]}}, False),
        ({"gray": {"to-add": ["Mul"]}, "white": {"to-add": ["Abs"]}}, True),
    ]:
        convert(MIXED, mix_list(**lists))
        assert np.isinf(run(LARGE)[0][3]) == overflows


def test_bad_mix_lists_are_named():
    save_root_of_square()
    both = {"to-add": ["Mul"]}
    assert "needs --precision_mode=allow_mix_precision" in refusal(mix_list(white=both))
    assert 'adds "Mul" to two lists' in refusal(MIXED, mix_list(white=both, black=both))
    assert 'but is "grey-list"' in refusal(MIXED, mix_list(grey=both))
    assert "must look like" in refusal(MIXED, mix_list(black={"to-add": "Mul"}))
    assert '"Mull", which is no node' in convert(MIXED, mix_list(black={"to-add": ["Mull"]}))
    assert "no node" not in convert(MIXED, mix_list(black={"to-add": [" Mul "]}))


def test_atc_warns_of_squares_and_of_constants_that_vanish():
    save(
        """g (float[2, 4] x) => (float[2, 4] y) {
            s = Pow(x, two)  m = ReduceMean<axes = [-1]>(s)  a = Add(m, epsilon)
            r = Sqrt(a)  y = Div(x, r) }""",
        two=np.float32(2),
        epsilon=np.float32(1e-12),
    )
    said = convert()
    assert 'the constant "epsilon" underflows to zero' in said
    assert 'the node "Pow_0" squares its input' in said
    Path("kept.txt").write_text("Pow_0\nAdd_2")
    assert "Warning" not in convert(KEEP) + convert(MIXED) + convert(FP32)


@pytest.mark.parametrize(("size", "scale"), [(1e-3, 1e3), (1e2, 1e-7)])
def test_a_scale_is_not_folded_into_weights_that_it_would_spoil(size, scale):
    weights = normal(4, 4, 1, 1) * (200 if scale > 1 else 1)
    save(
        """g (float[1, 4, 2, 2] x) => (float[1, 4, 2, 2] y) {
            c = Conv(x, w)  y = BatchNormalization(c, gamma, zeros, zeros, ones) }""",
        w=weights,
        gamma=np.full(4, scale, "float32"),
        zeros=np.zeros(4, "float32"),
        ones=np.ones(4, "float32"),
    )
    convert(MIXED)
    assert_matches(normal(1, 4, 2, 2) * np.float32(size), tolerance=3e-3)
    assert "ConvBatchnormFusionPass" in convert(FP32)


def test_a_layer_norm_with_its_scale_and_shift_is_one_fusion():
    save(
        """g (float[2, 8] x) => (float[2, 8] y) {
            m = ReduceMean<axes = [-1]>(x)  d = Sub(x, m)  s = Mul(d, d)
            v = ReduceMean<axes = [-1]>(s)  a = Add(v, epsilon)  r = Sqrt(a)  n = Div(d, r)
            p = Mul(n, gamma)  y = Add(p, gamma) }""",
        epsilon=np.float32(1e-12),
        gamma=normal(8),
    )
    assert "LayerNormFusionPass x 1\n" in convert()


def test_compare_names_the_cause_and_not_a_harmless_mask(capsys):
    save(
        """g (float[4] x) => (float[4] y) {
            hidden = Add(x, mask)  weights = Softmax(hidden)
            square = Mul(x, x)  root = Sqrt(square)  y = Add(root, weights) }""",
        mask=np.float32([0, 0, 0, -3e38]),
    )
    np.save("x.npy", LARGE)
    convert()
    assert cli.main(COMPARE) == 1
    said = capsys.readouterr().out
    assert "'Mul_2' (Mul) overflows: 'square' reaches 160000" in said
    assert "Add_0" not in said
    assert cli.main([*COMPARE, "--mend=kept.txt"]) == 0
    assert Path("kept.txt").read_text() == "Mul_2\nSqrt_3\n"
    convert(KEEP)
    assert cli.main([*COMPARE, "--mend=kept.txt", "--output=results"]) == 0
    assert Path("kept.txt").read_text() == "Mul_2\nSqrt_3\n"
    assert np.load("results/output_0.npy")[3] == 400


def test_mend_replaces_no_model(capsys):
    save_root_of_square()
    convert()
    assert cli.main([*COMPARE, "--mend=./model.onnx"]) == 1
    assert "would replace model.onnx" in capsys.readouterr().err


def test_compare_takes_the_flags_that_the_model_does_not_record(capsys):
    save_root_of_square()
    flag = mix_list(white={"to-add": ["Mul"]})
    convert(MIXED, flag)
    assert cli.main(COMPARE) == 1
    assert "name such flags with --atc-flag" in capsys.readouterr().out
    assert cli.main([*COMPARE, f"--atc-flag={flag}", "--mend=kept.txt"]) == 0
    assert Path("kept.txt").read_text() == "Mul_1\n"


def test_mend_with_aipp_and_gears():
    save("g (float[N, 3, 4, 4] x) => (float[N, 3, 4, 4] y) { b = Mul(x, x)  y = Sqrt(b) }")
    Path("aipp.cfg").write_text(
        "aipp_op { aipp_mode: static  input_format: RGB888_U8  var_reci_chn_0: 4 }"
    )
    np.save("x.npy", np.random.default_rng(0).integers(256, size=(2, 4, 4, 3), dtype="uint8"))
    flags = "--insert_op_conf=aipp.cfg", "--input_shape=x:-1,3,4,4", "--dynamic_batch_size=1,2"
    convert(*flags)
    assert cli.main([*COMPARE, "--mend=kept.txt"]) == 0
    convert(*flags, KEEP)
    assert cli.main(COMPARE) == 0


@pytest.mark.slow
def test_one_mend_of_a_llama_layer_with_an_outlying_channel():
    from transformers import LlamaConfig, LlamaModel

    class Layer(torch.nn.Module):
        def __init__(self):
            super().__init__()
            sizes = {"hidden_size": 256, "intermediate_size": 512, "num_attention_heads": 4}
            self.llama = LlamaModel(LlamaConfig(num_hidden_layers=1, vocab_size=8, **sizes))

        def forward(self, x):
            return self.llama(inputs_embeds=x, use_cache=False).last_hidden_state

    torch.manual_seed(0)
    x = torch.randn(1, 16, 256)
    x[..., 7] = 300
    np.save("x.npy", x.numpy())
    torch.onnx.export(Layer().eval(), (x,), "model.onnx", verbose=False)
    assert "squares its input" in convert()
    assert cli.main(COMPARE) == 1
    assert cli.main([*COMPARE, "--mend=kept.txt"]) == 0
    convert(KEEP)
    assert cli.main(COMPARE) == 0
    kept, nodes = Path("kept.txt").read_text().split(), onnx.load("model.onnx").graph.node
    assert len(kept) < len(nodes) / 5


def test_a_saturating_chip_takes_a_node_whose_outputs_depend_on_one_another():
    save(
        "g (float[8] x) => (uint8[8] y, float scale, uint8 zero) "
        "{ y, scale, zero = DynamicQuantizeLinear(x) }"
    )
    convert(FP32, "--soc_version=Ascend310P3")
    assert_matches(normal(8))
