"""Decides whose fault a failed sample is. Whatever is not shown to be torch_npu's is ours."""

import fnmatch
import re
from pathlib import Path

import tomllib

from uncanny.client_messages import breaches, fallbacks, library_error, missing_symbol

from .outcome import Kind, Outcome

OUR_FAILED_CALL = re.compile(r".*(?:Uncanny|call aclnn\w+ failed|error code is \d+).*")
# torch_npu tags the errors of its own checks. 001 to 003 concern arguments, types and values, and
# 007 is "not supported". The dispatcher speaks for it where it registers no kernel.
CLIENT_REFUSAL = re.compile(r"ERR0[01]00[1237] (?:PTA|OPS)|Could not run '.*' with arguments from")


def _read_rules(name, kind="difference"):
    return tomllib.loads(Path(__file__).with_name(name).read_text())[kind]


CLIENT_DIFFERENCES = _read_rules("client_differences.toml")
CLIENT_HAZARDS = _read_rules("client_differences.toml", "hazard")
OPEN_RESULTS = _read_rules("open_results.toml")


def _one_line(text):
    return " ".join(text.strip().split("\n")[0].split())[:200]


def _rules_for(rules, case, sample, path):
    return [
        rule
        for rule in rules
        if any(fnmatch.fnmatchcase(case.entry, pattern) for pattern in rule["entries"])
        and case.dtype in rule.get("dtypes", [case.dtype])
        and path in rule.get("paths", [path])
        and re.search(rule.get("sample", ""), sample)
    ]


def _known_difference(rules, case, sample, path, message):
    for rule in _rules_for(rules, case, sample, path):
        if re.search(rule["symptom"], message):
            return rule["reason"]
    return None


def judge_hazard(case, sample, path):
    """The outcome of a sample that torch_npu cannot safely be given, or None for any other."""
    rules = _rules_for(CLIENT_HAZARDS, case, sample, path)
    return Outcome(Kind.REFUSED, rules[0]["reason"]) if rules else None


def judge_error(case, message, log, *, sample="", path=None, type_changed=False):
    """The outcome of a sample that raised `message` while the process wrote `log`."""
    if missing := missing_symbol(message + log):
        return Outcome(Kind.FAILS, f"{missing} is missing")
    if reason := _known_difference(OPEN_RESULTS, case, sample, path, message):
        return Outcome(Kind.OPEN, reason)
    if ours := library_error(message) or "".join(OUR_FAILED_CALL.findall(message)[:1]):
        return Outcome(Kind.FAILS, _one_line(ours))
    if reason := _known_difference(CLIENT_DIFFERENCES, case, sample, path, message):
        return Outcome(Kind.REFUSED, reason)
    if type_changed or CLIENT_REFUSAL.search(message):
        return Outcome(Kind.REFUSED, _one_line(message).split(". This could be")[0])
    return Outcome(Kind.FAILS, _one_line(message))


def judge_success(log):
    """The outcome of a sample whose results were right."""
    operators = fallbacks(log)
    if not operators:
        broken = breaches(log)
        # The first clause names the operator and the fault, and is the same for every sample.
        return Outcome(Kind.RULED, broken[0].split(",")[0]) if broken else Outcome(Kind.PASSES)
    if missing := missing_symbol(log):
        return Outcome(Kind.FAILS, f"{missing} is missing, so it left the device")
    return Outcome(Kind.FALLBACK, _one_line(operators[0]))
