"""How kernels are found, traced and launched."""

import runpy
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch

import pypto
from tests.models.agreement import ROOT
from tests.runtime.programs import run

from .kernels import randn

EXAMPLE = ROOT / "examples" / "pypto_layer_norm.py"


def scaling(length, factor):
    @pypto.frontend.jit(runtime_options={"run_mode": 0}, debug_options={"runtime_debug_mode": 0})
    def kernel(
        x: "pypto.Tensor((length,), pypto.DT_FP32)", out: pypto.Tensor((length,), pypto.DT_FP32)
    ):
        pypto.set_vec_tile_shapes(8192)
        out.move(x * getattr(factor, "value", factor))

    return kernel


def test_a_factory_traces_once_for_each_set_of_constants():
    assert scaling(8, 2.0).program is scaling(8, 2.0).program
    assert scaling(8, 2.0).program is not scaling(9, 2.0).program
    assert scaling(8, 0.0).program is not scaling(8, -0.0).program


def test_a_factory_sees_an_object_that_has_changed():
    x, settings = torch.ones(8, device="npu"), SimpleNamespace()
    for settings.value in (2.0, 3.0):
        scaling(8, settings)(x, out=x)
    assert x.tolist() == [6.0] * 8


def test_a_kernel_is_queued_on_the_current_stream_and_can_be_captured():
    x, graph, kernel = torch.ones(8, device="npu"), torch.npu.NPUGraph(), scaling(8, 2.0)
    with torch.npu.graph(graph):
        kernel(x, x)
    assert x.tolist() == [1.0] * 8
    for _ in range(3):
        graph.replay()
    assert x.tolist() == [8.0] * 8


def test_autograd_learns_of_a_write():
    weight, x = torch.ones(8, device="npu", requires_grad=True), randn(8).to("npu")
    loss = (weight * x).sum()
    scaling(8, 2.0)(x, x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize("place", ["same", "later", "nowhere"])
def test_a_real_package_is_preferred(place, tmp_path):
    for folder in ("same", "later/pypto", f"{place}/pypto"):
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
    shutil.copy(ROOT / "python" / "pypto.py", tmp_path / "same")
    (tmp_path / "later" / "uncanny").symlink_to(ROOT / "python" / "uncanny")
    (tmp_path / place / "pypto" / "__init__.py").write_text("from pypto import part")
    (tmp_path / place / "pypto" / "part.py").touch()
    code = "import sys; sys.path += ['same', 'later']; import pypto; print(pypto.__name__)"
    printed = subprocess.check_output([sys.executable, "-IS", "-c", code], cwd=tmp_path, text=True)
    assert printed.strip() == ("uncanny.pypto" if place == "nowhere" else "pypto")


def test_a_layer_norm_with_gain_and_bias_is_one_node_of_the_engine():
    code = "from tests.pypto_client.test_values import *; check_layer_norm(11, 'moments')"
    result = run(
        [sys.executable, "-c", f"import sys; sys.path.append({str(ROOT)!r}); {code}"],
        UNCANNY_LOG="info",
    )
    assert "has 1 nodes after 1 fusions" in result.stderr


def test_the_example(capsys):
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    assert float(capsys.readouterr().out.split()[-1]) < 1e-5
