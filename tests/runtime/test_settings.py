"""The settings that shape the machine, and the life of a process."""

import sys
from pathlib import Path

import pytest

from .programs import C_INTERFACE, command, run, run_c, run_on_device, run_torch

DESCRIBE = """
ok(acl.aclInit(None))
count, free, total = ctypes.c_uint32(), c_size_t(), c_size_t()
ok(acl.aclrtGetDeviceCount(byref(count)))
if count.value:
    ok(acl.aclrtSetDevice(count.value - 1))
    ok(acl.aclrtGetMemInfo(1, byref(free), byref(total)))
print(count.value, acl.aclrtGetSocName().decode(), total.value >> 20)
"""


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, "1 Ascend910B4 30208"),
        ({"UNCANNY_SOC": "310p"}, "1 Ascend310P3 19677"),
        ({"UNCANNY_SOC": "Ascend310P5"}, "1 Ascend310P5 19677"),
        ({"UNCANNY_SOC": "ascend910_9363"}, "1 Ascend910_9363 62740"),
        ({"UNCANNY_SOC": "Ascend950PR_9599"}, "1 Ascend950PR_9599 131072"),
        ({"UNCANNY_SOC": "950dt_9582"}, "1 Ascend950DT_9582 131072"),
        ({"UNCANNY_DEVICES": 8, "UNCANNY_MEMORY": "1.5G"}, "8 Ascend910B4 1536"),
        ({"ASCEND_RT_VISIBLE_DEVICES": ""}, "0 Ascend910B4 0"),
        ({"UNCANNY_DEVICES": 0}, "0 Ascend910B4 0"),
        ({"UNCANNY_DEVICES": 4, "ASCEND_RT_VISIBLE_DEVICES": "1,3"}, "2 Ascend910B4 30208"),
        ({"UNCANNY_DEVICES": 4, "ASCEND_RT_VISIBLE_DEVICES": "1,0"}, "0 Ascend910B4 0"),
    ],
)
def test_settings_describe_the_machine(settings, expected):
    assert run_c(DESCRIBE, **settings).stdout.strip() == expected


@pytest.mark.parametrize(
    "name",
    [
        "SOC",
        "DEVICES",
        "MEMORY",
        "SCHEDULE",
        "RULES",
        "CHECK",
        "PROFILE",
        "NUMERICS",
        "SHARE_CARDS",
        "DRY",
    ],
)
def test_a_malformed_setting_is_refused_by_name(name):
    # Through env, since the Python that prepares the variables would refuse one of them first.
    words = ["env", f"UNCANNY_{name}=/no/such", *command(C_INTERFACE, DESCRIBE)]
    error = run(words, status=1).stderr
    assert f"UNCANNY_{name} must be" in error
    assert "/no/such" in error


@pytest.mark.parametrize("name", ["950PR_95", "950PR_1234", "950XX_9599", "910B4_9599"])
def test_only_a_950_takes_a_code_and_only_a_well_formed_one(name):
    assert "UNCANNY_SOC must be one of" in run_c(DESCRIBE, status=1, UNCANNY_SOC=name).stderr


def test_a_stream_cannot_be_destroyed_from_another_device():
    body = "ok(acl.aclrtSetDevice(1)); ok(acl.aclrtDestroyStream(first))"
    assert run_on_device(body, status=1, UNCANNY_DEVICES=2).stderr.startswith("107003 ")


def test_the_configuration_can_name_a_default_device(tmp_path):
    path = tmp_path / "acl.json"
    path.write_text('{"defaultDevice": {"default_device": "1"}}')
    body = f"""
        ok(acl.aclInit({bytes(path)}))
        new(acl.aclrtMalloc, SIZE, 0)
        print(new(acl.aclrtGetDevice).value)
    """
    assert run_c(body, UNCANNY_DEVICES=2).stdout == "1\n"


def test_a_process_exits_although_a_stream_is_stuck():
    body = """
        ok(acl.aclrtStreamWaitEvent(first, new(acl.aclrtCreateEventWithFlag, 0x20)))
        print(acl.aclrtSynchronizeStreamWithTimeout(first, 1))
    """
    assert run_on_device(body).stdout == "507046\n"


def test_idle_streams_sleep():
    body = """
        import pathlib, time
        ok(acl.aclrtMemsetAsync(memory, SIZE, 0, SIZE, first))
        ok(acl.aclrtSynchronizeStream(first))
        tasks = pathlib.Path("/proc/self/task").iterdir()
        (worker,) = (task for task in tasks if "uncanny-stream" in (task / "comm").read_text())
        while ") S " not in (worker / "stat").read_text():
            time.sleep(0.01)
        time.sleep(0.1)
        before = (worker / "status").read_text().partition("voluntary")
        time.sleep(0.1)
        print(before[2] == (worker / "status").read_text().partition("voluntary")[2])
    """
    assert run_on_device(body).stdout == "True\n"


def test_the_trace_shows_calls_and_tasks():
    body = "ok(acl.aclrtMemsetAsync(memory, SIZE, 7, SIZE, first)); acl.aclrtSynchronizeDevice()"
    trace = run_on_device(body, UNCANNY_LOG="trace").stderr
    assert "maxCount=64, value=7, count=64, stream=0x" in trace
    assert "task 1: gets fill; writes devPtr, 64 bytes at 0x" in trace
    assert "task 1: ran fill" in trace


def test_the_lazy_schedule_makes_an_early_read_stale():
    body = """
        import time
        ok(acl.aclrtMemsetAsync(memory, SIZE, 7, SIZE, first))
        ok(acl.aclrtMemcpyAsync(pinned, SIZE, memory, SIZE, D2H, first))
        time.sleep(0.05)
        early = ctypes.string_at(pinned, 1)[0]
        ok(acl.aclrtSynchronizeStream(first))
        print(early, ctypes.string_at(pinned, 1)[0])
    """
    assert run_on_device(body, UNCANNY_SCHEDULE="lazy").stdout == "0 7\n"


def test_the_management_library_names_the_chip():
    body = """
        info = (ctypes.c_char * 32 * 3)()
        query = ctypes.CDLL("libdrvdsmi_host.so").dsmi_get_chip_info
        print(query(0, info), info[0].value, info[1].value, query(1, info) != 0)
    """
    assert run_c(body, UNCANNY_SOC="Ascend950PR_9599").stdout == "0 b'Ascend' b'950PR_9599' True\n"


def test_cards_can_be_counted_before_the_visible_ones_are_chosen():
    body = """
        print(new(acl.drvGetDevNum).value)
        os.environ["ASCEND_RT_VISIBLE_DEVICES"] = "2"
        print(new(acl.aclrtGetDeviceCount).value)
    """
    assert run_c(body, UNCANNY_DEVICES=4).stdout == "4\n1\n"


def test_two_small_cards_with_expandable_segments_and_the_task_queue():
    body = """
        x = torch.arange(3_000_000, dtype=torch.int32)
        assert torch.equal((x.to("npu:1") + 1).to("npu:0").cpu(), x + 1)
        held = torch.empty(200 << 20, dtype=torch.uint8, device="npu:1")
        assert torch.npu.mem_get_info(1)[0] < 56 << 20 < torch.npu.mem_get_info(0)[0]
        try:
            torch.empty(200 << 20, dtype=torch.uint8, device="npu:1")
        except torch.OutOfMemoryError:
            print("full")
        del held
        torch.npu.empty_cache()
        print(torch.ones(200 << 20, dtype=torch.uint8, device="npu:1")[-1].item())
    """
    result = run_torch(
        body,
        UNCANNY_DEVICES=2,
        UNCANNY_MEMORY="256M",
        TASK_QUEUE_ENABLE=1,
        PYTORCH_NPU_ALLOC_CONF="expandable_segments:True",
    )
    assert result.stdout == "full\n1\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    "setting", ["TASK_QUEUE_ENABLE=1", "UNCANNY_SCHEDULE=lazy", "UNCANNY_CHECK=1"]
)
def test_the_torch_tests_pass_under_each_mode(setting):
    files = [str(path) for path in Path(__file__).parent.glob("test_torch_*.py")]
    run([sys.executable, "-m", "pytest", "-q", *files], **dict([setting.split("=")]))


def test_a_weight_retiled_on_the_default_stream_is_ready_for_other_streams():
    """As ggml loads a model: it never waits for that stream."""
    body = """
    from ctypes import c_int64, c_uint16
    acl.aclCreateTensor.restype = c_void_p
    FLOAT16, ND, size = 1, 2, c_size_t(2 * 16 * 32)
    values, shape, rank = (c_uint16 * 512)(*range(512)), (c_int64 * 2)(16, 32), c_size_t(2)
    weight, workspace, executor = new(acl.aclrtMalloc, size, 0), c_size_t(), c_void_p()
    ok(acl.aclrtMemcpy(weight, size, values, size, H2D))
    tensor = acl.aclCreateTensor(shape, rank, FLOAT16, None, c_int64(0), ND, shape, rank, weight)
    results = byref(workspace), byref(executor)
    ok(acl.aclnnTransMatmulWeightGetWorkspaceSize(c_void_p(tensor), *results))
    ok(acl.aclnnTransMatmulWeight(None, workspace, executor, None))
    ok(acl.aclrtMemcpyAsync(values, size, weight, size, D2H, first))
    tiles = [32 * row + 16 * tile + i for tile in range(2) for row in range(16) for i in range(16)]
    assert list(values) == tiles
    """
    run_on_device(body, UNCANNY_SCHEDULE="lazy")
