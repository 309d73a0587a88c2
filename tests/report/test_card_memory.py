"""How much memory a program can have."""

import subprocess

import pytest

from tests.distributed import ranks
from tests.runtime.programs import C_INTERFACE, command, environment, run_c

TAKE = """
ok(acl.aclrtSetDevice(int(os.environ.get("DEVICE", 0))))
for gibibytes in os.environ["SIZES"].split():
    new(acl.aclrtMalloc, c_size_t(int(float(gibibytes) * 2**30)), 0)
free, total = c_size_t(), c_size_t()
ok(acl.aclrtGetMemInfo(1, byref(free), byref(total)))
print(f"{free.value / 2**30:.2f} of {total.value / 2**30:.2f}", flush=True)
"""


def test_a_card_of_64_gigabytes_has_less_for_programs():
    """vllm-project/vllm-ascend#1987"""
    refused = run_c(TAKE, status=1, UNCANNY_SOC="910B2", SIZES="58.92 3.47")
    assert "207001" in refused.stderr
    assert run_c(TAKE, UNCANNY_SOC="910B2", SIZES="58.92 1").stdout == "1.05 of 60.97\n"


@pytest.mark.parametrize("shares", [0, 1])
def test_processes_share_a_card_only_if_asked_to(shares):
    # A card that no other test uses.
    settings = {"UNCANNY_DEVICES": 40, "DEVICE": 38 + shares, "UNCANNY_MEMORY": "4G"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    holding = command(C_INTERFACE, TAKE, "sys.stdin.read()")
    settings["UNCANNY_SHARE_CARDS"] = shares
    with subprocess.Popen(holding, env=environment(SIZES=3, **settings), **pipes) as holder:
        holder.stdout.readline()
        assert run_c(TAKE, SIZES=0.5, **settings).stdout == f"{0.5 if shares else 3.5}0 of 4.00\n"
        run_c(TAKE, status=shares, SIZES=2, **settings)
    run_c(TAKE, SIZES=2, **settings)


def test_each_communicator_takes_its_buffers(tmp_path):
    """vllm-project/vllm-ascend#7656"""
    assert ranks.run("card_jobs:make_groups", 2, tmp_path, HCCL_BUFFSIZE=50).count("100 MiB") == 2
