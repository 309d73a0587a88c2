"""Tries MindSpore's public functions and layers on Ascend. See docs/internals/clients.md."""

import argparse
import fnmatch
import pickle
import sys
import tempfile
from collections import Counter
from pathlib import Path

from .judging import judge
from .lists import OUTCOMES, WRONG, read_lists, worse_than_listed, write_lists
from .subjects import subjects
from .trying import breaks_process, try_subject
from .workers import work_through


def sweep(folder, names, listed):
    """By subject, its outcome and the reason."""
    trials = work_through("Ascend", folder, try_subject, names, is_last=breaks_process)
    (folder / "trials.pickle").write_bytes(pickle.dumps(trials))

    def judged(some, **options):
        return work_through("CPU", folder, lambda name: judge(name, trials[name]), some, **options)

    verdicts = (
        dict.fromkeys(names, ("fails", "crashes or hangs"))
        | dict.fromkeys(trials, ("unchecked", "the CPU back end crashes"))
        | judged(trials)
    )
    # The CPU back end sometimes raises an error for what an earlier subject left behind.
    lost = [
        name for name, it in worse_than_listed(verdicts, listed).items() if it[0] == "unchecked"
    ]
    return verdicts | judged(lost, is_last=lambda name, verdict: True)


def group_of(name):
    path, _, member = name.rpartition(".")
    return f"{path.partition('.')[0]} {'classes' if member[0].isupper() else 'functions'}"


def summarise(verdicts):
    counts = Counter((group_of(name), outcome) for name, (outcome, _) in verdicts.items())
    for group, size in sorted(Counter(map(group_of, verdicts)).items()):
        print(f"{size} {group}: " + ", ".join(f"{counts[group, each]} {each}" for each in OUTCOMES))


def chosen_subjects(patterns):
    names, chosen = list(subjects()), set()
    for pattern in patterns:
        chosen.update(fnmatch.filter(names, pattern) or sys.exit(f"no subject matches {pattern}"))
    return [name for name in names if name in chosen]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="such as ops.relu or 'mint.*'")
    parser.add_argument("--failing", action="store_true", help="only what is not listed as passing")
    parser.add_argument("--update", action="store_true", help="rewrite the lists")
    parser.add_argument("--keep", type=Path, help="a new folder for the workers' logs and records")
    arguments = parser.parse_args()
    listed, names = read_lists(), chosen_subjects(arguments.patterns)
    if arguments.failing:
        names = [name for name in names if listed.get(name, ("",))[0] != "passes"]
    with tempfile.TemporaryDirectory() as temporary:
        folder = (arguments.keep or Path(temporary)).resolve()
        folder.mkdir(exist_ok=not arguments.keep)
        verdicts = sweep(folder, names, listed)
    summarise(verdicts)
    if arguments.update:
        kept = {name: listed[name] for name in subjects() if name in listed}
        write_lists(kept | {name: it for name, it in verdicts.items() if it[0] != WRONG})
    worse = worse_than_listed(verdicts, read_lists())
    for name, (outcome, why) in worse.items():
        print(f"{name} is worse than listed: {outcome}: {why}")
    return 1 if worse else 0


sys.exit(main())
