"""Ctrl-C ends every wait and the program, and costs a program that goes on none of its work.

No wait here could end by itself, so a test that fails does so by its time-out.
"""

import signal

import pytest

from tests.runtime.programs import C_INTERFACE, ON_DEVICE, TORCH, command, run

PRESS = """
import os, signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)

def press(delay=0.3):
    timer = threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT))
    timer.daemon = True
    timer.start()

def interrupt(call):
    try:
        press()
        call()
    except KeyboardInterrupt:
        return
    raise AssertionError("the call returned")
"""

GATE = """
def stall(stream):
    "Holds a stream until the function that this returns is called."
    word = new(acl.aclrtMallocHost, c_size_t(8))
    ctypes.memset(word, 0, 8)
    ok(acl.aclrtValueWait(word, ctypes.c_uint64(1), 1, stream))
    return lambda: ctypes.memset(word, 1, 1)
"""

STALLED_TORCH = """
value = torch.ones(4).npu()
resume = stall(c_void_p(torch.npu.current_stream().npu_stream))
value += 1
"""

PRODUCTS = """
x = torch.ones(1024, 1024).npu()
def multiply(count):
    for _ in range(count):
        x @ x
"""


def run_plain(body, **options):
    return run(command(C_INTERFACE, ON_DEVICE, PRESS, GATE, body), **options)


def run_with_torch(*body, **options):
    return run(command(TORCH, C_INTERFACE, PRESS, GATE, *body), **options)


def test_every_blocking_call_is_interrupted_and_the_work_still_runs():
    run_plain("""
        resume = stall(first)
        ok(acl.aclrtMemsetAsync(memory, SIZE, 7, SIZE, first))
        event = new(acl.aclrtCreateEvent)
        ok(acl.aclrtRecordEvent(event, first))
        pageable = ctypes.create_string_buffer(64)
        acl.acltdtCreateChannel.restype = acl.acltdtCreateDataset.restype = c_void_p
        channel = c_void_p(acl.acltdtCreateChannel(0, b"empty"))
        ok(acl.aclrtSubscribeReport(ctypes.c_uint64(threading.get_ident()), second))
        root = ctypes.create_string_buffer(8192)
        ok(acl.HcclGetRootInfo(root))

        def overfill():
            while True:
                ok(acl.aclrtRecordEvent(event, first))

        interrupt(overfill)
        interrupt(lambda: acl.aclrtSynchronizeStream(first))
        interrupt(lambda: acl.aclrtSynchronizeStreamWithTimeout(first, 2**31 - 1))
        interrupt(lambda: acl.aclrtSynchronizeEvent(event))
        interrupt(lambda: acl.aclrtSynchronizeDevice())
        interrupt(lambda: acl.aclrtMemcpyAsync(pageable, SIZE, memory, SIZE, D2H, first))
        interrupt(lambda: acl.acltdtReceiveTensor(channel, c_void_p(acl.acltdtCreateDataset()), -1))
        interrupt(lambda: acl.aclrtProcessReport(-1))
        interrupt(lambda: acl.HcclCommInitRootInfo(2, root, 0, byref(c_void_p())))

        resume()
        ok(acl.aclrtSynchronizeDevice())
        assert pageable.raw == bytes(64), "the copy wrote to memory that its caller had back"
        ok(acl.aclrtMemcpy(pageable, SIZE, memory, SIZE, D2H))
        assert pageable.raw == bytes([7]) * 64
    """)


def test_a_python_handler_runs_during_the_wait_which_then_goes_on():
    run_plain("""
        resume = stall(first)
        signal.signal(signal.SIGINT, lambda *_: resume())
        press()
        ok(acl.aclrtSynchronizeStream(first))
    """)


def test_a_python_handler_can_end_the_program():
    program = """
        stall(first)
        signal.signal(signal.SIGINT, lambda *_: sys.exit(3))
        press()
        acl.aclrtSynchronizeStream(first)
    """
    run_plain(program, status=3)


def test_the_programs_other_threads_go_on_waiting():
    run_plain("""
        import time
        resume, codes = stall(first), []
        waiter = threading.Thread(target=lambda: codes.append(acl.aclrtSynchronizeStream(first)))
        waiter.start()
        interrupt(lambda: time.sleep(600))
        time.sleep(1.5)
        resume()
        waiter.join()
        assert codes == [0], codes
    """)


@pytest.mark.parametrize("queue", [0, 1])
def test_torch_gets_keyboard_interrupt_and_goes_on_with_right_values(queue):
    program = """
        import sys
        event, tracer = torch.npu.Event(), lambda *_: None
        event.record()
        sys.settrace(tracer)
        for call in (torch.npu.synchronize, event.synchronize, value.cpu, value[0].item,
                     value.nonzero):
            interrupt(call)
        assert sys.gettrace() is tracer
        resume()
        assert value.tolist() == [2] * 4
    """
    run_with_torch(STALLED_TORCH, program, TASK_QUEUE_ENABLE=queue)


@pytest.mark.parametrize(
    "waiting",
    [
        "press(); multiply(10**9)",
        "press(); import time; time.sleep(600)",
        "y = value.clone().requires_grad_() * 2; y.register_hook(lambda g: g.cpu().npu()); "
        "press(); y.sum().backward()",
    ],
    ids=["full queue", "elsewhere", "autograd's thread"],
)
def test_torch_exits_without_its_queued_work(waiting):
    run_with_torch(PRODUCTS, STALLED_TORCH, "multiply(300)", waiting, status=-signal.SIGINT)


def test_torch_exits_after_catching_the_interrupt_and_its_own_exit_hook_gets_right_values():
    program = """
        import atexit, time
        saving = threading.Event()

        def resume_soon():
            saving.wait()
            time.sleep(0.5)
            resume()

        def save():
            saving.set()
            print(value.tolist())
            stall(c_void_p(torch.npu.current_stream().npu_stream))

        threading.Thread(target=resume_soon, daemon=True).start()
        atexit.register(save)
        interrupt(torch.npu.synchronize)
    """
    assert run_with_torch(STALLED_TORCH, program).stdout == "[2.0, 2.0, 2.0, 2.0]\n"
