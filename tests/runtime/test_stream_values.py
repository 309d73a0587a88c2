"""aclrtValueWait and aclrtValueWrite: the checker takes their ordering, and no more than that."""

import pytest

from .programs import run_on_device

FOUND = 66
SET_UP = """
from ctypes import c_uint64
EQUAL = 1
third, word = new(acl.aclrtCreateStream), new(acl.aclrtMalloc, SIZE, 0)
event = new(acl.aclrtCreateEvent)
ok(acl.aclrtMemset(word, SIZE, 0, SIZE))

def produce():
    ok(acl.aclrtMemsetAsync(memory, SIZE, 7, SIZE, first))

def signal():
    ok(acl.aclrtValueWrite(word, c_uint64(2**64 - 1), 0, first))

def signal_by_fill():
    ok(acl.aclrtMemsetAsync(word, SIZE, 255, c_size_t(8), first))

def wait():
    ok(acl.aclrtValueWait(word, c_uint64(2**64 - 1), EQUAL, second))

def consume(stream=second):
    ok(acl.aclrtMemcpyAsync(pinned, SIZE, memory, SIZE, D2H, stream))

def consume_after_event():
    ok(acl.aclrtRecordEvent(event, second))
    ok(acl.aclrtStreamWaitEvent(third, event))
    consume(third)

def replay_wait_and_consume():
    ok(acl.aclmdlRICaptureBegin(second, 0))
    wait(), consume()
    graph = c_void_p()
    ok(acl.aclmdlRICaptureEnd(second, byref(graph)))
    ok(acl.aclmdlRIExecuteAsync(graph, second))
"""
TIDY_UP = """
ok(acl.aclrtSynchronizeStream(third)), ok(acl.aclrtSynchronizeStream(second))
ok(acl.aclrtSynchronizeDevice())
print(ctypes.string_at(pinned, 1)[0])
acl.aclrtFree(memory), acl.aclrtFree(word), acl.aclrtFreeHost(pinned), acl.aclrtDestroyEvent(event)
acl.aclrtResetDevice(0)
"""


def check(steps, schedule="lazy", **options):
    calls = "".join(f"{step}()\n" for step in steps.split())
    return run_on_device(
        SET_UP + calls + TIDY_UP, UNCANNY_CHECK=1, UNCANNY_SCHEDULE=schedule, **options
    )


@pytest.mark.parametrize("schedule", ["eager", "lazy"])
@pytest.mark.parametrize(
    "steps",
    [
        "produce signal wait consume",
        "wait consume produce signal",
        "wait produce consume signal_by_fill",
        "wait consume_after_event produce signal",
        "replay_wait_and_consume produce signal",
    ],
)
def test_a_wait_orders_what_follows_it_whenever_the_write_is_submitted(steps, schedule):
    result = check(steps, schedule)
    assert (result.stdout, result.stderr) == ("7\n", "")


@pytest.mark.parametrize(
    "steps",
    [
        "signal produce wait consume",
        "wait consume signal produce",
        "wait consume_after_event signal produce",
        "produce signal consume wait",
    ],
)
def test_work_on_the_wrong_side_of_a_signal_races(steps):
    assert "two streams race" in check(steps, status=FOUND).stderr


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("acl.aclrtValueWait(memory, c_size_t(0), 4, first)", "flag must be"),
        ("acl.aclrtValueWrite(memory, c_size_t(0), 1, first)", "flag must be 0"),
        ("acl.aclrtValueWait(None, c_size_t(0), 1, first)", "devAddr"),
    ],
)
def test_bad_arguments_are_named(call, words):
    assert words in run_on_device(f"ok({call})", status=1).stderr
