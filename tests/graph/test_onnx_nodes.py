"""ONNX's own node tests, through atc and acl. None may give a wrong value.

node_outcomes.txt lists those that do not pass, and those that pass only once a chip rule is lifted.
Run this file as a script to write it again.
"""

import contextlib
import functools
import os
import re
import tempfile
import warnings
from pathlib import Path

import in_process
import numpy as np
import onnx
from onnx.backend.test.loader import load_model_tests
from onnx_models import FP32, reference

from uncanny.errors import UncannyError
from uncanny.offline import Model

OUTCOMES = Path(__file__).resolve().with_name("node_outcomes.txt")
AGAINST_A_RULE = "passes if chip rules only warn"
NUMERIC_TYPES = set(range(1, 17)) - {onnx.TensorProto.STRING}


def listed_outcomes():
    return dict(line.split(" ", 1) for line in OUTCOMES.read_text().splitlines()[1:])


@functools.cache
def node_cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return [case for case in load_model_tests(kind="node") if is_in_scope(case)]


def is_in_scope(case):
    graph = case.model.graph
    types = {port.type.tensor_type.elem_type for port in (*graph.input, *graph.output)}
    return types <= NUMERIC_TYPES and not any("training" in node.domain for node in graph.node)


def arrays(values):
    return [
        onnx.numpy_helper.to_array(each) if isinstance(each, onnx.TensorProto) else np.asarray(each)
        for each in values
    ]


def agrees(found, expected, case):
    if (found.dtype, found.shape) != (expected.dtype, expected.shape):
        return False
    if expected.dtype.kind in "iub":
        return np.array_equal(found, expected)
    found, wanted = found.astype("complex128"), expected.astype("complex128")
    # The expected values are themselves rounded at each step, so allow for a few roundings at the
    # scale of the whole result.
    rounding = {"float16": 2**-10, "bfloat16": 2**-7}.get(expected.dtype.name, 2**-22)
    scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
    return np.allclose(found, wanted, case.rtol, case.atol + 2 * rounding * scale, equal_nan=True)


def all_agree(found, expected, case):
    return len(found) == len(expected) and all(agrees(*pair, case) for pair in zip(found, expected))


def draws_at_random(case):
    """The expected values are then those of NumPy's generator, which ONNX does not prescribe."""
    return case.name.startswith(("test_bernoulli", "test_training_dropout"))


def outcome(case):
    result = outcome_under_current_rules(case)
    if "UNCANNY_RULES=warn" not in result:
        return result
    with in_process.rules_only_warn():
        lifted = outcome_under_current_rules(case)
    reason = re.search(r"of type (.*?)(, should be|\. )", result)[1]
    return f"{AGAINST_A_RULE}: {reason}" if lifted == "passes" else lifted


def outcome_under_current_rules(case):
    inputs, expected = map(arrays, case.data_sets[0])
    onnx.save(case.model, "case.onnx")
    ports = zip(case.model.graph.input, inputs)
    shapes = ";".join(f"{port.name}:{','.join(map(str, array.shape))}" for port, array in ports)
    status, said = in_process.atc(
        "--model=case.onnx", "--output=case", f"--input_shape={shapes}", FP32
    )
    if status != 0:
        reason = " ".join(
            said[re.search(r"E1\d+: ", said).start() :].removesuffix("ATC run failed\n").split()
        )
        return "refused: " + re.sub(
            r"cannot import .*? model: |the model cannot take .*?: ", "", reason
        )
    try:
        with Model("case.om") as model:
            found = model.run(*inputs)
    except UncannyError as error:
        return f"refused: {error}"
    if all_agree(found, expected, case):
        return "passes"
    if draws_at_random(case):
        assert [(a.dtype, a.shape) for a in found] == [(a.dtype, a.shape) for a in expected]
        return "random: other draws, of the right type and shape"
    with contextlib.suppress(Exception):  # ONNX Runtime lacks the newest opsets.
        if all_agree(found, reference(*inputs, path="case.onnx"), case):
            return "differs: ONNX Runtime gives what we give"
    return "wrong"


def all_outcomes():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return {case.name: outcome(case) for case in node_cases()}


def kind_of(result):
    return result.split(":")[0]


def test_node_cases():
    outcomes = all_outcomes()
    listed = listed_outcomes()
    assert [name for name, result in outcomes.items() if result == "wrong"] == []
    # By kind, so that a refusal in the list cannot turn into a value that differs.
    others = {name: kind_of(result) for name, result in outcomes.items() if result != "passes"}
    assert others == {name: kind_of(result) for name, result in listed.items()}
    assert sum(kind != AGAINST_A_RULE for kind in others.values()) <= 0.02 * len(outcomes)


def write_outcomes(outcomes):
    others = sorted(f"{name} {result}\n" for name, result in outcomes.items() if result != "passes")
    passing = len(outcomes) - len(others)
    lifted = sum(kind_of(result) == AGAINST_A_RULE for result in outcomes.values())
    title = (
        f"# onnx {onnx.__version__}: {passing} of {len(outcomes)} pass, and {lifted} more if chip"
        " rules only warn. All but the first:\n"
    )
    OUTCOMES.write_text(title + "".join(others))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["TUNE_BANK_PATH"] = folder
        write_outcomes(all_outcomes())
