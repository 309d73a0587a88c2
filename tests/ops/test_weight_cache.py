"""Rearranged weights are kept between calls, and never outlive a write to their source."""

import ctypes
import os
import struct
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import torch_npu  # noqa: F401
from against_cpu import sample
from torch.nn import functional

from tests.runtime.programs import run_torch
from uncanny import kernels

WRITERS = Path(__file__).with_name("writers.asc")


@pytest.fixture(scope="module")
def writers(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield kernels.load(WRITERS)


def on_another_stream(weight):
    stream = torch.npu.Stream()
    stream.wait_stream(torch.npu.current_stream())
    with torch.npu.stream(stream):
        weight.mul_(-1)
    torch.npu.current_stream().wait_stream(stream)


def by_replay(weight):
    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        weight.mul_(-1)
    return graph.replay


WRITES = {
    "an operator in place": lambda weight: weight.mul_(2),
    "an out argument": lambda weight: torch.add(weight, weight, out=weight),
    "the last element alone": lambda weight: weight.view(-1)[-1:].fill_(9),
    "a view of another type": lambda weight: weight.view(torch.uint8)[:1].zero_(),
    "a copy on the device": lambda weight: weight.copy_(sample(*weight.shape, seed=5).npu()),
    "an upload": lambda weight: weight.copy_(sample(*weight.shape, seed=5)),
    "an asynchronous upload": lambda weight: weight.copy_(
        sample(*weight.shape, seed=5).pin_memory(), non_blocking=True
    ),
    "another stream": on_another_stream,
}

USES = {
    "product": (functional.linear, (20, 128), (128, 128)),
    "Winograd": (functional.conv2d, (1, 32, 26, 26), (32, 32, 3, 3)),
}


@pytest.fixture(params=USES.values(), ids=USES)
def use(request):
    """A weight on npu, and a function that checks the operator against a weight's values now."""
    function, input_shape, weight_shape = request.param
    x = sample(*input_shape) / 16

    def check_thrice(weight):
        # The first call sees the weight, the second keeps a copy, and the third reads that.
        results = [function(x.npu(), weight).cpu() for _ in range(3)]
        torch.testing.assert_close(results[0], function(x, weight.cpu()), atol=1e-4, rtol=1e-4)
        assert all(torch.equal(result, results[0]) for result in results)

    return sample(*weight_shape, seed=1).npu(), check_thrice


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_a_write_is_seen(use, write):
    weight, check_thrice = use
    check_thrice(weight)
    write(weight)
    check_thrice(weight)


KERNEL_WRITES = {
    "an argument": lambda k, weight, at: k.by_argument[1](weight, at),
    "a table": lambda k, weight, at: k.by_table[1](torch.tensor([weight.data_ptr()]).npu(), at),
    "an integer": lambda k, weight, at: k.by_integer[1](weight.data_ptr(), at),
    "a structure": lambda k, weight, at: k.by_structure[1](
        struct.pack("QQ", weight.data_ptr(), at)
    ),
    "a raw pointer": lambda k, weight, at: k.by_raw_pointer[1](weight.data_ptr(), at),
}


def places_in(weight):
    """The ends share their pages with other tensors, and are watched in another way."""
    return 0, weight.numel() // 2, weight.numel() - 1


@pytest.mark.parametrize("write", KERNEL_WRITES.values(), ids=KERNEL_WRITES)
def test_a_kernels_write_is_seen(use, writers, write):
    weight, check_thrice = use
    for place in places_in(weight):
        check_thrice(weight)
        write(writers, weight, place)
        assert weight.view(-1)[place].item() == 9
    check_thrice(weight)


def test_a_replayed_kernels_write_is_seen(use, writers):
    weight, check_thrice = use
    graph, middle = torch.npu.NPUGraph(), weight.numel() // 2
    with torch.npu.graph(graph):
        writers.by_raw_pointer[1](weight.data_ptr(), middle)
    check_thrice(weight)
    graph.replay()
    assert weight.view(-1)[middle].item() == 9
    check_thrice(weight)


@pytest.mark.skipif(os.environ.get("UNCANNY_CHECK") == "1", reason="the checker reports it")
def test_the_hosts_write_through_a_device_pointer_is_seen(use):
    weight, check_thrice = use
    for place in places_in(weight):
        check_thrice(weight)
        ctypes.c_float.from_address(weight.data_ptr() + 4 * place).value = 9
        assert weight.view(-1)[place].item() == 9
    check_thrice(weight)


@pytest.mark.usefixtures("writers")
def test_weights_stay_cached_around_kernels_and_beside_a_crash_reporter():
    result = run_torch(
        f"""
        import faulthandler
        from uncanny import kernels
        writers = kernels.load({str(WRITERS)!r})
        x, weight = torch.ones(2, 256, 256).npu()  # The weight lies after the kernel's argument.
        for _ in range(6):
            writers.by_argument[1](x, 0)
            print((x @ weight)[1, 0].item())
        faulthandler.enable()
        writers.by_raw_pointer[1](weight.data_ptr(), 128 * 256)
        print((x @ weight)[1, 0].item())
        """,
        UNCANNY_LOG="info",
    )
    assert result.stdout.split()[-7:] == ["256.0"] * 6 + ["264.0"]
    assert result.stderr.count("of rearranged weights") == 1


@pytest.mark.parametrize("allocator", ["expandable_segments:False", "expandable_segments:True"])
def test_emptying_the_cache_gives_the_host_its_memory_back(allocator):
    result = run_torch(
        """
        def work(side):
            for stream in streams:
                with torch.npu.stream(stream):
                    x, weight = (torch.ones(n, side, device="npu") for n in (16, side))
                    for _ in range(3):
                        x @ weight
                    weight.add_(weight.t().sort().values)
                    x @ weight, x @ weight
            torch.npu.synchronize()

        def resident_mib():
            torch.npu.empty_cache()
            return int(open("/proc/self/statm").read().split()[1]) // 256

        streams = [torch.npu.Stream() for _ in range(8)]
        work(64)
        before = resident_mib()
        work(2048)
        print(resident_mib() - before)
        """,
        PYTORCH_NPU_ALLOC_CONF=allocator,
    )
    assert int(result.stdout.split()[-1]) < 48  # The packed copies alone take 128.


def test_a_replayed_write_is_seen(use):
    weight, check_thrice = use
    replay = by_replay(weight)
    check_thrice(weight)
    replay()
    check_thrice(weight)


def test_new_weights_at_the_same_address_are_seen(use):
    like, check_thrice = use
    for seed in range(3):
        check_thrice(sample(*like.shape, seed=seed).npu())
        torch.npu.empty_cache()


PROGRAM = """
import hashlib, torch, torch_npu
from torch.nn import functional
torch.manual_seed(0)
x, still, moving = (torch.randn(256, 256).npu() for _ in range(3))
image, filters = torch.randn(2, 64, 30, 30), torch.randn(64, 64, 3, 3)
image[..., 9:20, 5:] *= 1e-4  # Some outputs go the direct way.
leaves = [image.npu().requires_grad_(), filters.npu().requires_grad_()]
for _ in range(4):
    results = [x @ still, x @ moving.mul_(2), functional.conv2d(*leaves)]
heads = [torch.randn(1, 2, 300, 32).npu().requires_grad_() for _ in range(3)]
attended = functional.scaled_dot_product_attention(*heads)
for output, inputs in (results[2], leaves), (attended, heads):
    results += [output, *torch.autograd.grad(output, inputs, torch.randn(output.shape).npu())]
print(hashlib.sha256(b"".join(r.detach().cpu().numpy().tobytes() for r in results)).hexdigest())
"""


def run_with(**settings):
    environment = os.environ | {f"UNCANNY_{name}": value for name, value in settings.items()}
    command = [sys.executable, "-c", PROGRAM]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    return done.stdout.split()[-1], done.stderr.count("of rearranged weights")


@pytest.mark.slow
def test_settings():
    digest, kept = run_with(LOG="info", THREADS="1")
    assert kept == 2
    assert run_with(LOG="info", THREADS="3", WEIGHT_CACHE="300K") == (digest, 1)
    assert run_with(LOG="info", WEIGHT_CACHE="0") == (digest, 0)
    direct, kept = run_with(LOG="info", WINOGRAD="0")
    assert (direct != digest, kept) == (True, 1)
