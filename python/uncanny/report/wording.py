"""The words that the screen and the page share."""

from __future__ import annotations

import shlex

from uncanny.report.answer import Answer, Memory, Report, Verdict

VERDICTS = {
    Verdict.RUNS: "nothing was found that would stop it",
    Verdict.FAILS: "it would fail",
    Verdict.UNKNOWN: "this run cannot tell",
}
DRY_RUN = "This was a dry run: large tensors were not computed, so values are meaningless."
WORKSPACES = "Operators' workspaces are not counted. A card needs room for them too."


def size(count: int) -> str:
    for unit, shift in ("GiB", 30), ("MiB", 20), ("KiB", 10):
        if count >> shift:
            return f"{count / (1 << shift):.2f} {unit}"
    return f"{count} bytes"


def printable(text: str) -> str:
    """Control characters would be commands to a terminal, and lone surrogates have no encoding."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def title(report: Report) -> str:
    return shlex.join(report.command)


def headline(answer: Answer) -> str:
    return f"{answer.chip}: {VERDICTS[answer.verdict]}"


def memory_line(memory: Memory) -> str:
    return (
        f"Card {memory.device}: at most {size(memory.peak)} of {size(memory.usable)} "
        f"({memory.peak / memory.usable:.0%}), with {size(memory.peak_in_tensors)} in tensors"
    )


def waived_line(answer: Answer) -> str:
    return "Waived: " + ", ".join(dict.fromkeys(item.waiver for item in answer.waived))
