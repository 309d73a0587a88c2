"""UNCANNY_CHECK: each mistake is found, and its mended twin runs clean."""

import signal
import sys

import pytest

from .programs import C_INTERFACE, ON_DEVICE, command, run, run_on_device

FOUND = 66
FILL = "ok(acl.aclrtMemsetAsync(memory, SIZE, 7, SIZE, first))\n"
DOWNLOAD = "ok(acl.aclrtMemcpyAsync(pinned, SIZE, memory, SIZE, D2H, first))\n"
UPLOAD = "ok(acl.aclrtMemcpyAsync(memory, SIZE, pinned, SIZE, H2D, first))\n"
SYNCHRONIZE = "ok(acl.aclrtSynchronizeStream(first))\n"
WAIT = """
event = new(acl.aclrtCreateEvent)
ok(acl.aclrtRecordEvent(event, first))
ok(acl.aclrtStreamWaitEvent(second, event))
"""
# Quiet about what a test has freed itself.
TIDY_UP = """
acl.aclrtSynchronizeDevice(), acl.aclrtFree(memory), acl.aclrtFreeHost(pinned)
"event" in globals() and acl.aclrtDestroyEvent(event)
acl.aclrtResetDevice(0)
"""

# Headline -> what comes before, the mend, and what comes after.
MISTAKES = {
    "two streams race": (FILL, WAIT, DOWNLOAD.replace("first", "second")),
    "a blocking call races": (
        FILL,
        SYNCHRONIZE,
        "acl.aclrtMemcpy(pinned, SIZE, memory, SIZE, D2H)",
    ),
    "freed while queued work uses it": (FILL, SYNCHRONIZE, "ok(acl.aclrtFree(memory))"),
    "never written": ("", FILL, DOWNLOAD),
    "the host touches pinned memory": (FILL + DOWNLOAD, SYNCHRONIZE, "ctypes.string_at(pinned, 8)"),
    "the host overwrites pinned memory": (UPLOAD, SYNCHRONIZE, "ctypes.memset(pinned, 0, 8)"),
    # ggml-org/llama.cpp#21178
    "the host dereferences a device pointer": (
        FILL + DOWNLOAD + SYNCHRONIZE + "source = memory\n",
        "source = pinned\n",
        "assert ctypes.string_at(source, 2) == bytes([7, 7])",
    ),
    "memory is never freed": (
        "extra = new(acl.aclrtMalloc, SIZE, 0)\n",
        "ok(acl.aclrtFree(extra))\n",
        "",
    ),
    "an event is never destroyed": (
        "extra = new(acl.aclrtCreateEvent)\n",
        "ok(acl.aclrtDestroyEvent(extra))\n",
        "",
    ),
    "a stream is never destroyed": (
        "context = new(acl.aclrtCreateContext, 0)\nextra = new(acl.aclrtCreateStream)\n",
        "ok(acl.aclrtDestroyContext(context))\n",
        "",
    ),
}


@pytest.mark.parametrize("headline", MISTAKES)
def test_a_mistake_is_found_and_its_twin_is_not(headline):
    before, mend, after = MISTAKES[headline]
    # The default schedule would start a task if a busy machine stalled the program long enough.
    settings = {"UNCANNY_CHECK": 1, "UNCANNY_SCHEDULE": "lazy"}
    report = run_on_device(before + after + TIDY_UP, status=FOUND, **settings).stderr
    assert headline in report
    assert report.endswith("check: 1 finding\n")
    assert run_on_device(before + mend + after + TIDY_UP, **settings).stderr == ""


# Three pages, of which the second is not mapped.
HOLE = """
import mmap
pages = mmap.mmap(-1, 3 * mmap.PAGESIZE)
start = ctypes.addressof(ctypes.c_char.from_buffer(pages))
hole = start + mmap.PAGESIZE
assert ctypes.CDLL(None).munmap(c_void_p(hole), c_size_t(mmap.PAGESIZE)) == 0
"""


@pytest.mark.parametrize(
    ("argument", "call"),
    [
        ("src", "aclrtMemcpy(memory, SIZE, host, SIZE, H2D)"),
        ("dst", "aclrtMemcpy(host, SIZE, memory, SIZE, D2H)"),
        ("src", "aclrtMemcpyAsync(memory, SIZE, host, SIZE, H2D, first)"),
    ],
)
def test_a_copy_of_unmapped_host_memory_is_refused(argument, call):
    def program(host):
        return f"{FILL}{SYNCHRONIZE}{HOLE}host = c_void_p({host})\nok(acl.{call}){TIDY_UP}"

    for host in "16", "hole - 63":
        report = run_on_device(program(host), status=1, UNCANNY_CHECK=1).stderr
        assert "[host-pointer]" in report and "107000 " in report
        assert f"{argument} covers 64 bytes at 0x" in report
    assert run_on_device(program("hole - 64"), UNCANNY_CHECK=1).stderr == ""


def test_the_rows_of_a_copy_may_have_a_hole_between_them():
    body = """
width, pitch = c_size_t(32), c_size_t(2 * mmap.PAGESIZE)
ok(acl.aclrtMemcpy2d(memory, width, c_void_p(start), pitch, width, c_size_t(2), H2D))
"""
    assert run_on_device(HOLE + body + TIDY_UP, UNCANNY_CHECK=1).stderr == ""


def test_work_that_nothing_waits_for_still_runs():
    body = FILL + DOWNLOAD + "while ctypes.string_at(pinned, 1) != bytes([7]): pass"
    report = run_on_device(body + TIDY_UP, status=FOUND, UNCANNY_CHECK=1).stderr
    assert "the host touches pinned memory" in report


def test_the_host_may_use_pinned_bytes_that_no_task_writes():
    body = UPLOAD + "ctypes.string_at(pinned, 8)\n" + SYNCHRONIZE
    body += DOWNLOAD.replace("SIZE", "c_size_t(8)") + "ctypes.memset(pinned.value + 32, 0, 1)"
    assert run_on_device(body + TIDY_UP, UNCANNY_CHECK=1).stderr == ""


@pytest.mark.parametrize("handler", ["", "import faulthandler; faulthandler.enable()\n"])
def test_a_real_crash_is_still_a_crash(handler):
    body = "import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
    body += UPLOAD + handler + UPLOAD + "ctypes.string_at(8, 1)"
    report = run_on_device(body, status=-signal.SIGSEGV, UNCANNY_CHECK=1).stderr
    assert ("Fatal Python error" in report) == bool(handler)


def test_a_program_keeps_its_own_failing_status():
    program = command(C_INTERFACE, ON_DEVICE, DOWNLOAD, SYNCHRONIZE, "sys.exit(3)")
    result = run([sys.executable, "-m", "uncanny", "run", "--check", *program], status=3)
    assert "never written" in result.stderr


TESTS_OF_A_USER = """
import ctypes, torch, torch_npu

def fill(address, count):
    size, stream = ctypes.c_size_t(count), ctypes.c_void_p(torch.npu.current_stream().npu_stream)
    fill_async = ctypes.CDLL("libascendcl.so").aclrtMemsetAsync
    assert fill_async(ctypes.c_void_p(address), size, 0, size, stream) == 0

def test_use_after_free():
    fill(torch.ones(100, device="npu").data_ptr(), 400)

def test_overrun_into_the_next_tensor():
    x = torch.ones(100, device="npu")
    fill(x.data_ptr(), 4000)

def test_fault_that_nothing_waits_for():
    torch.ones(3).npu().index_select(0, torch.tensor([3]).npu())

def test_raw_pointer_of_a_live_tensor():
    x = torch.ones(100, device="npu")
    fill(x.data_ptr(), 400)
    assert x.sum().item() == 0

def test_dereference():
    x = torch.ones(100).npu()
    ctypes.string_at(x.data_ptr(), 4)

def test_numbers_that_the_client_uploads_for_one_call():
    x = torch.ones(4, device="npu")
    assert torch.where(x > 0, torch.tensor(2.0), x).maximum(torch.tensor(3.0)).sum().item() == 12

def on_two_streams(first, second):
    torch.npu.synchronize()
    first.add_(1)
    with torch.npu.stream(torch.npu.Stream()):
        second.mul_(2)  # The race.
    torch.npu.synchronize()

def test_race():
    x = torch.zeros(8, 8).npu()
    on_two_streams(x[:, :5], x[:, 4:])

def test_interleaved_views():
    x = torch.zeros(8, 8).npu()
    on_two_streams(x[:, ::2], x[:, 1::2])

def test_leftover_in_a_reused_block():
    torch.ones(100, device="npu")
    (torch.empty(100, device="npu") * 2).sum().item()

def test_same_leftover_again():
    test_leftover_in_a_reused_block()

def test_leftover_in_half_a_tensor():
    x = torch.empty(100, device="npu")
    x[:50] = 1
    x.cpu()

def test_the_outputs_of_an_operator_that_falls_back():
    matrix = torch.eye(4, device="npu") * 2
    assert torch.linalg.solve(matrix, matrix).sum().item() == 4
    assert matrix.lgamma().isfinite().sum().item() == 4

def test_early_read():
    torch.ones(100, device="npu").to("cpu", non_blocking=True).tolist()

def test_read_after_a_synchronisation():
    result = torch.ones(100, device="npu").to("cpu", non_blocking=True)
    torch.npu.synchronize()
    assert result.sum() == 100
"""


def test_a_finding_fails_the_test_that_caused_it_and_names_its_line(tmp_path):
    path = tmp_path / "test_user.py"
    path.write_text(TESTS_OF_A_USER)
    words = [sys.executable, "-m", "pytest", "--npu-check", "-rA"]
    output = run([*words, path], status=1, UNCANNY_SCHEDULE="lazy", TASK_QUEUE_ENABLE=2).stdout
    failed = {line.split("::")[1].split()[0] for line in output.splitlines() if "FAILED " in line}
    assert failed == {
        "test_race",
        "test_leftover_in_a_reused_block",
        "test_same_leftover_again",
        "test_leftover_in_half_a_tensor",
        "test_early_read",
        "test_use_after_free",
        "test_overrun_into_the_next_tensor",
        "test_dereference",
        "test_fault_that_nothing_waits_for",
    }
    assert "never freed" not in output
    assert "two streams race\n    in test_user.py::test_race\n" in output
    assert output.count("--npu-check: the host gets a result computed from") >= 2
    assert "is 200 bytes long, and starts 200 bytes in" in output
    assert "never written\n    aclnnMuls (stream" in output
    assert "aclnnInplaceAdds (stream" in output
    assert "aclnnInplaceMuls (stream" in output
    line = TESTS_OF_A_USER[: TESTS_OF_A_USER.index("# The race.")].count("\n") + 1
    assert f"{path}:{line}\n" in output
