"""The outcomes, and the lists that say which one each subject has."""

from pathlib import Path

FOLDER = Path(__file__).parent / "outcomes"
# From the best to the worst. A subject "misleads" if MindSpore itself gives it a wrong value, and
# "fails" if it raises an error.
LISTED = ("passes", "misleads", "unchecked", "left_out", "fails")
# It has no list, so nothing can excuse it.
WRONG = "wrong"
OUTCOMES = (*LISTED, WRONG)


def worst(verdicts):
    """A verdict is an outcome and its reason."""
    return max(verdicts, key=lambda verdict: OUTCOMES.index(verdict[0]))


def read_lists():
    listed = {}
    for outcome in LISTED:
        for line in (FOLDER / f"{outcome}.txt").read_text().splitlines():
            name, _, reason = line.partition(": ")
            listed[name] = outcome, reason
    return listed


def write_lists(verdicts):
    for outcome in LISTED:
        chosen = sorted((name, why) for name, (its, why) in verdicts.items() if its == outcome)
        lines = [f"{name}: {why}\n" if why else f"{name}\n" for name, why in chosen]
        (FOLDER / f"{outcome}.txt").write_text("".join(lines))


def worse_than_listed(verdicts, listed):
    """A subject that no list has should pass."""
    return {
        name: (outcome, why)
        for name, (outcome, why) in verdicts.items()
        if OUTCOMES.index(outcome) > OUTCOMES.index(listed.get(name, ("passes",))[0])
    }
