"""Published text-to-speech models, unmodified, against ONNX Runtime."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx_models import FP32, assert_close, convert, normal, reference, run

pytestmark = pytest.mark.slow


def download(repository, name):
    from huggingface_hub import hf_hub_download

    try:
        Path("model.onnx").symlink_to(hf_hub_download(repository, name))
    except Exception as error:
        pytest.skip(f"the model hub does not give {repository}: {type(error).__name__}")


def test_piper():
    download("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
    shapes = "--input_shape=input:1,-1;input_lengths:1;scales:3"

    def inputs(phonemes, noise):
        return np.array([phonemes]), np.array([len(phonemes)]), np.float32([noise, 1, noise])

    hello = [1, 0, 20, 0, 59, 0, 24, 0, 120, 0, 27, 0, 100, 0, 2]
    convert(FP32, shapes)
    for phonemes in (hello, hello[:-1] + hello[2:]):
        assert_close(run(*inputs(phonemes, 0)), reference(*inputs(phonemes, 0)), 1e-3)
    quiet, noisy = run(*inputs(hello, 0))[0], run(*inputs(hello, 0.667))[0]
    assert not np.array_equal(quiet, noisy) and 0.3 < noisy.std() / quiet.std() < 3
    convert(shapes)
    assert 0.5 < run(*inputs(hello, 0))[0].std() / quiet.std() < 2


def test_kokoro():
    download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx")
    shapes = "--input_shape=input_ids:1,-1;style:1,256;speed:1"
    inputs = np.array([[0, 50, 83, 54, 156, 57, 135, 0]]), normal(1, 256) / 10, np.float32([1])
    convert(shapes)
    assert run(*inputs)[0].size > 10_000
    convert(FP32, shapes)
    waveform = run(*inputs)[0]
    assert np.isfinite(waveform).all() and waveform.shape == reference(*inputs)[0].shape

    # The vocoder reads the phases of frequencies that hold only rounding noise, so even ONNX
    # Runtime's optimisations change its waveform by half. A copy reads magnitudes in their place.
    model = onnx.load("model.onnx")
    (both,) = (node for node in model.graph.node if node.name.endswith("generator/Concat_3"))
    both.input[1] = both.input[0]
    Path("model.onnx").unlink()
    onnx.save(model, "model.onnx")
    convert(FP32, shapes)
    # Its oscillators reach angles of thousands of radians, which magnify rounding.
    assert_close(run(*inputs), reference(*inputs), 5e-2)
