"""ONNX operators on the inputs that ONNX's own node tests leave out."""

import in_process
import numpy as np
import pytest
from onnx_models import FP32, normal, run, save


def ours(*arrays):
    status, said = in_process.atc("--model=model.onnx", "--output=model", FP32)
    assert status == 0, said
    return run(*arrays)


@pytest.mark.parametrize("mode", ["constant", "reflect", "edge", "wrap"])
@pytest.mark.parametrize("pads", [[0, 3, 0, 3], [1, 0, 2, 1], [7, 9, 0, 5]])
def test_pad(mode, pads):
    save(
        f'g (float[3, 4] x) => (float[a, b] y) {{ y = Pad<mode = "{mode}">(x, pads) }}',
        opset=19,
        pads=pads,
    )
    x = normal(3, 4)
    np.testing.assert_array_equal(ours(x)[0], np.pad(x, list(zip(pads[:2], pads[2:])), mode))
