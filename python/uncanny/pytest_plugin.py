"""`pytest --npu`: runs a test suite on Uncanny, and says what a failure would mean on a card.

pytest loads this wherever Uncanny is installed. Without its options it does nothing.
"""

import contextlib
import ctypes
import os
import re
import sys
from collections import defaultdict
from collections.abc import Generator
from typing import Any

import pytest

from uncanny import __version__, client_messages
from uncanny.errors import UncannyError
from uncanny.loader import activate
from uncanny.tree import Tree, recent_error

LACKING = "Uncanny lacks this; a card may well run it"
REFUSED = "A card refuses this"
DOUBTED = "A card may refuse this, or give another result"
FOUND = "The checker found this; a card would let it pass in silence"
FALLBACK = "torch_npu ran these on the CPU, as it would beside a card"
# What other projects' own option --npu takes. No chip has such a name.
DEVICE = re.compile(r"npu:\d+|\d{1,2}")


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("uncanny", "Ascend cards on a CPU").addoption
    add("--npu-devices", type=int, metavar="N", help="the number of cards; implies --npu")
    add(
        "--npu-numerics",
        choices=("required", "card", "exact"),
        help="how closely to follow a card's number formats; implies --npu",
    )
    add(
        "--npu-check",
        action="store_true",
        help="fail tests that race or misuse memory; implies --npu",
    )


@pytest.hookimpl(hookwrapper=True, trylast=True)  # type: ignore[untyped-decorator]
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None, Any, None]:
    """Starts before any conftest.py can import torch, in each xdist worker too.

    --npu is declared only after them, since some projects have an option of that name.
    """
    chip, options = _chosen_chip(args), early_config.known_args_namespace
    _apply_options(early_config, chip)
    yield
    is_taken = early_config.getoption("--npu", default=parser) is not parser
    if not is_taken and (chip is not None or options.help):
        # In `--npu tests/`, the second word is a path and not a chip.
        args[:] = ["--npu=" if word == "--npu" else word for word in args]
        parser.getgroup("uncanny").addoption(
            "--npu",
            nargs="?",
            const="",
            metavar="SOC",
            help="run on Uncanny; --npu=SOC picks the chip",
        )


def _chosen_chip(args: list[str]) -> str | None:
    """Empty for a bare --npu. None if there is none, or it names a device."""
    chip = None
    for word, following in zip(args, [*args[1:], ""]):
        name, has_value, value = word.partition("=")
        if name == "--npu" and not DEVICE.fullmatch(value if has_value else following):
            chip = value
    return chip


def _apply_options(early_config: pytest.Config, chip: str | None) -> None:
    options = early_config.known_args_namespace
    chosen = chip, options.npu_devices, options.npu_numerics
    if chosen == (None, None, None) and not options.npu_check:
        return
    devices = "" if options.npu_devices is None else str(options.npu_devices)
    settings = {
        "UNCANNY_SOC": chip,
        "UNCANNY_DEVICES": devices,
        "UNCANNY_NUMERICS": options.npu_numerics,
    }
    if options.npu_check:
        settings["UNCANNY_CHECK"] = "1"
    machine = _start({name: value for name, value in settings.items() if value})
    early_config.pluginmanager.register(Summary(machine), "uncanny-summary")
    if options.npu_check:
        early_config.pluginmanager.register(Checker(), "uncanny-checker")


def _start(settings: dict[str, str]) -> str:
    """Applies the settings, has the library check them, and describes the cards."""
    if "torch_npu" in sys.modules and not settings.items() <= os.environ.items():
        variables = " ".join(f"{name}={value}" for name, value in settings.items())
        raise pytest.UsageError(f"another plugin has imported torch_npu; set {variables} instead")
    os.environ.update(settings)
    try:
        tree = activate()
    except UncannyError as error:
        raise pytest.UsageError(str(error)) from None
    library, chip, count = tree.load_core(), tree.chip_name(), ctypes.c_uint32()
    if not chip or library.aclrtGetDeviceCount(ctypes.byref(count)) != 0:
        raise pytest.UsageError(recent_error(library) or "no device")
    return f"{count.value} x {chip}"


def judge(error: str) -> tuple[str, str] | None:
    """The heading under which an error belongs and its cause, if it comes from the device."""
    cause = client_messages.cause(error)
    return (LACKING if cause.is_lacking else REFUSED, cause.message) if cause else None


def _wait_for_the_device() -> None:
    client = sys.modules.get("torch_npu")
    if client is not None and client.npu.is_initialized():
        client.npu.synchronize()


class Checker:
    """Fails the test during which the library's checker finds something."""

    def __init__(self) -> None:
        self._library = Tree.find().load_core()
        self._library.uncanny_count_findings.restype = ctypes.c_uint64
        self._seen = 0

    @pytest.hookimpl(trylast=True)  # type: ignore[untyped-decorator]
    def pytest_runtest_call(self) -> None:
        """Follows the test's body, so that a fault in its queued work fails no later test."""
        _wait_for_the_device()

    @pytest.hookimpl(hookwrapper=True)  # type: ignore[untyped-decorator]
    def pytest_runtest_makereport(self) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if not report.passed:  # A body that raised was not followed by the wait.
            with contextlib.suppress(RuntimeError):
                _wait_for_the_device()
        new = self._library.uncanny_count_findings() - self._seen
        if not new:
            return
        self._seen += new
        self._library.uncanny_forget_kinds_of_findings()
        if report.passed:
            headlines = dict.fromkeys(client_messages.findings(report.capstderr))
            report.outcome = "failed"
            report.longrepr = f"--npu-check: {'; '.join(headlines) or 'see standard error'}"


class Summary:
    """Reads only reports, which xdist's workers send to the process that prints."""

    def __init__(self, machine: str) -> None:
        self._machine = machine
        # Heading -> cause -> the tests that met it.
        self._findings: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))

    def pytest_report_header(self) -> str:
        return f"npu: Uncanny {__version__} as {self._machine}"

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self.pytest_runtest_logreport(report)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        found = [(FALLBACK, name) for name in client_messages.fallbacks(report.capstderr)]
        found += [(REFUSED, call) for call in client_messages.breaches(report.capstderr)]
        found += [(DOUBTED, text) for text in client_messages.warnings(report.capstderr)]
        found += [(FOUND, headline) for headline in client_messages.findings(report.capstderr)]
        crash = getattr(report.longrepr, "reprcrash", None)
        if report.failed and (verdict := judge(crash.message if crash else report.longreprtext)):
            found.append(verdict)
        for heading, cause in found:
            tests = self._findings[heading][cause]
            if report.nodeid not in tests:
                tests.append(report.nodeid)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for heading in (REFUSED, FOUND, LACKING, DOUBTED, FALLBACK):
            if heading in self._findings:
                terminalreporter.section(heading)
            for cause, tests in sorted(self._findings.get(heading, {}).items()):
                others = f" and {len(tests) - 1} more" if len(tests) > 1 else ""
                terminalreporter.line(f"{cause}\n    in {tests[0]}{others}")
