"""Small ONNX models, the tools that convert them, and ONNX Runtime as their reference."""

import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime

from uncanny.offline import Model
from uncanny.tree import Tree

FP32 = "--precision_mode_v2=origin"
SOC = "--soc_version=Ascend910B4"


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype("float32")


def save(text, opset=17, path="model.onnx", **weights):
    """Writes a graph that is given in ONNX's textual syntax."""
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["" : {opset}, "local" : 1]>\n{text}'
    )
    if "local." not in text:
        del model.opset_import[1]
    for name, values in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(values), name))
    onnx.save(model, path)
    return model


def save_network(batch="1", head="Flatten(pooled)"):
    """A residual block and a classifier."""
    return save(
        f"""net (float[{batch}, 3, 8, 8] x) => (float[{batch}, 5] y) {{
            stem = Conv<pads = [1, 1, 1, 1]>(x, w1)
            scaled = BatchNormalization(stem, gamma, beta, mean, variance)
            skip = Relu(scaled)
            inner = Conv<pads = [1, 1, 1, 1]>(skip, w2, beta)
            joined = Add(inner, skip)
            active = Relu(joined)
            pooled = GlobalAveragePool(active)
            flat = {head}
            y = Gemm<transB = 1>(flat, w3)
        }}""",
        w1=normal(16, 3, 3, 3) / 5,
        w2=normal(16, 16, 3, 3) / 12,
        w3=normal(5, 16),
        row=np.array([1, 16]),
        variance=normal(16) ** 2 + 0.5,
        **{name: normal(16, seed=i) for i, name in enumerate(("gamma", "beta", "mean"), 1)},
    )


def tool(name, *flags, **options):
    command = [Tree.find().root / "bin" / name, *flags]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


def atc(*flags, **options):
    return tool(
        "atc", "--model=model.onnx", "--framework=5", "--output=model", SOC, *flags, **options
    )


def convert(*flags):
    """What atc printed."""
    result = atc(*flags)
    assert result.returncode == 0, result.stdout
    assert result.stdout.endswith("ATC run success\n")
    return result.stdout


def refusal(*flags, **options):
    """What atc printed, having failed and left the model that was there alone."""
    Path("model.om").write_bytes(b"earlier")
    result = atc(*flags, **options)
    assert result.returncode == 255, result.stdout
    assert result.stdout.endswith("ATC run failed\n")
    assert Path("model.om").read_bytes() == b"earlier"
    assert not list(Path().glob(".uncanny*"))
    return result.stdout


def run(*arrays, path="model.om"):
    with Model(path) as model:
        return model.run(*arrays)


def reference(*arrays, path="model.onnx", optimised=True):
    options = onnxruntime.SessionOptions()
    if not optimised:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level, options.intra_op_num_threads = 3, 1
    session = onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
    return session.run(None, {port.name: a for port, a in zip(session.get_inputs(), arrays)})


def assert_close(found, expected, tolerance=1e-5):
    assert [(a.dtype, a.shape) for a in found] == [(a.dtype, a.shape) for a in expected]
    for ours, theirs in zip(found, expected):
        error = np.linalg.norm(ours.astype("float64") - theirs)
        assert error <= tolerance * np.linalg.norm(theirs.astype("float64"))


def assert_matches(*arrays, tolerance=1e-5):
    assert_close(run(*arrays), reference(*arrays), tolerance)
