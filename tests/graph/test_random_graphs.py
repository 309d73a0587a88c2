"""Random graphs against ONNX Runtime, which runs their nodes one by one."""

import re
from pathlib import Path

import in_process
import numpy as np
import onnx
import pytest
from onnx_models import FP32, reference, run
from random_graphs import RandomGraph
from random_networks import RandomNetwork, convolve

PASSES = {
    f"{name}FusionPass"
    for name in (
        *("Gelu", "Swish", "LayerNorm", "GatedLayerNorm", "Attention", "ConvBatchnorm"),
        *("ConvScaleBias", "ConvAdd", "ConvActivation", "MatMulBiasAdd", "MatMulActivation"),
    )
}
SEEDS_IN_A_TEST = 500
CHAIN_PASSES = ("ExpandedDepthwiseFusionPass", "DepthwiseProjectionFusionPass")


def compare(graph):
    """The passes that were applied."""
    onnx.save(graph.model(), "model.onnx")
    expected = reference(*graph.inputs.values(), optimised=False)
    flags = "--model=model.onnx", "--output=model", "--log=info", graph.shape_flag(), FP32
    status, said = in_process.atc(*flags)
    assert status == 0, said
    for ours, theirs in zip(run(*graph.inputs.values()), expected, strict=True):
        scale = np.abs(theirs[np.abs(theirs) < 1e30]).max(initial=1)
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=2e-4 * scale, strict=True)
    return set(re.findall(r"\w+Pass", said))


def compare_all(kind, seeds):
    applied = set()
    for seed in seeds:
        try:
            applied |= compare(kind(seed))
        except Exception as error:
            nodes = map(onnx.helper.printable_node, kind(seed).nodes)
            error.add_note("\n".join([f"seed {seed}:", *nodes]))
            raise
    return applied


@pytest.mark.parametrize(
    "block", [*range(6), *(pytest.param(n, marks=pytest.mark.slow) for n in range(6, 16))]
)
def test_random_graphs(block):
    seeds = range(block * SEEDS_IN_A_TEST, (block + 1) * SEEDS_IN_A_TEST)
    assert compare_all(RandomGraph, seeds) >= PASSES


@pytest.mark.parametrize(
    "block", [0, 1, *(pytest.param(n, marks=pytest.mark.slow) for n in (2, 3))]
)
def test_random_networks(block):
    applied = compare_all(RandomNetwork, range(block * 150, (block + 1) * 150))
    assert applied >= {"ChannelsLastPass", "ConcatInPlacePass", *CHAIN_PASSES}


class LargeInvertedResidual(RandomNetwork):
    def build(self):
        x = convolve(self, self.input([1, 16, 60, 60]), 16, 1)
        y = convolve(self, self.node("Relu", convolve(self, x, 200)), 200, 3, 1, 200)
        return convolve(self, y, 16)

    def chance(self, probability):
        return probability > 0.5


def test_a_chain_in_float16_gives_the_bits_and_overflows_of_its_parts():
    """The expanded tensor is never stored, but must be rounded as if it were."""
    graph = LargeInvertedResidual(1)
    onnx.save(graph.model(), "model.onnx")
    image = next(iter(graph.inputs.values()))
    image[0, :, 5, 5] = 6e4
    results = []
    for switch in ("on", "off"):
        Path("switches.cfg").write_text("\n".join(f"{name}:{switch}" for name in CHAIN_PASSES))
        flags = "--model=model.onnx", "--output=model", "--fusion_switch_file=switches.cfg"
        status, said = in_process.atc(*flags, "--log=info")
        assert status == 0, said
        assert all((f"{name} x" in said) == (switch == "on") for name in CHAIN_PASSES), said
        results.append(run(image)[0])
    np.testing.assert_array_equal(*results)
    assert 0 < np.mean(~np.isfinite(results[0])) < 0.01
