"""Failures of the runtime from public reports, each beside a mended twin that must be right.

Reports on HCCL, atc and Ascend C are with the tests of those parts.
"""

import re

import pytest
import torch
import torch.nn.functional as F
import torch_npu  # noqa: F401

from tests.runtime.programs import run_c, run_on_device, run_torch

ZERO = """
def zero(count):
    shape, one = byref(ctypes.c_int64(count)), c_size_t(1)
    acl.aclCreateTensor.restype = c_void_p
    made = acl.aclCreateTensor(shape, one, 0, None, c_size_t(0), 2, shape, one, memory)
    size, executor = c_size_t(), c_void_p()
    ok(acl.aclnnInplaceZeroGetWorkspaceSize(c_void_p(made), byref(size), byref(executor)))
    ok(acl.aclnnInplaceZero(None, size, executor, first))
    print("launched")
    ok(acl.aclrtSynchronizeStream(first))
"""
IN_A_THREAD = """
import concurrent.futures
def work():
    {}
    new(acl.aclrtCreateStream)
concurrent.futures.ThreadPoolExecutor().submit(work).result()
"""
CAPTURE = """
ok(acl.aclmdlRICaptureBegin(first, 0))
ok(acl.aclrtMemsetAsync(memory, SIZE, 7, SIZE, first))
{}
ok(acl.aclmdlRICaptureEnd(first, byref(c_void_p())))
"""
MANY_GRAPHS = """
for _ in range(2000):
    graph = c_void_p()
    ok(acl.aclmdlRICaptureBegin(first, 0))
    ok(acl.aclmdlRICaptureEnd(first, byref(graph)))
    {}
"""
FORK = """
forked, joined = new(acl.aclrtCreateEvent), new(acl.aclrtCreateEvent)
ok(acl.aclrtRecordEvent(forked, first))
ok(acl.aclrtStreamWaitEvent(second, forked))
ok(acl.aclrtMemsetAsync(memory, SIZE, 8, SIZE, second))
"""
JOIN = "ok(acl.aclrtRecordEvent(joined, second)); ok(acl.aclrtStreamWaitEvent(first, joined))"
PAGEABLE = "ok(acl.aclrtMemcpyAsync(memory, SIZE, bytes(64), SIZE, {}, first))"

# Report -> the error, a program with a gap, and what fills the gap in the failure and in the twin.
PROGRAMS = {
    "ggml-org/llama.cpp#15330": (
        "507035 .*aclnnInplaceZero.*covers 68 bytes .* of 64 bytes",
        ZERO + "zero({})",
        "17",
        "16",
    ),
    "ggml-org/llama.cpp#16628": (
        "107002 EE1001.*context pointer null",
        IN_A_THREAD,
        "pass",
        "ok(acl.aclrtSetDevice(0))",
    ),
    "ggml-org/llama.cpp#9250": (
        "107003 ",
        "ok(acl.aclrtSetDevice({})); ok(acl.aclrtDestroyStream(first))",
        "1",
        "0",
    ),
    "vllm-project/vllm-ascend#9691": (
        "207008 .*stream resources are insufficient",
        "for _ in range({} - 2): new(acl.aclrtCreateStream)",
        "1985",
        "1984",
    ),
    "vllm-project/vllm-ascend#9564": (
        "207008 .*one for each captured graph",
        MANY_GRAPHS,
        "pass",
        "ok(acl.aclmdlRIDestroy(graph))",
    ),
    "vllm-project/vllm-ascend#1007": (
        "107000 EE1001.*HOST_TO_DEVICE, but src is in an allocation .* on device 0",
        "ok(acl.aclrtMemcpyAsync(memory, SIZE, new(acl.aclrtMalloc, SIZE, 0), SIZE, {}, first))",
        "H2D",
        "3",
    ),
    "verl-project/verl#5046": ("107000 EE1001.*src", PAGEABLE, "3", "H2D"),
    "vllm-project/vllm-ascend#6002": (
        "107030 ",
        CAPTURE,
        "ok(acl.aclrtMemcpy(memory, SIZE, pinned, SIZE, H2D))",
        "ok(acl.aclrtMemcpyAsync(memory, SIZE, pinned, SIZE, H2D, first))",
    ),
    "vllm-project/vllm-ascend#13792": ("107025 ", CAPTURE, FORK, FORK + JOIN),
}


@pytest.mark.parametrize("report", PROGRAMS)
def test_the_program_fails_and_its_twin_runs(report):
    error, program, mistake, mend = PROGRAMS[report]
    failure = run_on_device(program.format(mistake), status=1, UNCANNY_DEVICES=2)
    assert re.match(error, failure.stderr), failure.stderr
    twin = run_on_device(program.format(mend), UNCANNY_DEVICES=2)
    assert (twin.stdout, twin.stderr) == (failure.stdout, "")


@pytest.mark.parametrize(("visible", "seen"), [("1,0", "0"), ("0,1", "2")])
def test_visible_devices_must_ascend(visible, seen):
    # gpustack/gpustack#2527
    body = "count = ctypes.c_uint32(); acl.aclrtGetDeviceCount(byref(count)); print(count.value)"
    assert run_c(body, UNCANNY_DEVICES=2, ASCEND_RT_VISIBLE_DEVICES=visible).stdout.strip() == seen


TABLE = torch.arange(15.0).view(5, 3)


@pytest.mark.parametrize(
    ("name", "look_up"),
    [
        pytest.param(
            "aclnnIndexSelect",
            lambda table, rows: table.index_select(0, rows),
            id="vllm-project/vllm-ascend#1682",
        ),
        pytest.param(
            "aclnnEmbedding", lambda table, rows: F.embedding(rows, table), id="Ascend/sglang#74"
        ),
    ],
)
def test_an_index_past_the_end_fails_at_the_next_synchronisation(name, look_up):
    look_up(TABLE.npu(), torch.tensor([0, 7]).npu())
    with pytest.raises(RuntimeError, match="(?s)507035.*vector core exception") as caught:
        torch.npu.synchronize()
    assert re.search(rf"{name}.*\b7\b.*\b5\b", str(caught.value))
    assert torch.equal(look_up(TABLE.npu(), torch.tensor([0, 4]).npu()).cpu(), TABLE[[0, 4]])


def test_one_block_cannot_be_larger_than_the_card():
    # zai-org/CogVideo#63
    with pytest.raises(RuntimeError, match="NPU out of memory"):
        torch.empty(torch.npu.mem_get_info()[1] + 1, dtype=torch.uint8, device="npu")
    assert torch.ones(1 << 20, device="npu").sum().item() == 1 << 20


def test_a_value_cannot_be_read_during_a_capture():
    # vllm-project/vllm-omni#4519
    x, failed, graph = torch.ones(1).npu(), torch.npu.NPUGraph(), torch.npu.NPUGraph()
    with (
        pytest.raises(RuntimeError, match="(?s)107027.*stream is captured"),
        torch.npu.graph(failed),
    ):
        (x + 1).item()
    with torch.npu.graph(graph):
        y = x + 1
    graph.replay()
    assert y.item() == 2


def test_nonzero_cannot_be_captured():
    # vllm-project/vllm-omni#7546
    x, failed, graph = torch.tensor([0, 3]).npu(), torch.npu.NPUGraph(), torch.npu.NPUGraph()
    with pytest.raises(RuntimeError, match="107027"), torch.npu.graph(failed):
        x.nonzero()
    with torch.npu.graph(graph):
        y = x.argmax()
    graph.replay()
    assert y.item() == 1


SILENT_MISTAKES = """
import ctypes
count_findings = ctypes.CDLL("libascendcl.so").uncanny_count_findings

def download(synchronize):  # vllm-project/vllm-ascend#3005
    host = torch.zeros(4).pin_memory()
    host.copy_(torch.full([4], 3.0, device="npu"), non_blocking=True)
    if synchronize:
        torch.npu.synchronize()
    return host.tolist()

def fallback_tokens(write):  # vllm-project/vllm-ascend#14922
    tokens = torch.empty(4, dtype=torch.int64, device="npu")
    if write:
        tokens.fill_(3)
    return (tokens + 0).tolist()

for program in (download, fallback_tokens):
    before = count_findings()
    assert program(False) != [3] * 4
    torch.npu.synchronize()
    assert count_findings() == before + 1
    assert program(True) == [3] * 4
    assert count_findings() == before + 1
print("as expected")
"""


def test_mistakes_that_a_card_lets_pass_give_wrong_values_and_a_finding():
    result = run_torch(SILENT_MISTAKES, status=66, UNCANNY_CHECK=1, UNCANNY_SCHEDULE="lazy")
    assert result.stdout == "as expected\n"
    assert "the host touches pinned memory" in result.stderr
    assert "never written" in result.stderr
