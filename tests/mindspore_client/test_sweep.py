"""This commit's share of the sweep, and the rule that no list can excuse a wrong value."""

from tests.rotation import turn

from .running import run
from .sweep.lists import WRONG, read_lists, worse_than_listed

TURNS = 4


def test_the_sweep_is_no_worse_than_listed():
    listed = sorted(read_lists())
    share = turn(listed, TURNS)
    # The pattern also finds subjects that no list has.
    patterns = ["*"] if share == listed else share
    run("python", "-m", "tests.mindspore_client.sweep", *patterns, timeout=3600)


def test_a_wrong_value_is_worse_than_anything_listed():
    listed = read_lists()
    verdicts = dict.fromkeys(listed, (WRONG, "result 0 differs"))
    assert worse_than_listed(verdicts, listed) == verdicts
