"""The cann_bench package, against float64 compositions and the libraries that define each step."""

import re
from pathlib import Path

import pytest
import torch
from against_cpu import FLOATS, TOLERANCE, check, quick, sample, shapes
from hypothesis import assume, example, given
from hypothesis import strategies as st
from torch.nn import functional

import cann_bench

floats = st.sampled_from(FLOATS)


def numbers(count, low, high):
    return st.lists(st.integers(low, high), min_size=count, max_size=count)


def close(actual, expected, tolerance=2e-5):
    torch.testing.assert_close(actual.cpu(), expected, rtol=tolerance, atol=tolerance)


def convolution(activation):
    def reference(x, weight, bias, strides, pads, dilations):
        padded = functional.pad(x, [*pads[2:], *pads[:2]])
        return activation(functional.conv2d(padded, weight, bias, strides, 0, dilations))

    return reference


@quick
@given(
    st.sampled_from(["sigmoid", "tanh"]),
    *(numbers(2, 1, 20), numbers(2, 7, 19), numbers(2, 1, 3)),
    *(numbers(2, 1, 3), numbers(4, 0, 3), numbers(2, 1, 3), floats),
)
@example("tanh", [20, 18], [19, 16], [3, 3], [1, 1], [0, 1, 2, 0], [1, 1], torch.float32)
def test_convolutions(name, channels, sides, kernel, strides, pads, dilations, dtype):
    x, bias = sample(2, channels[0], *sides, dtype=dtype), sample(channels[1], dtype=dtype)
    weight = sample(channels[1], channels[0], *kernel, dtype=dtype, seed=1) / 8
    fused, reference = getattr(cann_bench, f"fused_conv_{name}"), convolution(getattr(torch, name))
    arguments = (x, weight, bias, strides, pads, dilations)
    check(fused, *arguments, reference=reference, grad=True, tolerance=4 * TOLERANCE[dtype])


def gated_norm(x, attn_out, gate, scale, shift):
    residual = x + gate[:, None] * attn_out
    centred = residual - residual.mean(-1, keepdim=True)
    normal = centred / (centred.square().mean(-1, keepdim=True) + 1e-6).sqrt()
    return residual, normal * (1 + scale[:, None]) + shift[:, None]


@quick
@given(st.integers(0, 3), st.integers(0, 70), st.integers(3, 300), floats)
def test_gated_layer_norm(batch, tokens, width, dtype):
    data = sample(2, batch, tokens, width, dtype=dtype)
    modulation = sample(3, batch, width, dtype=dtype, seed=1)
    fused = cann_bench.fused_mul_add_layernorm_mul_add
    check(fused, *data, *modulation, reference=gated_norm, grad=True)


def timm_embedding(x, weight, bias, pos_embed, norm_weight, norm_bias):
    from timm.layers import PatchEmbed

    features, channels, *patch = weight.shape
    norm = None if norm_weight is None else torch.nn.LayerNorm
    layer = PatchEmbed(x.shape[2:], patch, channels, features, norm)
    named = {"proj.weight": weight, "proj.bias": bias}
    named |= {"norm.weight": norm_weight, "norm.bias": norm_bias} if norm else {}
    tokens = torch.func.functional_call(layer, named, x)
    return tokens if pos_embed is None else tokens + pos_embed


@quick
@given(
    numbers(2, 1, 3),
    numbers(2, 17, 40),
    numbers(2, 1, 17),
    st.integers(8, 70),
    numbers(2, 0, 1),
    floats,
)
@example([2, 3], [48, 48], [16, 16], 200, [1, 1], torch.float32)
def test_patch_embedding(leading, sides, patch, features, options, dtype):
    x = sample(*leading, *sides, dtype=dtype)
    weight = sample(features, leading[1], *patch, dtype=dtype, seed=1) / max(patch)
    bias, *norm = sample(3, features, dtype=dtype, seed=2)
    count = (sides[0] // patch[0]) * (sides[1] // patch[1])
    positions = sample(1, count, features, dtype=dtype, seed=3) if options[0] else None
    arguments = (x, weight, bias, positions, *(norm if options[1] else [None, None]))
    tolerance = max(TOLERANCE[dtype], 2e-4)
    check(
        cann_bench.patch_embedding,
        *arguments,
        reference=timm_embedding,
        grad=True,
        tolerance=tolerance,
    )


@quick
@given(
    *(st.integers(1, 130), st.integers(1, 40), st.integers(0, 9), shapes(0, 1, 1, 3)),
    *(
        st.sampled_from([None, "reflect", "constant", "replicate", "circular"]),
        numbers(2, 0, 1),
        floats,
    ),
)
@example(400, 160, 0, (2,), "reflect", [0, 1], torch.float32)
@example(512, 3, 100, (), "reflect", [1, 0], torch.float32)
@example(2 * 3 * 7 * 11, 9, 0, (), None, [1, 1], torch.float32)
def test_stft(length, hop, shorter, batch, pad_mode, flags, dtype):
    assume(shorter < length)
    signal = sample(*batch, length + 600, dtype=dtype)
    options = {"win_length": length - shorter, "window": sample(length - shorter, seed=1).abs()}
    options |= {"center": pad_mode is not None, "pad_mode": pad_mode or "reflect"}
    options |= {"normalized": bool(flags[0]), "onesided": bool(flags[1]), "return_complex": True}

    def parts(function):
        return lambda *args, **kwargs: torch.view_as_real(function(*args, **kwargs))

    exact = dtype == torch.float32
    fused, reference = parts(cann_bench.stft), parts(torch.stft)
    check(fused, signal, length, hop, reference=reference, tolerance=5e-5, **options)
    check(fused, signal, length, hop, reference=reference, grad=exact, tolerance=5e-3, **options)


@pytest.mark.parametrize("dtype", FLOATS)
def test_log_mel_matches_whisper(dtype):
    from transformers import WhisperFeatureExtractor

    extractor = WhisperFeatureExtractor(chunk_length=2)
    time = torch.arange(32000) / 16000
    chirp = torch.sin(3000 * time**2) * (time < 1.5)  # The silence meets the floor.
    sound = torch.stack([chirp, sample(32000) / 1000]).to(dtype)
    expected = extractor(list(sound.float().numpy()), sampling_rate=16000, return_tensors="pt")
    filters = torch.from_numpy(extractor.mel_filters).float().npu()
    window = torch.hann_window(400).npu()
    features = cann_bench.stft(sound.npu(), 400, 160, window=window, mel_filters=filters)
    close(features, expected.input_features.to(dtype), max(TOLERANCE[dtype], 2e-4))


def test_log_mel_has_a_gradient():
    def reference(signal, filters):
        power = torch.stft(signal, 16, window=signal.new_ones(16), return_complex=True).abs() ** 2
        return ((filters.T @ power[..., :-1]).log10() + 4) / 4

    def fused(signal, filters):
        return cann_bench.stft(signal, 16, mel_filters=filters)

    check(fused, sample(2, 90), sample(9, 4).abs(), reference=reference, grad=True)


def projection(points, matrices, image_size):
    homogeneous = functional.pad(points, (0, 1), value=1)
    x, y, z, _ = torch.einsum("bcij,b...j->ibc...", matrices, homogeneous)
    shares = torch.stack([x / image_size[1], y / image_size[0]], -1) / z.clamp(min=1e-5)[..., None]
    return shares, (z > 1e-5) & ((shares > 0) & (shares < 1)).all(-1)


@quick
@given(numbers(2, 1, 3), shapes(1, 2, 0, 40), numbers(2, 1, 9), floats)
def test_camera_projection(leading, places, image_size, dtype):
    # Eighths make every depth exact, so that a point is on the same side in all types.
    points = (sample(leading[0], *places, 3) * 8).round().to(dtype) / 8
    matrices = (sample(*leading, 4, 4, seed=1) * 8).round() / 8
    check(cann_bench.camera_projection, points, matrices, image_size, reference=projection)
    matrices[..., 2, 3] += 30
    check(
        cann_bench.camera_projection, points, matrices, image_size, reference=projection, grad=True
    )


def lift_and_splat(depth, features, points, *bounds):
    lows, highs, steps = torch.tensor(bounds).T
    counts = ((highs - lows) / steps).long()
    cells = ((points.detach() - lows) / steps).long()
    inside = ((cells >= 0) & (cells < counts)).all(-1)
    lifted = torch.einsum("bndhw,bnchw->bndhwc", depth, features)[inside]
    where = (inside.nonzero()[:, 0], *cells[inside].T)
    grid = depth.new_zeros(len(depth), *counts, features.shape[2]).index_put(where, lifted, True)
    return grid.permute(0, 3, 4, 1, 2).flatten(1, 2)


@quick
@given(
    numbers(5, 1, 4), st.integers(1, 40), st.sampled_from([0.125, 1.0]), st.integers(1, 3), floats
)
def test_bev_transform(shape, channels, step, layers, dtype):
    depth = sample(*shape, dtype=dtype)
    features = sample(*shape[:2], channels, *shape[3:], dtype=dtype, seed=1)
    points = (sample(*shape, 3, seed=2) * 64).round() / 64
    bounds = [(-1.0, 2.0, step), (-2.0, 1.0, step), (-1.0, layers - 1.0, 1.0)]
    check(
        cann_bench.bev_transform,
        depth,
        features,
        points,
        *bounds,
        reference=lift_and_splat,
        grad=True,
    )


def test_bev_transform_drops_points_that_are_not_finite():
    points = torch.tensor([[0.5] * 3, [torch.nan] * 3, [torch.inf] * 3, [-1e30] * 3])
    ones = torch.ones(1, 1, 1, 1, 4).npu()
    grid = cann_bench.bev_transform(
        ones, ones, points.view(1, 1, 1, 1, 4, 3).npu(), *[(0, 1, 1)] * 3
    )
    assert grid.tolist() == [[[[1]]]]


@quick
@given(shapes(1, 5, 1), st.booleans(), floats)
def test_add_noise(shape, shared, dtype):
    from diffusers import DDPMScheduler

    scheduler = DDPMScheduler()
    timesteps = sample(1 if shared else shape[0], dtype=torch.uint8).long() * 111
    alphas = scheduler.alphas_cumprod.npu()

    def fused(*arguments):
        return cann_bench.add_noise(*arguments, alphas)

    check(
        fused, *sample(2, *shape, dtype=dtype), timesteps, reference=scheduler.add_noise, grad=True
    )


@quick
@given(
    *(shapes(1, 4, 1), st.sampled_from(["epsilon", "sample", "v_prediction"]), st.booleans()),
    *(st.sampled_from([0.0, 0.6, 1.0]), st.sampled_from([20, 500, 980]), floats),
)
def test_ddim_step(shape, prediction_type, clips, eta, timestep, dtype):
    from diffusers import DDIMScheduler

    scheduler = DDIMScheduler(prediction_type=prediction_type, clip_sample=clips)
    scheduler.set_timesteps(50)
    scheduler.alphas_cumprod = scheduler.alphas_cumprod.double()
    levels = scheduler.alphas_cumprod[[timestep, timestep - 20]]

    def reference(x, prediction, unconditional, noise):
        output = unconditional + 3 * (prediction - unconditional)
        return scheduler.step(output, timestep, x, eta, variance_noise=noise).prev_sample

    def fused(x, prediction, unconditional, noise):
        options = (unconditional, 3, prediction_type, 1.0 if clips else None, eta, noise)
        return cann_bench.denoise_step(x, prediction, *levels, "ddim", *options)

    check(fused, *sample(4, *shape, dtype=dtype), reference=reference, grad=True)


def test_a_whole_flow_matching_loop():
    from diffusers import FlowMatchEulerDiscreteScheduler

    scheduler = FlowMatchEulerDiscreteScheduler(shift=3.0)
    scheduler.set_timesteps(8)
    expected, ours = sample(2, 50, 16), sample(2, 50, 16).npu()
    for i, timestep in enumerate(scheduler.timesteps):
        expected = scheduler.step(expected.sin(), timestep, expected).prev_sample
        ours = cann_bench.denoise_step(ours, ours.sin(), *scheduler.sigmas[i : i + 2], "flow_euler")
    close(ours, expected)


def small_calls():
    """Valid arguments for each function, by name."""

    def on_npu(*shape):
        return sample(*shape, seed=len(shape)).npu()

    convolve = {"x": on_npu(2, 16, 9, 9), "conv_filter": on_npu(16, 16, 3, 3) / 12}
    convolve |= {"bias": on_npu(16), "strides": [1, 1], "pads": [1, 1, 1, 1]}
    norm = {name: on_npu(2, 5, 8) for name in ("x", "attn_out")}
    norm |= {name: on_npu(2, 8) for name in ("gate", "scale", "shift")}
    splat = {"depth": on_npu(1, 2, 3, 4, 5), "features": on_npu(1, 2, 6, 4, 5)}
    splat |= {"points": on_npu(1, 2, 3, 4, 5, 3)} | {f"{a}bound": [-1.0, 1.0, 0.5] for a in "xyz"}
    noising = {"samples": on_npu(2, 7), "noise": on_npu(2, 7)}
    noising |= {"timesteps": torch.tensor([0, 2]).npu(), "alphas_cumprod": on_npu(3).sigmoid()}
    return {
        "fused_conv_sigmoid": convolve,
        "fused_conv_tanh": convolve,
        "fused_mul_add_layernorm_mul_add": norm,
        "patch_embedding": {"x": on_npu(2, 3, 8, 8), "weight": on_npu(20, 3, 2, 2)},
        "stft": {"input": on_npu(2, 99), "n_fft": 16, "window": on_npu(16)},
        "camera_projection": {
            "points": on_npu(1, 9, 3),
            "matrices": on_npu(1, 2, 4, 4),
            "image_size": [2, 3],
        },
        "bev_transform": splat,
        "add_noise": noising,
        "denoise_step": {
            "sample": on_npu(2, 7),
            "prediction": on_npu(2, 7),
            "level": 0.3,
            "next_level": 0.4,
        },
    }


each_function = pytest.mark.parametrize("name", cann_bench.__all__)


def tensors_of(arguments):
    return {key: value for key, value in arguments.items() if torch.is_tensor(value)}


@each_function
def test_a_bad_tensor_is_refused_by_name(name):
    function, arguments = getattr(cann_bench, name), small_calls()[name]
    for key, tensor in tensors_of(arguments).items():
        wrong = [tensor.cpu(), tensor.to(torch.int8)]
        if key not in ("samples", "sample"):  # These two may have any shape.
            wrong.append(tensor[None, None] if key != "points" else tensor[..., :2])
        for bad in wrong:
            with pytest.raises(ValueError, match=f"^{key} must"):
                function(**arguments | {key: bad})


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("fused_conv_tanh", "pads", [1, 1]),
        ("fused_conv_tanh", "strides", [0, 1]),
        ("fused_conv_tanh", "x", [1.0]),
        ("stft", "pad_mode", "mirror"),
        ("stft", "hop_length", 0),
        ("bev_transform", "ybound", [0, 1, 0]),
        ("bev_transform", "xbound", [0, 1e9, 1]),
        ("denoise_step", "level", 980),
        ("denoise_step", "guidance_scale", 7.5),
        ("denoise_step", "eta", 0.5),
    ],
)
def test_a_bad_option_is_refused_by_name(name, key, value):
    with pytest.raises(ValueError, match=key):
        getattr(cann_bench, name)(**small_calls()[name] | {key: value})


def test_strictness_keeps_convolutions_to_float16(monkeypatch):
    arguments = small_calls()["fused_conv_sigmoid"]
    monkeypatch.setenv("UNCANNY_STRICT", "1")
    with pytest.raises(ValueError, match="UNCANNY_STRICT"):
        cann_bench.fused_conv_sigmoid(**arguments)
    halves = {key: value.half() for key, value in tensors_of(arguments).items()}
    assert cann_bench.fused_conv_sigmoid(**arguments | halves).dtype == torch.float16


@each_function
def test_new_data_in_the_same_memory_gives_the_new_result(name):
    function, arguments = getattr(cann_bench, name), small_calls()[name]
    for _ in range(3):  # Weights are cached from their second use on.
        function(**arguments)
    for tensor in tensors_of(arguments).values():
        tensor.copy_(tensor.flip(-1))
    copies = {key: value.clone() for key, value in tensors_of(arguments).items()}
    torch.testing.assert_close(
        function(**arguments), function(**arguments | copies), rtol=0, atol=0
    )


@each_function
def test_torch_compile_traces_both_directions(name):
    function, arguments = getattr(cann_bench, name), small_calls()[name]
    first = next(iter(arguments.values())).requires_grad_()

    def loss():
        result = function(**arguments)
        result = result[0] if isinstance(result, tuple) else result
        return (torch.view_as_real(result) if result.is_complex() else result).tanh().sum()

    values = [run() for run in (loss, torch.compile(loss, backend="aot_eager", fullgraph=True))]
    torch.testing.assert_close(*((value, *torch.autograd.grad(value, first)) for value in values))
    torch.compiler.reset()


@each_function
def test_the_result_is_the_same_without_gradients(name):
    function, arguments = getattr(cann_bench, name), small_calls()[name]
    expected = function(**arguments)
    with torch.no_grad():
        for run in (function, torch.compile(function, backend="aot_eager", fullgraph=True)):
            torch.testing.assert_close(run(**arguments), expected, rtol=0, atol=0)
    torch.compiler.reset()


def test_it_runs_in_order_on_the_current_stream():
    stream, ones = torch.npu.Stream(), torch.ones(1024, 1024).npu()
    stream.wait_stream(torch.npu.current_stream())
    with torch.npu.stream(stream):
        slow = ones @ ones
        total = cann_bench.denoise_step(slow, slow, 1, 0, "flow_euler").abs().max() + slow.min()
        assert total.item() == 1024


def test_the_manual_runs():
    page = Path(__file__).parents[2] / "docs" / "reference" / "cann-bench.md"
    blocks = re.findall(r"```python\n(.*?)```", page.read_text(), re.S)
    assert len(blocks) == 4
    for block in blocks:
        exec(block, {})
