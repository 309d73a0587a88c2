"""Random graphs against ONNX Runtime, which runs their nodes one by one."""

import re

import in_process
import numpy as np
import onnx
import pytest
from onnx_models import FP32, reference, run
from random_graphs import RandomGraph

PASSES = {
    f"{name}FusionPass"
    for name in (
        *("Gelu", "Swish", "LayerNorm", "GatedLayerNorm", "Attention", "ConvBatchnorm"),
        *("ConvScaleBias", "ConvAdd", "ConvActivation", "MatMulBiasAdd", "MatMulActivation"),
    )
}
SEEDS_IN_A_TEST = 500


def compare(seed):
    """The passes that were applied."""
    graph = RandomGraph(seed)
    onnx.save(graph.model(), "model.onnx")
    expected = reference(*graph.inputs.values(), optimised=False)
    flags = "--model=model.onnx", "--output=model", "--log=info", graph.shape_flag(), FP32
    status, said = in_process.atc(*flags)
    assert status == 0, said
    for ours, theirs in zip(run(*graph.inputs.values()), expected, strict=True):
        scale = np.abs(theirs[np.abs(theirs) < 1e30]).max(initial=1)
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=2e-4 * scale, strict=True)
    return set(re.findall(r"\w+FusionPass", said))


@pytest.mark.parametrize(
    "block", [*range(6), *(pytest.param(n, marks=pytest.mark.slow) for n in range(6, 16))]
)
def test_random_graphs(block):
    applied = set()
    for seed in range(block * SEEDS_IN_A_TEST, (block + 1) * SEEDS_IN_A_TEST):
        try:
            applied |= compare(seed)
        except Exception as error:
            error.add_note(f"seed {seed}:\n{onnx.printer.to_text(RandomGraph(seed).model())}")
            raise
    assert applied == PASSES
