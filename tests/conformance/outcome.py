"""What became of a case, and the checked-in lists that record it."""

import enum
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

DTYPES = ("float32", "float16", "bfloat16", "int64", "bool")
# "jit" goes through aclop wherever torch_npu can. "formats" allows the card's blocked formats.
PATHS = ("jit", "jit-formats", "formats")
LISTS = Path(__file__).parent / "outcomes"


class Kind(enum.IntEnum):
    """From best to worst. A case takes the worst kind among its samples."""

    PASSES = 0
    RULED = 1  # Refused by a chip rule, and right when that is lifted.
    OPEN = 2  # Differs where there is no one right answer.
    REFUSED = 3  # Refused or changed by torch_npu itself.
    FALLBACK = 4  # Run on the CPU by torch_npu's own fallback.
    FAILS = 5

    @property
    def label(self):
        return self.name.lower()


class Case(NamedTuple):
    entry: str
    dtype: str


class Outcome(NamedTuple):
    kind: Kind
    reason: str = ""
    sample: str = ""
    fatal: bool = False  # A crash or a hang, which no list excuses.


def read_lists(folder=LISTS):
    """Each line is `ENTRY DTYPE...`, followed by `: REASON` unless it passes."""
    outcomes = {}
    for path in folder.glob("*.txt"):
        kind = Kind[path.stem.upper()]
        for line in path.read_text().splitlines():
            head, _, reason = line.partition(": ")
            entry, *dtypes = head.split()
            outcomes |= {Case(entry, dtype): Outcome(kind, reason) for dtype in dtypes}
    return outcomes


def write_lists(outcomes, folder=LISTS):
    folder.mkdir(exist_ok=True)
    for kind in Kind:
        groups = defaultdict(list)
        for case, outcome in outcomes.items():
            if outcome.kind == kind:
                groups[case.entry, outcome.reason].append(case.dtype)
        lines = []
        for (entry, reason), dtypes in sorted(groups.items()):
            head = " ".join([entry, *sorted(dtypes, key=DTYPES.index)])
            lines.append(f"{head}: {reason}\n" if reason else f"{head}\n")
        path = folder / f"{kind.label}.txt"
        if lines:
            path.write_text("".join(lines))
        else:
            path.unlink(missing_ok=True)


def is_regression(outcome, listed):
    """Whether this outcome fails the run, given the listed one (None for an unlisted case)."""
    if outcome.fatal:
        return True
    if listed is None:
        return outcome.kind == Kind.FAILS
    return outcome.kind > listed.kind
