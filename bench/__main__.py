"""Times Uncanny beside its peers, and checks the values in the same run."""

import argparse
import dataclasses
import fnmatch
import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from .machine import measure_machine

if TYPE_CHECKING:
    from .contest import Result

HEADING = (
    f"{'row':34}{'ours ms':>9}{'peer ms':>9}  {'peer':12}{'ratio':>6}{'spread':>13}{'target':>7}"
    "  of limit"
)


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, got {text!r}")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("patterns", nargs="*", metavar="PATTERN", help="a row's name, or a glob such as 'resnet*'")
    add("--list", action="store_true", help="print the rows' names")
    add("--threads", type=positive, default=2, help="for each side (default: 2)")
    add("--rounds", type=positive, default=5, help="turns for each side (default: 5)")
    add("--json", type=Path, metavar="FILE", help="also write the results there")
    add("--chart", type=Path, metavar="FILE", help="also draw the ratios, as .svg or .png")
    return parser.parse_args()


def restart_under_fair_conditions(threads: int) -> None:
    """All of these are read when a process starts."""
    wanted = {
        # Otherwise the peer's page faults would count as our speed.
        "MALLOC_MMAP_MAX_": "0",
        "MALLOC_TRIM_THRESHOLD_": str(16 << 30),
        **dict.fromkeys(("MKL_NUM_THREADS", "OMP_NUM_THREADS", "UNCANNY_THREADS"), str(threads)),
    }
    if not wanted.items() <= os.environ.items():
        os.execve(sys.executable, sys.orig_argv, os.environ | wanted)


def format_result(result: "Result") -> str:
    share = f"{result.share_of_limit:4.0%} {result.limit}" if result.limit else ""
    spread = "{:.2f}-{:.2f}".format(*result.spread)
    notes = ["below target"] if result.ratio < result.target else []
    notes += [] if result.values_agree else [f"WRONG VALUES (error {result.error:.1e})"]
    return (
        f"{result.name:34}{1000 * result.seconds:9.2f}{1000 * result.peer_seconds:9.2f}  "
        f"{result.peer:12}{result.ratio:6.2f} {spread:>12}{result.target:7.2f}  "
        f"{share:13}{', '.join(notes)}"
    ).rstrip()


def main() -> int:
    arguments = parse_arguments()
    restart_under_fair_conditions(arguments.threads)
    from .contest import measure  # These import torch, which must see the conditions above.
    from .rows import all_rows

    rows, patterns = all_rows(), arguments.patterns or ["*"]
    for pattern in patterns:
        if not fnmatch.filter([row.name for row in rows], pattern):
            sys.exit(f"no row matches {pattern!r}; --list prints their names")
    rows = [row for row in rows if any(fnmatch.fnmatch(row.name, p) for p in patterns)]
    if arguments.list:
        print(*(row.name for row in rows), sep="\n")
        return 0

    machine = measure_machine(arguments.threads)
    print(
        f"{machine.processor}, {machine.threads} threads. Limits: "
        f"{machine.flops_per_second / 1e9:.0f} GFLOP/s, {machine.bytes_per_second / 1e9:.0f} GB/s."
    )
    print(HEADING, flush=True)
    results = []
    for row in rows:
        results.append(measure(row, machine, arguments.rounds))
        print(format_result(results[-1]), flush=True)
        if arguments.json:  # After each row, so that an interrupted run keeps what it has.
            report = {"machine": machine, "rows": results}
            arguments.json.write_text(json.dumps(report, default=dataclasses.asdict, indent=1))
    if arguments.chart:
        from .chart import draw

        draw(results, machine, arguments.chart)
    return 0 if all(result.values_agree for result in results) else 1


if __name__ == "__main__":
    sys.exit(main())
