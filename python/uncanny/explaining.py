"""Finds a message's cause in the table, and says it when a program dies."""

import atexit
import re
import sys
import textwrap
import traceback
from collections.abc import Iterator
from typing import NamedTuple

from uncanny import settings
from uncanny.causes import CAUSES, Cause

# A bare number is a code only after one of these words: it could be a size.
_CODE = re.compile(
    r"(?i:code|\b(?:error|err|ret|returned|result|status))\W{0,3}(?:is\W{1,3})?(\d{6})\b"
    r"|\b(E[A-Z]\d{4}|E\d{5})\b"
)
_MOST_CHAINED = 8


class Match(NamedTuple):
    cause: Cause
    name: str | None = None  # The operator, function or type that the message is about.


def matches(text: str) -> Iterator[Match]:
    """The most telling first. `text` is a code by itself, a message or a log."""
    codes = {text.strip().upper(), *(number or word for number, word in _CODE.findall(text))}
    for cause in CAUSES:
        if cause.pattern and (found := re.search(cause.pattern, text)):
            yield Match(cause, found.groupdict().get("name"))
        elif codes.intersection(cause.codes):
            yield Match(cause)


def describe(match: Match, language: str = "en") -> str:
    cause, name = match
    whose, meaning, mend = (
        getattr(w, language) for w in (cause.owner.value, cause.meaning, cause.mend)
    )
    subject = f"{name}: " if name else ""
    if language == "zh":
        return f"原因在于：{whose}。{subject}{meaning}\n处理：{mend}"  # noqa: RUF001
    lines = f"The cause is {whose}. {subject}{meaning}", f"What to do: {mend}"
    return "\n".join(textwrap.fill(line, 90, subsequent_indent="  ") for line in lines)


def _text_of(error: BaseException | None) -> str:
    """The messages of an error and of those that led to it, each with the line that raised it."""
    parts = []
    for _ in range(_MOST_CHAINED):
        if error is None:
            break
        frames = traceback.extract_tb(error.__traceback__, limit=-1)
        # Only the calls in that line count: its strings and numbers are not a message.
        calls = re.findall(r"\w+\(", frames[0].line or "") if frames else []
        parts += [*traceback.format_exception_only(error), *calls]
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    return "\n".join(parts)


def last_words(error: BaseException | None) -> str | None:
    match = next(matches(_text_of(error)), None)
    return describe(match) if match else None


def _say_last_words() -> None:
    error = getattr(sys, "last_value", None)
    trace = getattr(error, "__traceback__", None)
    # Test runners and prompts set last_value too, for errors that the program outlived.
    if trace is None or trace.tb_frame.f_back is not None or hasattr(sys, "ps1"):
        return
    if words := last_words(error):
        print(textwrap.indent(words, "[uncanny] "), file=sys.stderr)


def explain_at_exit() -> None:
    """Called before a client is imported, so that it speaks after the client's own handlers."""
    if settings.text("UNCANNY_LOG").lower() != "off":
        atexit.unregister(_say_last_words)
        atexit.register(_say_last_words)
