"""The checker reports a result exactly when it depends on memory that was never written."""

import json
import sys

import pytest

from . import leftovers
from .programs import run

FOUND = {"found": True, "depends": True}
CLEAN = {"found": False, "depends": False, "right": True}


@pytest.fixture(scope="module")
def verdicts():
    words = [sys.executable, leftovers.__file__]
    return json.loads(run(words, status=66, UNCANNY_CHECK=1, UNCANNY_SCHEDULE="lazy").stdout)


@pytest.mark.parametrize("name", leftovers.SPOILT)
def test_a_tainted_result_is_found(verdicts, name):
    assert FOUND.items() <= verdicts[name].items()


@pytest.mark.parametrize("name", leftovers.SOUND)
def test_a_sound_result_is_right_and_is_no_finding(verdicts, name):
    assert verdicts[name] == CLEAN


def test_random_programs_are_judged_as_on_the_cpu(verdicts):
    programs = {name: each for name, each in verdicts.items() if name.startswith("random")}
    tainted = {name for name, each in programs.items() if each["depends"]}
    assert 0.2 < len(tainted) / len(programs) < 0.8
    assert {name for name, each in programs.items() if each["found"]} == tainted
    assert all(programs[name]["right"] for name in programs.keys() - tainted)
