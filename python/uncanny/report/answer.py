"""The answer for one chip. The JSON file holds these classes as they are."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum


class Verdict(str, Enum):
    RUNS = "runs"
    FAILS = "fails"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Topic:
    heading: str
    verdict: Verdict  # What one item of this topic makes of the run.


# In the order in which they are shown.
TOPICS = {
    "refusal": Topic("The card would refuse", Verdict.FAILS),
    "memory": Topic("It would not fit", Verdict.FAILS),
    "finding": Topic("Races and misuse", Verdict.FAILS),
    "lacking": Topic("Uncanny lacks", Verdict.UNKNOWN),
    "crash": Topic("The program failed", Verdict.UNKNOWN),
    "unused": Topic("The npu was not used", Verdict.UNKNOWN),
    "doubt": Topic("The card may refuse, or go wrong", Verdict.RUNS),
    "client defect": Topic("Defects of the client that Uncanny makes up for", Verdict.RUNS),
    "overflow": Topic("Overflows", Verdict.RUNS),
    "fallback": Topic("Ran on the CPU, as it would beside a card", Verdict.RUNS),
    "leak": Topic("Leaks", Verdict.RUNS),
    "meaningless": Topic("Values that were read but not computed", Verdict.RUNS),
}


@dataclass
class Item:
    topic: str
    message: str
    lines: list[str] = field(default_factory=list)  # Each is FILE:LINE.
    waiver: str = ""


@dataclass(frozen=True)
class Tensor:
    bytes: int
    maker: str
    shape: list[int]
    line: str


@dataclass(frozen=True)
class Memory:
    """One process's use of one card, in bytes."""

    device: int
    usable: int
    peak: int
    peak_in_tensors: int
    peak_line: str
    overdrawn_line: str
    largest: list[Tensor]
    launches: int
    timeline: list[list[int]]  # What is reserved and what is in tensors, at even steps.


@dataclass(frozen=True)
class Answer:
    chip: str
    verdict: Verdict
    exit_status: int
    operators: int
    items: list[Item]
    waived: list[Item]
    memory: list[Memory]


@dataclass(frozen=True)
class Report:
    command: list[str]
    dry: bool
    answers: list[Answer]


def sections(answer: Answer) -> list[tuple[Topic, list[Item]]]:
    found = [(t, [item for item in answer.items if item.topic == k]) for k, t in TOPICS.items()]
    return [(topic, items) for topic, items in found if items]
