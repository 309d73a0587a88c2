"""From the evidence of a run to its answer."""

from __future__ import annotations

import bisect
import re
import signal
from collections.abc import Iterable, Iterator
from pathlib import Path

from uncanny import client_messages
from uncanny.report.answer import TOPICS, Answer, Item, Memory, Tensor, Verdict
from uncanny.report.running import Evidence
from uncanny.report.wording import size

STATUS_OF_FINDINGS = 66
LONGEST_MESSAGE = 600
_TRACEBACK = "Traceback (most recent call last):"
_FRAME = re.compile(r'^(?:\[rank\d+\]: )?  File "(.*)", line (\d+)', re.MULTILINE)
_EXCEPTION = re.compile(r"^(?:\[rank\d+\]: )?([\w.]+(?::.*)?)$", re.MULTILINE)
_INSTALLED = re.compile(r"-packages/|/lib/python3[\d.]*/|^<frozen|^<eval_with_key")
_OUT_OF_MEMORY = re.compile(r"(?:NPU )?out of memory[.:].*")


def _short(line: str) -> str:
    """A place in the folder where the report was asked for is given from there."""
    return line.removeprefix(f"{Path.cwd()}/")


def _merged(items: Iterable[Item]) -> list[Item]:
    """One item for each message, with all its lines."""
    lines: dict[tuple[str, str, str], dict[str, None]] = {}
    for item in items:
        known = lines.setdefault((item.topic, item.message, item.waiver), {})
        known.update(dict.fromkeys(_short(line) for line in item.lines if line))
    return [Item(topic, text, list(at), waiver) for (topic, text, waiver), at in lines.items()]


def _noticed(evidence: Evidence, waived: bool) -> Iterator[Item]:
    for notice in evidence.notices:
        kind, subject, message = notice["kind"], notice["subject"], notice["message"]
        if kind not in TOPICS or notice["waived"] != waived:
            continue
        is_named = subject and kind not in ("finding", "meaningless")
        text = f"{subject}: {message}" if is_named else message
        yield Item(
            "leak" if notice["waiver"] == "leak" else kind, text, [notice["line"]], notice["waiver"]
        )


def _fallbacks(evidence: Evidence) -> Iterator[Item]:
    """torch_npu announces a fallback and then downloads its inputs, which has the user's line."""
    downloads = sorted(
        (int(notice["subject"]), notice["line"])
        for notice in evidence.notices
        if notice["kind"] == "output"
    )
    length = 0
    for line in evidence.errors.splitlines(keepends=True):
        length += len(line)
        for operator in client_messages.fallbacks(line.decode(errors="replace")):
            following = bisect.bisect_left(downloads, (length, ""))
            yield Item("fallback", operator, [at for _, at in downloads[following : following + 1]])


def _ending(status: int) -> str:
    if status < 0:
        return f"It was ended by a signal: {signal.strsignal(-status)}"
    return f"It exited with status {status}"


def _failures(evidence: Evidence) -> Iterator[Item]:
    """What ended the program. Each process of a job may have left a traceback."""
    errors = evidence.errors.decode(errors="replace")
    tracebacks = errors.split(_TRACEBACK)[1:]
    crash = Item("crash", _ending(evidence.status))
    is_explained = False
    for text in tracebacks or [errors]:
        own = [f"{path}:{n}" for path, n in _FRAME.findall(text) if not _INSTALLED.search(path)]
        item = None
        if found := _OUT_OF_MEMORY.search(text):
            item = Item("memory", found[0][:LONGEST_MESSAGE], own[-1:])
        elif cause := client_messages.cause(text):
            item = Item("lacking" if cause.is_lacking else "refusal", cause.message, own[-1:])
        elif tracebacks and (own or not crash.lines) and (found := _EXCEPTION.search(text)):
            crash = Item("crash", found[1][:LONGEST_MESSAGE], own[-1:])
        if item:
            is_explained = True
            yield item
    if is_explained:
        return
    # A program that calls the C interface itself often prints only a code.
    failed = [notice["message"] for notice in evidence.notices if notice["kind"] == "error"]
    if failed:
        crash.message += f"\nThe last call to fail said: {failed[-1][:LONGEST_MESSAGE]}"
    yield crash


def _memory(evidence: Evidence) -> list[Memory]:
    memories = []
    for device in (device for usage in evidence.usages for device in usage["devices"]):
        largest = [Tensor(**t | {"line": _short(t["line"])}) for t in device["largest"]]
        lines = {key: _short(device[key]) for key in ("peak_line", "overdrawn_line")}
        memories.append(Memory(**device | lines | {"largest": largest}))
    return sorted(memories, key=lambda memory: (memory.device, -memory.peak))


def _overdrafts(memories: list[Memory]) -> Iterator[Item]:
    """Only a dry run goes on past a card's size."""
    for memory in memories:
        if memory.peak > memory.usable:
            text = (
                f"Card {memory.device} has {size(memory.usable)}, and the program needs "
                f"{size(memory.peak)}. It runs out here"
            )
            yield Item("memory", text, [memory.overdrawn_line])


def _verdict(items: list[Item], strict: bool) -> Verdict:
    verdicts = {TOPICS[item.topic].verdict for item in items}
    has_warnings = any(
        TOPICS[item.topic].verdict is Verdict.RUNS and item.topic != "meaningless" for item in items
    )
    if Verdict.FAILS in verdicts or (strict and has_warnings):
        return Verdict.FAILS
    return Verdict.UNKNOWN if Verdict.UNKNOWN in verdicts else Verdict.RUNS


def judge(chip: str, evidence: Evidence, strict: bool) -> Answer:
    memories = _memory(evidence)
    operators = sum(usage["operators"] for usage in evidence.usages)
    items = [*_noticed(evidence, waived=False), *_overdrafts(memories), *_fallbacks(evidence)]
    has_findings = any(item.topic in ("finding", "leak") for item in items)
    if evidence.status != 0 and not (evidence.status == STATUS_OF_FINDINGS and has_findings):
        items += _failures(evidence)
    elif operators == 0:
        advice = 'No operator ran on a card. Name the device, as in .to("npu"): "auto" may miss it'
        items.append(Item("unused", advice))
    items = _merged(items)
    waived = _merged(_noticed(evidence, waived=True))
    verdict = _verdict(items, strict)
    return Answer(chip, verdict, evidence.status, operators, items, waived, memories)
