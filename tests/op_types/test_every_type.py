"""Generated from the table: each type runs its cases through aclop and through a graph.

The types that only the ONNX reader makes are tested through it, in tests/graph.
"""

import json

import pytest
import torch

from .cases import Judged, load_cases
from .routes import ROUTES, TYPES, named_inputs

pytestmark = pytest.mark.usefixtures("without_chip_rules")

CASES = load_cases()
NAMES = [name for name in TYPES if not name.startswith("Onnx")]
# These need more than one call, and the test that is named has them.
TESTED_ELSEWHERE = {
    "DynamicGetNextV2": "cpp/abi/channel_test.cpp",
    "GetNext": "cpp/abi/channel_test.cpp",
    "InitData": "mindspore_client/test_first_steps.py::test_a_graph_trains_on_sunk_data",
    "NPUAllocFloatStatus": "ops/test_float_status.py",
    "NPUClearFloatDebugStatus": "ops/test_float_status.py",
    "NPUClearFloatStatus": "ops/test_float_status.py",
    "NPUClearFloatStatusV2": "ops/test_float_status.py",
    "NPUGetFloatDebugStatus": "ops/test_float_status.py",
    "NPUGetFloatStatus": "ops/test_float_status.py",
    "NPUGetFloatStatusV2": "ops/test_float_status.py",
    "OutfeedEnqueueOpV2": "mindspore_client/test_first_steps.py::test_a_graph_prints",
} | {name: "distributed/test_compiled_graphs.py" for name in NAMES if name.startswith("Hcom")}

# Attributes that take only their default, and say what to do instead.
REFUSED_WITH_ADVICE = {
    ("NpuFusionAttentionGradV3", "keep_prob"): "attn_implementation",
    ("NpuFusionAttentionV3", "keep_prob"): "attn_implementation",
}

OTHER_VALUES = {
    "bool": [True, False],
    "int": [3, 4],
    "type": [1, 0],
    "float": [0.375, 0.25],
    "string": ["other"],
    "list of ints": [[3, 5]],
    "list of floats": [[0.375]],
    "list of strings": [["other"]],
    "list of lists of ints": [[[3]]],
}
TOLERANCES = {torch.float16: 4e-3, torch.bfloat16: 3e-2, torch.float64: 1e-7}


def cases_of(name):
    return CASES.get(name, []) + CASES.get(TYPES[name].original, [])


def differs_from_default(attribute, value):
    if attribute.default is None:
        return True
    default = json.loads(attribute.default.replace("inf", "Infinity", attribute.kind == "float"))
    return (list(value) if isinstance(value, tuple) else value) != pytest.approx(default)


def other_value(attribute):
    return next(v for v in OTHER_VALUES[attribute.kind] if differs_from_default(attribute, v))


def run(route, name, case, **more_attributes):
    likes = [each.like if isinstance(each, Judged) else each for each in case.expected]
    return ROUTES[route](name, case.inputs, likes, more_attributes | case.attributes)


def compare(actual, expected, tolerance, where):
    if isinstance(expected, Judged):
        assert (actual.dtype, actual.shape) == (expected.like.dtype, expected.like.shape), where
        assert expected.holds(actual), f"{where} is {actual}"
    elif expected is not None:
        is_exact = not (expected.is_floating_point() or expected.is_complex())
        bound = 0 if is_exact else tolerance or TOLERANCES.get(expected.dtype, 2e-5)
        torch.testing.assert_close(
            actual, expected, rtol=bound, atol=bound, equal_nan=True, msg=lambda m: f"{where}: {m}"
        )


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("name", [name for name in NAMES if name not in TESTED_ELSEWHERE])
def test_values(name, route):
    assert cases_of(name), f"tests/op_types/cases has no case of {name}"
    ignored = {a.name: other_value(a) for a in TYPES[name].attributes if a.effect == "ignored"}
    for number, case in enumerate(cases_of(name)):
        outputs, afterwards = run(route, name, case, **(ignored if number == 0 else {}))
        for position, pair in enumerate(zip(outputs, case.expected, strict=True)):
            compare(*pair, case.tolerance, f"output {position} of case {number}")
        before = dict(named_inputs(name, case.inputs))
        for key, value in afterwards.items():
            expected = case.updated.get(key, before[key])
            compare(value, expected, case.tolerance, f"{key} after case {number}")


@pytest.mark.parametrize("name", [name for name in NAMES if name not in TESTED_ELSEWHERE])
def test_each_parameter_is_tried(name):
    """A case sets it to something other than its default, or it is refused by name."""
    cases = cases_of(name)
    untried = []
    for attribute in TYPES[name].attributes:
        values = [c.attributes[attribute.name] for c in cases if attribute.name in c.attributes]
        if attribute.effect == "fixed":
            changed = cases[0].attributes | {attribute.name: other_value(attribute)}
            with pytest.raises(RuntimeError, match=f"the attribute {attribute.name} is "):
                ROUTES["aclop"](name, cases[0].inputs, [], changed)
        elif advice := REFUSED_WITH_ADVICE.get((name, attribute.name)):
            changed = cases[0].attributes | {attribute.name: other_value(attribute)}
            with pytest.raises(RuntimeError, match=advice):
                ROUTES["aclop"](name, cases[0].inputs, [], changed)
        elif attribute.effect == "used":
            if not any(differs_from_default(attribute, value) for value in values):
                untried.append(attribute.name)
            untried += [
                f"{attribute.name}={choice}"
                for choice in attribute.choices.split()[1:]
                if choice not in values
            ]
    for position, parameter in enumerate(TYPES[name].inputs):
        given = [c for c in cases if position < len(c.inputs) and c.inputs[position] is not None]
        if parameter.effect == "used" and not given:
            untried.append(parameter.name)
    assert not untried, f"no case of {name} tries {untried}"


def test_no_case_is_of_an_unknown_type():
    assert (CASES.keys() | TESTED_ELSEWHERE.keys()) - TYPES.keys() == set()


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    ("inputs", "attributes", "message"),
    [
        (1, {"diagonals": 1}, 'no attribute "diagonals"; it has diagonal'),
        (1, {"diagonal": "1"}, "the attribute diagonal must be an integer, but is text"),
        (2, {}, "no input 1; it takes x"),
        (0, {}, r"input 0 \(x\) is required"),
    ],
)
def test_what_is_not_declared_is_refused_by_name(route, inputs, attributes, message):
    x = torch.ones(2, 2)
    with pytest.raises(RuntimeError, match=message):
        ROUTES[route]("Tril", [x] * inputs, [x], attributes)
