"""Conversions that users reported to fail on a card. Each test names its report on GitHub.

What every release of atc must refuse is refused, and has a mended twin that runs. What only some
releases failed on converts with a warning, and runs.
"""

import numpy as np
import onnx
from onnx_models import FP32, assert_matches, convert, normal, refusal, run, save, save_network

import acl
from uncanny.offline import Model

UNKNOWN_TYPES = "g (float[2] x) => (float[2] y) { a = Foo(x)  b = Foo(a)  y = Bar(b) }"


def test_every_unknown_operator_type_is_listed():
    """Ascend/ModelZoo-PyTorch#6"""
    save(UNKNOWN_TYPES)
    said = refusal()
    assert "E19010" in said
    assert '"Foo", in "Foo_0", "Foo_1"' in said and '"Bar", in "Bar_2"' in said


def test_the_same_graph_of_known_types_runs():
    """Ascend/ModelZoo-PyTorch#6, mended."""
    save(UNKNOWN_TYPES.replace("Foo", "Tanh").replace("Bar", "Exp"))
    assert "Warning" not in convert(FP32)
    assert_matches(normal(2))


def test_an_unused_second_opset_import():
    """lijiaqi0612/UIE-ACL-310#2"""
    model = save_network()
    model.opset_import.add(domain="ai.onnx.ml", version=2)
    onnx.save(model, "model.onnx")
    assert "more than one opset (E16005)" in convert(FP32)
    assert_matches(normal(1, 3, 8, 8))


def test_suppression_that_feeds_gather():
    """ultralytics/ultralytics#25432"""
    save(
        """g (float[1, 200, 4] boxes, float[1, 3, 200] scores) => (float[1, n, 4] kept) {
            rows = NonMaxSuppression(boxes, scores, most, overlap, least)
            which = Gather<axis = 1>(rows, two)  kept = Gather<axis = 1>(boxes, which)
        }""",
        most=np.array([50]),
        overlap=np.float32([0.3]),
        least=np.float32([1]),
        two=np.array(2),
    )
    assert "NonMaxSuppression that feeds Gather" in convert(FP32)
    assert_matches(normal(1, 200, 4), normal(1, 3, 200))
    assert_matches(normal(1, 200, 4), np.zeros((1, 3, 200), "float32"))


def test_a_nearest_resize_at_opset_13():
    """lenLRX/Atlas_ACL_E2E_Demo#37"""
    text = "g (float[1, 2, 3, 3] x) => (float[1, 2, 6, 6] y) { y = Resize(x, , s) }"
    save(text, opset=13, s=np.float32([1, 1, 2, 2]))
    assert "nearest Resize at opset 13" in convert(FP32)
    assert_matches(normal(1, 2, 3, 3))


def test_a_slice_of_a_dynamic_axis_with_dynamic_dims():
    """Tlntin/qwen-ascend-llm#11"""
    save(
        "g (float[1, 2, h, w] x) => (float[1, 2, h, v] y) { y = Slice(x, a, b, c) }",
        a=np.array([1]),
        b=np.array([-1]),
        c=np.array([-1]),
    )
    assert "E20001" in convert(FP32, "--input_shape=x:1,2,-1,-1", "--dynamic_dims=4,6;8,3")
    assert_matches(normal(1, 2, 4, 6))
    assert_matches(normal(1, 2, 8, 3))


def test_a_batch_cannot_be_set_on_a_model_without_gears():
    """AISBench/benchmark#422"""
    save_network(batch="n")
    convert("--input_shape=x:2,3,8,8")
    with Model("model.om") as model, model.prepared([normal(2, 3, 8, 8)]) as (inputs, _):
        assert acl.mdl.get_input_index_by_name(model.desc, "ascend_mbatch_shape_data")[1] != 0
        assert "without --dynamic_batch_size" in acl.get_recent_err_msg()
        assert acl.mdl.set_dynamic_batch_size(model.id, inputs, 0, 2) != 0
        assert "without --dynamic_batch_size" in acl.get_recent_err_msg()


def test_a_batch_can_be_set_on_a_model_with_gears():
    """AISBench/benchmark#422, mended."""
    save_network(batch="n")
    convert(FP32, "--input_shape=x:-1,3,8,8", "--dynamic_batch_size=1,2")
    x = normal(2, 3, 8, 8)
    with Model("model.om") as model, model.prepared([x]) as (inputs, _):
        index, status = acl.mdl.get_input_index_by_name(model.desc, "ascend_mbatch_shape_data")
        assert status == acl.mdl.set_dynamic_batch_size(model.id, inputs, index, 2) == 0
    assert_matches(x)


def test_an_operator_that_no_card_is_known_to_take():
    """yinghuo302/ascend-llm#7"""
    text = "g ({0}[4, 32] x) => ({1}[4, 32] y) {{ y = {2}(x, w) }}"
    save(text.format("int8", "int32", "MatMulInteger"), opset=13, w=np.ones((32, 32), "int8"))
    assert "[unproven:MatMulInteger]" in convert("--soc_version=Ascend310B1")
    save(text.format("float", "float", "MatMul"), opset=13, w=normal(32, 32))
    assert "Warning" not in convert("--soc_version=Ascend310B1")


def test_a_model_saturates_if_the_chip_that_it_is_for_does():
    save("g (float16[2] x) => (float16[2] y) { a = Exp(x)  y = Mul(a, h) }", h=np.float16(0.5))
    for chip, expected in ("Ascend310P3", 32752), ("Ascend910B4", np.inf):
        convert(f"--soc_version={chip}")
        assert run(np.float16([12, 0]))[0].tolist() == [expected, 0.5]
