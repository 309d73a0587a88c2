"""Recognises what torch_npu and our libraries say in errors and on standard error."""

import re
from typing import NamedTuple

_FALLBACK = re.compile(r".*(?:fall ?back to run on the CPU|kernel is running on CPU).*")
_OPERATOR = re.compile(r"aten::[\w.]+|(?<=kernel \[)\w+|\w+(?=(?:\.out)? is not supported)")
_MISSING_SYMBOL = re.compile(r"(aclnn\w+) or \w+ ?GetWorkspaceSize not (?:in|found)")
_LIBRARY_ERROR = re.compile(r"E[A-Z]\d{4}: .*")
_BREACH = re.compile(r"^\[uncanny\] rules: (\w+: .*) \(chip rule from .*", re.MULTILINE)
_WARNING = re.compile(r"^\[uncanny\] (?:doubt|overflow|client defect): (.*)", re.MULTILINE)
_FINDING = re.compile(r"^\[uncanny\] check: (\D.*)", re.MULTILINE)


def fallbacks(text: str) -> list[str]:
    """The operators that torch_npu says it runs on the CPU. It says so once in a process."""
    lines = _FALLBACK.findall(text) if "CPU" in text else []
    return [found[0] if (found := _OPERATOR.search(line)) else line for line in lines]


def missing_symbol(text: str) -> str | None:
    """The aclnn operator that torch_npu looked for in vain."""
    found = _MISSING_SYMBOL.search(text)
    return found[1] if found else None


def library_error(text: str) -> str | None:
    """The first message of our libraries, from its code to the end of its line."""
    found = _LIBRARY_ERROR.search(text)
    return found[0] if found else None


class Cause(NamedTuple):
    is_lacking: bool  # Uncanny lacks it. Otherwise a card refuses it.
    message: str


def cause(error: str) -> Cause | None:
    """That of an error, if it comes from the device."""
    if symbol := missing_symbol(error):
        return Cause(True, symbol)
    message = library_error(error)
    if message is None:
        return None
    # Where a card is known to refuse complex numbers, a rule says so before the operator can.
    lacks_type = "not implemented for DT_COMPLEX" in message and "chip rule" not in message
    return Cause(lacks_type or "Uncanny" in message, message)


def breaches(text: str) -> list[str]:
    """The calls that a card would have refused, as UNCANNY_RULES=warn announces them."""
    return _BREACH.findall(text)


def warnings(text: str) -> list[str]:
    """The rules that only warn, the overflows, and the client's defects that we make up for."""
    return _WARNING.findall(text)


def findings(text: str) -> list[str]:
    """The headlines of the checker's reports."""
    return _FINDING.findall(text)
