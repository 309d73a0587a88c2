"""The ONNX reader's operators against ONNX's own definitions, attribute by attribute."""

import collections

import in_process
import numpy as np
import onnx
import onnx.reference
import pytest
from onnx import AttributeProto, helper
from onnx_models import FP32, normal, reference, run, save
from operator_cases import CASES, Drawn
from test_onnx_nodes import AGAINST_A_RULE, kind_of, listed_outcomes, node_cases

from uncanny.offline import Model
from uncanny.op_types import read_types
from uncanny.tree import Tree

OPERATORS = in_process.onnx_operators()
TYPES = {each.name: each for each in read_types(Tree.find())}
OLDEST_OPSET = 7

# These are for 8-bit floats, ask for no more precision than there always is, or repeat a shape.
WITHOUT_EFFECT = {"saturate", "round_mode", "stash_type", "kernel_shape"}


def atc():
    return in_process.atc("--model=model.onnx", "--output=model", FP32)


def save_node(node, inputs, outputs, opset):
    """The inputs and the outputs are arrays by name, for their types."""

    def ports(arrays):
        return [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in arrays.items()
        ]

    graph = helper.make_graph([node], "g", ports(inputs), ports(outputs))
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)
    onnx.save(model, "model.onnx")
    return model


def expected_of(case):
    if isinstance(case.expected, Drawn):
        return [np.empty(case.expected.shape, case.expected.dtype)]
    if isinstance(case.expected, list):
        return case.expected
    model = save_node(case.node(), case.given(), {}, case.opset)
    model.graph.output.extend(map(helper.make_empty_tensor_value_info, case.node().output))
    if case.expected == "onnx":
        return onnx.reference.ReferenceEvaluator(model).run(None, case.given())
    onnx.save(model, "model.onnx")
    return reference(*case.given().values())


def convert_case(case):
    expected = expected_of(case)
    save_node(case.node(), case.given(), dict(zip(case.node().output, expected)), case.opset)
    status, said = atc()
    assert status == 0, said
    return expected


def cases(*, drawn):
    chosen = [case for case in CASES if isinstance(case.expected, Drawn) == drawn]
    return pytest.mark.parametrize("case", chosen, ids=lambda case: case.operator)


@cases(drawn=False)
def test_values(case):
    expected = convert_case(case)
    for ours, theirs in zip(run(*case.given().values()), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, 1e-4, 1e-5, strict=True)


@cases(drawn=True)
def test_draws(case):
    """Each run draws anew. With a seed, a model that is loaded again repeats its runs."""
    convert_case(case)
    inputs, wanted = list(case.given().values()), case.expected
    with Model("model.om") as model:
        first, second = model.run(*inputs)[0], model.run(*inputs)[0]
    assert not np.array_equal(first, second)
    assert np.array_equal(first, run(*inputs)[0]) == ("seed" in case.attributes)
    assert (first.dtype, first.shape) == (wanted.dtype, wanted.shape)
    assert wanted.bounds[0] <= first.min() and first.max() <= wanted.bounds[1]
    # Over seven standard errors.
    margin = 0.05 * wanted.deviation
    assert (first.mean(), first.std()) == pytest.approx((wanted.mean, wanted.deviation), abs=margin)


def test_the_mask_of_dropout_is_what_it_kept():
    save(
        "g (float[7, 9] x) => (float[7, 9] y, bool[7, 9] kept) { y, kept = Dropout(x, , on) }",
        on=True,
    )
    assert atc()[0] == 0
    y, kept = run(normal(7, 9))
    assert 0 < kept.sum() < kept.size and np.array_equal(y, normal(7, 9) * kept * 2)


def schemas_of(operator):
    """Each version that some opset which the reader takes has."""
    versions = {
        schema.since_version: schema
        for schema in onnx.defs.get_all_schemas_with_history()
        if (schema.domain, schema.name) == ("", operator)
    }
    oldest = 9 if operator == "Scan" else OLDEST_OPSET
    first = max((version for version in versions if version <= oldest), default=0)
    return {max(version, oldest): s for version, s in versions.items() if version >= first}


ANY_VALUE = {
    AttributeProto.INT: 1,
    AttributeProto.FLOAT: 1.0,
    AttributeProto.STRING: "text",
    AttributeProto.INTS: [1],
    AttributeProto.FLOATS: [1.0],
    AttributeProto.STRINGS: ["text"],
    AttributeProto.TENSOR: onnx.numpy_helper.from_array(np.float32([1])),
    AttributeProto.GRAPH: helper.make_graph([], "empty", [], []),
}


def test_each_attribute_that_onnx_defines_is_taken_and_no_other():
    """The reader names the first attribute that it does not know, and the surplus one is last."""
    x = {"x": normal(2)}
    for operator in OPERATORS.keys() - {"Constant"}:
        assert schemas_of(operator), f"ONNX has no {operator}"
        for opset, schema in schemas_of(operator).items():
            defined = {name: ANY_VALUE[int(a.type)] for name, a in schema.attributes.items()}
            node = helper.make_node(operator, ["x"], ["y"], **defined)
            node.attribute.append(helper.make_attribute("surplus", 1))
            save_node(node, x, {"y": x["x"]}, opset)
            said = atc()[1]
            assert f'"{operator}": the operator has no attribute "surplus"' in said, (opset, said)


@pytest.mark.parametrize(
    ("node", "words"),
    [
        ("LeakyRelu<negative_slope = 0.5>(x)", 'no attribute "negative_slope"; it has alpha'),
        ('LeakyRelu<alpha = "half">(x)', "the attribute alpha must be a number"),
        ('MatMul<activation = "Relu">(x, x)', 'no attribute "activation"; it has none'),
        ("Relu<_updates = [0]>(x)", 'no attribute "_updates"'),
        ("Concat(x, x)", "the attribute axis is required"),
        ("MatMul(x, x, x)", "no input 2; it takes 2"),
        ("Gemm(x, x, x, x)", "no input 3; it takes 3"),
        ("Transpose(x, x)", "no input 1; it takes 1"),
        ("Gemm(x, batch)", "must have 2 dimensions"),
    ],
)
def test_refusals_are_in_onnx_s_words(node, words):
    save(f"g (float[2, 2] x, float[3, 2, 2] batch) => (float[2, 2] y) {{ y = {node} }}")
    assert words in atc()[1]


def nodes_in(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from nodes_in(attribute.g)


def compared_nodes():
    """Those whose values some test compares."""
    others = listed_outcomes()
    for case in node_cases():
        if kind_of(others.get(case.name, AGAINST_A_RULE)) == AGAINST_A_RULE:
            yield from nodes_in(case.model.graph)
    yield from (case.node() for case in CASES)


def test_each_operator_attribute_and_choice_is_tried():
    tried = collections.defaultdict(list)
    for node in compared_nodes():
        tried[node.op_type, ""].append(None)
        for attribute in node.attribute:
            tried[node.op_type, attribute.name].append(helper.get_attribute_value(attribute))
    # The reader sets this one itself, for a Resize of opset 10.
    tried["Resize", "nearest_mode"].append(b"ceil_if_shrinking")

    untried = [operator for operator in OPERATORS if not tried[operator, ""]]
    for operator in OPERATORS.keys() - {"Constant"}:
        own = TYPES[f"Onnx{operator}"].attributes if f"Onnx{operator}" in TYPES else ()
        unread = WITHOUT_EFFECT | {each.name for each in own if each.effect != "used"}
        defined = onnx.defs.get_schema(operator).attributes
        for name in defined.keys() - unread:
            default = defined[name].default_value
            usual = helper.get_attribute_value(default) if default.type else None
            if all(value == usual for value in tried[operator, name]):
                untried.append(f"{operator}.{name}")
        for each in own:
            untried += [
                f"{operator}.{each.name}={choice}"
                for choice in each.choices.split()[1:]
                if choice.encode() not in tried[operator, each.name]
            ]
            # The reader adds the last two itself.
            is_added = each.name == "to_last_axis" or each.name.endswith("_captures")
            if each.name not in defined and not is_added and not tried[operator, each.name]:
                untried.append(f"{operator}.{each.name}")
    assert not untried, "add cases to operator_cases.py"
