"""After a task has failed, no route reports success for the lost work or hands over its garbage."""

import subprocess
import threading

import pytest
import torch
import torch_npu  # noqa: F401

from tests.runtime.programs import (
    C_INTERFACE,
    ON_DEVICE,
    command,
    environment,
    run_on_device,
    run_torch,
)

CAUSE = "out of range"

# A replay fails when its memory has been freed. It then skips the fill of `memory`.
FAULT = """
doomed, graph = new(acl.aclrtMalloc, SIZE, 0), c_void_p()
ok(acl.aclmdlRICaptureBegin(first, 0))
ok(acl.aclrtMemsetAsync(doomed, SIZE, 1, SIZE, first))
ok(acl.aclrtMemsetAsync(memory, SIZE, 1, SIZE, first))
ok(acl.aclmdlRICaptureEnd(first, byref(graph)))
ok(acl.aclrtFree(doomed))
ok(acl.aclmdlRIExecuteAsync(graph, first))
"""
NOTICE = "has not asked about: vector core exception: fill failed"


def lost_result():
    return torch.ones(5).npu()[torch.tensor([9]).npu()]


def poll(query):
    while not query():
        pass


@pytest.mark.parametrize("asked", ["event", "stream", "waiting stream"])
def test_a_query_fails_until_the_fault_is_reported(asked):
    pinned = torch.full((1,), -7.0).pin_memory()
    event, other = torch.npu.Event(), torch.npu.Stream()
    pinned.copy_(lost_result(), non_blocking=True)
    event.record()
    other.wait_event(event)
    query = {"event": event, "stream": torch.npu.current_stream(), "waiting stream": other}[asked]
    for call in (lambda: poll(query.query), query.query, torch.npu.synchronize):
        with pytest.raises(RuntimeError, match=CAUSE):
            call()
    assert query.query()
    assert (torch.ones(1).npu() + 1).item() == 2


def test_a_thread_whose_work_another_thread_ruined_gets_the_error_too():
    values, index = torch.ones(5).npu(), torch.tensor([9]).npu()
    turn, outcome = threading.Barrier(2), []

    def bystander():
        total = values + 1
        turn.wait()
        turn.wait()
        try:
            outcome.append(total.tolist())
        except RuntimeError as error:
            outcome.append(str(error))

    values[index]
    thread = threading.Thread(target=bystander)
    thread.start()
    turn.wait()
    with pytest.raises(RuntimeError, match=CAUSE):
        torch.npu.synchronize()
    turn.wait()
    thread.join()
    assert "507035" in outcome[0]


def test_a_blocking_copy_refuses_what_a_destroyed_stream_failed_to_write():
    result = run_on_device(
        FAULT
        + """
ok(acl.aclrtDestroyStream(first))
print("destroyed", file=sys.stderr, flush=True)
print(acl.aclrtMemcpy(pinned, SIZE, memory, SIZE, D2H))
"""
    )
    assert result.stdout == "507035\n"
    assert result.stderr.index(NOTICE) < result.stderr.index("destroyed")
    assert result.stderr.count(NOTICE) == 1


@pytest.mark.parametrize("ending", ["", "ok(acl.aclrtResetDevice(0)); os._exit(0)"])
def test_a_fault_that_nobody_asks_about_is_printed_at_the_end(ending):
    assert run_on_device(FAULT + ending).stderr.count(NOTICE) == 1


def test_a_fault_is_printed_while_the_program_hangs():
    words = command(C_INTERFACE, ON_DEVICE, FAULT, "import signal; signal.alarm(120); input()")
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(words, env=environment(), text=True, **pipes) as program:
        assert NOTICE in program.stderr.readline()


def test_a_fault_that_the_program_handles_is_not_printed():
    result = run_on_device(FAULT + "print(acl.aclrtSynchronizeStream(first))")
    assert (result.stdout, result.stderr) == ("507035\n", "")


def test_torch_npus_exit_hook_does_not_hide_a_fault():
    assert CAUSE in run_torch("torch.ones(5).npu()[torch.tensor([9]).npu()]").stderr


def test_a_fault_leaves_torch_npus_task_queue_working():
    program = f"""
        lost = torch.ones(5).npu()[torch.tensor([9]).npu()]
        try:
            lost.to("cpu", non_blocking=True)
            torch.npu.synchronize()
        except RuntimeError as error:
            print({CAUSE!r} in str(error))
        print((torch.ones(1).npu() + 1).item())
    """
    assert run_torch(program, TASK_QUEUE_ENABLE=1).stdout.split() == ["True", "2.0"]
