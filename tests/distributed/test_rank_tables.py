"""Two jobs that read the same rank table never get each other's data."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.runtime.programs import environment

RANK = Path(__file__).with_name("table_rank.py")
VALUES = {"A": 1, "B": 100}
SUMS = {"A": "2 2 2", "B": "200 200 200"}

# The second is the order that pairs each rank with the other job's, if anything does.
ORDERS = ["A0 B0 A1 B1", "A0 B1 B0 A1", "B1 A1 A0 B0"]


class Shell:
    """Starts ranks in the background, and reads what they print."""

    def __init__(self, table):
        self.table = table
        self.process = subprocess.Popen(
            ["bash"],
            env=environment(UNCANNY_DEVICES=4, HCCL_CONNECT_TIMEOUT=300),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def start(self, name, prefix="", wrapper="{}"):
        """Returns once the rank is about to join."""
        words = shlex.join(map(str, [sys.executable, RANK, self.table, name[1], VALUES[name[0]]]))
        output = self.table.with_name(f"{name}-{self.process.pid}")
        os.mkfifo(output)
        self.type(f"{prefix} {wrapper.format(words)} >{output} </dev/null &")
        lines = output.open()
        assert lines.readline() == "joining\n"
        return lines

    def type(self, line):
        print(line, file=self.process.stdin, flush=True)


@pytest.fixture
def table(tmp_path):
    devices = [{"device_id": str(rank), "rank_id": str(rank)} for rank in range(2)]
    path = tmp_path / "ranks.json"
    path.write_text(json.dumps({"server_list": [{"server_id": str(path), "device": devices}]}))
    return path


@pytest.fixture
def shells(table):
    both = {job: Shell(table) for job in "AB"}
    yield both
    for shell in both.values():
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.process.pid, signal.SIGKILL)
        shell.process.communicate()


def results(ranks):
    outcome = {}
    for name, lines in ranks.items():
        with lines:
            outcome[name] = lines.read().strip()
    return outcome


def assert_right(ranks):
    assert results(ranks) == {name: SUMS[name[0]] for name in ranks}


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("variable", ["UNCANNY_JOB", "MASTER_PORT", "MS_SCHED_PORT"])
def test_jobs_with_names_of_their_own_keep_apart(order, variable, shells):
    settings = {"A": f"{variable}=2001", "B": f"{variable}=2002"}
    assert_right({name: shells["A"].start(name, settings[name[0]]) for name in order.split()})


def test_jobs_on_other_cards_keep_apart(shells):
    settings = {"A": "ASCEND_RT_VISIBLE_DEVICES=0,1", "B": "ASCEND_RT_VISIBLE_DEVICES=2,3"}
    assert_right({name: shells["A"].start(name, settings[name[0]]) for name in ORDERS[1].split()})


@pytest.mark.parametrize(
    ("prefix", "wrapper"),
    [
        ("", "{}"),
        ("MASTER_PORT=2001", "timeout 600 {}"),
        ("MASTER_PORT=2001", "setsid {}"),
        ("MASTER_PORT=2001 RANK_ID={rank}", "bash -c '{}; true'"),
        ("MASTER_PORT=2001 ASCEND_RT_VISIBLE_DEVICES={rank}", "{}"),
    ],
)
def test_jobs_from_different_shells_keep_apart(prefix, wrapper, shells):
    order = ORDERS[1].split()
    assert_right({n: shells[n[0]].start(n, prefix.format(rank=n[1]), wrapper) for n in order})


def test_a_name_joins_ranks_from_different_shells(shells):
    assert_right(
        {f"A{i}": shells[job].start(f"A{i}", "UNCANNY_JOB=x") for i, job in enumerate("AB")}
    )


def test_without_a_name_they_are_told_what_to_do(shells):
    ranks = {
        f"A{i}": shells[j].start(f"A{i}", "HCCL_CONNECT_TIMEOUT=1") for i, j in enumerate("AB")
    }
    assert all("EI0006" in text and "UNCANNY_JOB" in text for text in results(ranks).values())


@pytest.mark.parametrize("left", ["A0", "A1"])
def test_what_is_left_of_a_killed_job_joins_no_new_one(left, shells):
    with shells["A"].start(left, "MASTER_PORT=2001"):
        shells["A"].process.kill()
        assert_right({name: shells["B"].start(name, "MASTER_PORT=2001") for name in ("B1", "B0")})


def test_ranks_find_each_other_after_their_launcher_has_exited(shells, tmp_path):
    go = tmp_path / "go"
    os.mkfifo(go)
    first = shells["A"].start("A0", "MASTER_PORT=2001")
    late = f"""bash -c 'echo joining; read <{go}; exec {{}}'"""
    second = shells["A"].start("A1", "MASTER_PORT=2001", late)
    shells["A"].process.kill()
    shells["A"].process.wait()
    go.write_text("\n")
    assert second.readline() == "joining\n"
    assert_right({"A0": first, "A1": second})


@pytest.mark.parametrize("order", ["A0 B0 A1", "A1 B1 A0"])
def test_jobs_that_cannot_be_told_apart_are_refused(order, shells):
    ranks = {name: shells["A"].start(name) for name in order.split()}
    assert all("cannot be told apart" in text for text in results(ranks).values())


def test_a_double_that_comes_late_ends_the_job_that_may_be_mixed(table):
    def start(name):
        words = [sys.executable, RANK, table, name[1], str(VALUES[name[0]])]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        return subprocess.Popen(words, env=environment(UNCANNY_JOB="same"), text=True, **pipes)

    with start("A0") as first, start("A1") as second:
        assert [first.stdout.readline() for _ in range(2)] == ["joining\n", SUMS["A"] + "\n"]
        with start("B1") as double:
            assert "cannot be told apart" in double.communicate(timeout=300)[0]
        print(file=second.stdin, flush=True)
        for rank in (first, second):
            assert "cannot be told apart" in rank.communicate("\n", timeout=300)[0]
