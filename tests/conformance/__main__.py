"""Compares npu with cpu over PyTorch's OpInfo database."""

import argparse
import contextlib
import fnmatch
import gc
import os
import sys
from collections import Counter, defaultdict

from .outcome import DTYPES, LISTS, PATHS, Kind, is_regression, read_lists, write_lists


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.conformance", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME_OR_GLOB", help="such as add or 'nn.functional.conv*'")
    add("--dtype", action="append", choices=DTYPES, help="may be repeated; default: all")
    add("--max-samples", type=int, metavar="N", help="run N samples of each case, spread evenly")
    add("--extreme", action="store_true", help="put NaN, inf, zeros and extremes into float32")
    add("--path", choices=PATHS, help="take another of torch_npu's paths, in float32")
    add("--failing", action="store_true", help="run only the cases that are listed as failing")
    add("--update", action="store_true", help="write the outcomes to the checked-in lists")
    add("--timeout", type=float, default=60, help="seconds after which a sample counts as hung")
    add("-v", "--verbose", action="store_true", help="also print refusals and fallbacks")
    arguments = parser.parse_args()
    if arguments.update and arguments.max_samples:
        parser.error("--update needs every sample, so it cannot go with --max-samples")
    if arguments.path and arguments.extreme:
        parser.error("--path cannot go with --extreme")
    return arguments


def select(cases, listed, arguments):
    def named(case, pattern):
        return fnmatch.fnmatchcase(case.entry, pattern) or case.entry.startswith(pattern + ".")

    for pattern in arguments.names:
        if not any(named(case, pattern) for case in cases):
            print(f"no entry matches {pattern}", file=sys.stderr)
    return [
        case
        for case in cases
        if any(named(case, pattern) for pattern in arguments.names or ["*"])
        and case.dtype in (arguments.dtype or DTYPES)
        and (not arguments.failing or (case in listed and listed[case].kind == Kind.FAILS))
    ]


def report_entry(outcomes, listed, verbose):
    """Prints a line for each distinct problem of one entry."""
    groups = defaultdict(list)
    for case, outcome in outcomes.items():
        regressed = is_regression(outcome, listed.get(case))
        if regressed or outcome.kind == Kind.FAILS or (verbose and outcome.kind != Kind.PASSES):
            was = f" (listed under {listed[case].kind.label})" if case in listed else ""
            groups[outcome.kind, outcome.reason, was].append(case)
    for (kind, reason, was), cases in groups.items():
        dtypes = ",".join(case.dtype for case in cases)
        sample = outcomes[cases[0]].sample
        print(f"{kind.name}{was} {cases[0].entry} {dtypes} | {sample} | {reason}", flush=True)


def summarise(unit, kinds):
    counts = Counter(kinds)
    share = f"; {counts[Kind.PASSES] / counts.total():.1%} of all pass" if counts else ""
    print(f"{counts.total()} {unit}: {', '.join(f'{k.label} {counts[k]}' for k in Kind)}{share}")


@contextlib.contextmanager
def silenced_standard_error():
    saved = os.dup(2)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)


def main():
    arguments = parse_arguments()
    # At these levels torch_npu logs each missing symbol that makes it take an older path.
    os.environ |= {"ASCEND_GLOBAL_LOG_LEVEL": "2", "UNCANNY_LOG": "info"}
    os.environ["UNCANNY_RULES"] = "warn"  # So that what a rule refuses is still compared.
    with silenced_standard_error():
        from .entries import all_cases  # Imports torch, which --help need not wait for.
        from .worker import Worker

    gc.freeze()  # Or each worker's collector would copy the whole heap.
    folder, cases = LISTS, all_cases()
    if arguments.extreme:
        # What torch_npu refuses or runs on the CPU would show nothing more.
        reaching_us = {case for case, o in read_lists().items() if o.kind <= Kind.RULED}
        folder = LISTS / "extreme"
        cases = [case for case in cases if case.dtype == "float32" and case in reaching_us]
    if arguments.path:
        folder = LISTS / arguments.path
        cases = [case for case in cases if case.dtype == "float32"]
    listed = read_lists(folder)
    by_entry = defaultdict(list)
    for case in select(cases, listed, arguments):
        by_entry[case.entry].append(case)

    outcomes = {}
    worker = Worker(arguments)
    try:
        for group in by_entry.values():
            found = {case: outcome for case in group if (outcome := worker.run(case))}
            report_entry(found, listed, arguments.verbose)
            outcomes |= found
    finally:
        worker.stop()

    summarise("cases", [outcome.kind for outcome in outcomes.values()])
    by_kind = sorted(outcomes, key=lambda case: outcomes[case].kind)
    summarise("entries", {case.entry: outcomes[case].kind for case in by_kind}.values())
    if arguments.update:
        write_lists({case: listed[case] for case in cases if case in listed} | outcomes, folder)
        return any(outcome.fatal for outcome in outcomes.values())
    return not outcomes or any(is_regression(o, listed.get(case)) for case, o in outcomes.items())


if __name__ == "__main__":
    sys.exit(int(main()))
