"""The report as text, short enough for one screen. The files have all of it."""

from __future__ import annotations

from collections.abc import Iterator

from uncanny.report import wording
from uncanny.report.answer import Answer, Item, Report, sections

MOST_ITEMS = 5
MOST_LINES = 3


def _item(item: Item) -> Iterator[str]:
    places = ", ".join(item.lines[:MOST_LINES])
    if len(item.lines) > MOST_LINES:
        places += f" and {len(item.lines) - MOST_LINES} more"
    first, *rest = item.message.splitlines()
    yield "    " + (f"{places}: " if places else "") + first
    yield from (f"        {line.strip()}" for line in rest)
    if item.waiver and item.topic != "meaningless":
        yield f"        To waive it: {item.waiver}"


def _answer(answer: Answer) -> Iterator[str]:
    yield f"\n{wording.headline(answer)} ({answer.operators:,} operators ran)"
    for topic, items in sections(answer):
        yield f"  {topic.heading}"
        for item in items[:MOST_ITEMS]:
            yield from _item(item)
        if len(items) > MOST_ITEMS:
            yield f"    and {len(items) - MOST_ITEMS} more, which --html and --json list"
    if answer.memory:
        yield "  Memory"
    for memory in answer.memory:
        place = f"{memory.peak_line}: " if memory.peak_line else ""
        yield f"    {place}{wording.memory_line(memory)}"
    if answer.waived:
        yield f"  {wording.waived_line(answer)}"


def render(report: Report) -> str:
    lines = [f"\nReport on {wording.title(report)}"]
    if report.dry:
        lines.append(wording.DRY_RUN)
    for answer in report.answers:
        lines += _answer(answer)
    if any(answer.memory for answer in report.answers):
        lines.append(f"\n{wording.WORKSPACES}")
    return wording.printable("\n".join(lines))
