"""onnxruntime-cann, which falls back to the CPU without a word. The trace shows what we ran."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from tests.client_environment import ClientEnvironment
from tests.models.agreement import relative_error

from .test_models import make

ONNXRUNTIME = ClientEnvironment("onnxruntime")
FP32 = "precision_mode=must_keep_origin_dtype"


@torch.no_grad()
def run(folder, model, data, *options):
    """The error against PyTorch, and the trace."""
    torch.onnx.export(
        model.eval(),
        (data,),
        folder / "model.onnx",
        input_names=["x"],
        opset_version=14,
        dynamo=False,
    )
    np.savez(folder / "inputs.npz", x=data.numpy())
    script = Path(__file__).with_name("run_onnxruntime.py")
    arguments = ["model.onnx", "inputs.npz", "outputs.npz", *options]
    ended = ONNXRUNTIME.run("python", script, *arguments, cwd=folder, UNCANNY_LOG="trace")
    actual = torch.from_numpy(np.load(folder / "outputs.npz")["arr_0"])
    return relative_error(actual, model(data)), ended.stderr


@pytest.mark.parametrize(
    ("name", "options", "tolerance"),
    [
        ("resnet18", [FP32], 1e-4),
        pytest.param("bert", [FP32], 1e-4, marks=pytest.mark.slow),
        pytest.param("resnet18", [], 1e-2, marks=pytest.mark.slow),
    ],
)
def test_a_model_runs_as_an_om_file(tmp_path, name, options, tolerance):
    model, batch_of = make(name)
    error, trace = run(tmp_path, model, batch_of(2), *options)
    assert error <= tolerance
    assert "aclmdlExecuteAsync(" in trace
    # The weights are in the models that the provider built, so their work was not left to the CPU.
    layers = [each for each in model.modules() if isinstance(each, nn.Conv2d | nn.Linear)]
    weights = sum(each.weight.numel() for each in layers)
    assert sum(path.stat().st_size for path in tmp_path.glob("*.om")) > weights * (
        4 if options else 2
    )


class Mixture(nn.Module):
    """Most of what the provider has single operators for."""

    def __init__(self):
        super().__init__()
        self.grouped = nn.Conv2d(4, 8, 3, padding=(1, 2), groups=2)
        self.norm = nn.BatchNorm2d(8)
        self.norm.running_var.uniform_(1, 2)
        self.linear = nn.Linear(8, 6).half()
        self.matrix = nn.Parameter(torch.randn(8, 6))

    def forward(self, x):
        x = nn.functional.avg_pool2d(self.norm(self.grouped(x).relu()), 2)
        x = nn.functional.adaptive_avg_pool2d(x, 1).flatten(1)
        y = self.linear(x.half()).float() - x @ self.matrix
        z = (y.abs() + 1).log().sqrt() * y.sin() / (y.cos() + 2).reciprocal() + (-y).erf().exp()
        return z.t().reshape(3, -1)


def test_single_operators(tmp_path):
    error, trace = run(tmp_path, Mixture(), torch.randn(2, 4, 8, 8), "enable_cann_graph=False")
    assert error <= 1e-2
    types = set(re.findall(r'aclopCompileAndExecute\(opType="(\w+)"', trace))
    assert {"Conv2D", "BatchNorm", "AvgPoolV2", "BatchMatMul", "GEMM", "Log", "Cast"} <= types
