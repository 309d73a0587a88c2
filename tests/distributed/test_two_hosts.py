"""Two hosts of two ranks each, as network namespaces joined by a virtual cable."""

import os
import shutil
import subprocess

import pytest

from tests.distributed.failure_jobs import NO_WATCHDOG, errors_in
from tests.distributed.ranks import finish, start


def ip(words):
    subprocess.run(["ip", *words.split()], check=True, capture_output=True)


@pytest.fixture
def run_on_two_hosts(tmp_path):
    if not shutil.which("ip"):
        pytest.skip("making network namespaces needs the ip command")
    hosts = [f"uncanny-{os.getpid()}-{side}" for side in "ab"]

    def run(job, **settings):
        settings.update(HCCL_SOCKET_IFNAME="cable", GLOO_SOCKET_IFNAME="cable")
        return finish(
            *(
                start(job, 4, tmp_path, ranks, ["ip", "netns", "exec", host], **settings)
                for host, ranks in zip(hosts, [(0, 1), (2, 3)])
            )
        )

    try:
        try:
            for host in hosts:
                ip(f"netns add {host}")
            ip(f"link add cable netns {hosts[0]} type veth peer name cable netns {hosts[1]}")
        except subprocess.CalledProcessError as error:
            pytest.skip(f"no right to make network namespaces: {error.stderr.decode().strip()}")
        for number, host in enumerate(hosts, 1):
            ip(f"-n {host} address add 192.0.2.{number}/24 dev cable")
            ip(f"-n {host} link set cable up")
            ip(f"-n {host} link set lo up")
        yield run
    finally:
        for host in hosts:
            subprocess.run(["ip", "netns", "delete", host], capture_output=True)


def test_ddp_follows_one_process(run_on_two_hosts):
    run_on_two_hosts("training_jobs:data_parallel")


def test_collectives_agree_with_gloo(run_on_two_hosts):
    run_on_two_hosts("collective_jobs:against_gloo")


def test_a_rank_that_dies_is_named_on_both_hosts(run_on_two_hosts):
    errors = errors_in(run_on_two_hosts("failure_jobs:last_rank_dies", **NO_WATCHDOG))
    assert sorted(errors) == ["0", "1", "2"]
    assert all("rank 3" in error and "has died" in error for error in errors.values())


def test_a_fault_on_one_rank_fails_every_kind_of_call_on_both_hosts(run_on_two_hosts):
    run_on_two_hosts("failure_jobs:last_rank_faults", **NO_WATCHDOG)


@pytest.mark.slow
def test_a_cut_link_fails_every_rank(run_on_two_hosts):
    errors = errors_in(run_on_two_hosts("failure_jobs:link_is_cut", **NO_WATCHDOG))
    assert len(errors) == 4
    assert all("on another host" in error for error in errors.values())
