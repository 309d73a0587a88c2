"""The files that users keep: .om files of each format, and aoe's bank. Never make them again."""

import json
import os
from pathlib import Path

import numpy as np
import onnx
import pytest
import stored_model
from onnx_models import FP32, assert_close, convert, normal, reference, run, save_network, tool

DATA = Path(__file__).resolve().with_name("data")


def convert_stored_model():
    onnx.save(stored_model.model(), "model.onnx")
    Path("aipp.cfg").write_text(stored_model.AIPP)
    return convert(FP32, "--insert_op_conf=aipp.cfg")


def ops_of(path):
    assert tool("atc", "--mode=1", f"--om={path}", "--json=model.json").returncode == 0
    return json.loads(Path("model.json").read_text())["graph"][0]["op"]


def check_every_output(path):
    found = run(*stored_model.inputs(), path=path)
    for ours, (line, expected) in zip(found, stored_model.expected().items(), strict=True):
        np.testing.assert_allclose(ours, expected, 1e-4, 1e-5, err_msg=line, strict=True)


def test_a_network_with_gears_in_format_1():
    save_network()
    x = normal(2, 3, 8, 8)
    expected = np.concatenate([reference(row[None])[0] for row in x])
    assert_close(run(x, path=DATA / "format-1.om"), [expected], 3e-3)


@pytest.mark.parametrize(("name", "version"), [("format-1-every-type.om", 1), ("format-2.om", 2)])
def test_every_type(name, version):
    """The first also has attributes that format 1 passed over, such as a scale for Elu."""
    assert (DATA / name).read_bytes()[128] == version
    check_every_output(DATA / name)
    hints = [op.get("attr", {}).get("_algorithm") for op in ops_of(DATA / name)]
    assert hints.count("winograd2") == 1


def test_the_stored_model_converts_to_the_same_values():
    convert_stored_model()
    check_every_output("model.om")


def test_every_type_in_float16():
    onnx.save(stored_model.model(), "model.onnx")
    convert()
    given = {name: x.astype("float16").astype(x.dtype) for name, x in stored_model.INPUTS.items()}
    found = run(*given.values())
    for ours, (line, expected) in zip(found, stored_model.expected(given).items(), strict=True):
        assert (ours.dtype, ours.shape) == (expected.dtype, expected.shape), line
        # Rounding may change the step to which a value is quantised.
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(ours, expected, 3e-2, 3e-2, err_msg=line)


def test_a_bank_of_the_first_release_still_applies(monkeypatch):
    monkeypatch.setenv("UNCANNY_THREADS", "1")
    bank = Path(os.environ["TUNE_BANK_PATH"])
    bank.mkdir()
    (bank / "aoe-bank-1.tsv").write_text(
        "Conv2D DT_FLOAT[1, 4, 4, 4] * DT_FLOAT[4, 4, 3, 3] -> DT_FLOAT[1, 4, 4, 4], as typed,"
        " 1 threads\twinograd2\n"
        "graph 0ec7898408594bcd, as typed, 1 threads\tGeluFusionPass,\n"
    )
    said = convert_stored_model()
    assert "Took 2 choices" in said and "GeluFusionPass" not in said
