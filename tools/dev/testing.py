"""./dev test"""

from __future__ import annotations

import shutil
import subprocess
from collections import Counter
from collections.abc import Mapping, Sequence
from xml.etree import ElementTree

from .build import ADDRESS, RELEASE, THREAD, Build, build_tree, build_wheel
from .environment import HOME, PYTHON, run_variables, tool_variables
from .sanitized import ASAN_OPTIONS, UBSAN_OPTIONS, sanitized_variables
from .stages import ROOT, Report, call, say

RESULTS = HOME / "results"
IN_PARALLEL = ("-q", "--durations=10", "--numprocesses=2", "--dist=loadfile")
THREADED_LAYERS = ("base", "runtime")
# The graph engine, the readers of its files, and Ascend C.
SANITIZED_TESTS = (
    "tests/graph",
    "--ignore=tests/graph/test_limits.py",  # ASan cannot start under its caps on memory.
    "tests/graph_modes/test_types.py",
    "tests/ascendc/test_ascendc_kernels.py",
)


def run_ctest(build: Build, layers: Sequence[str] = (".*",)) -> None:
    variables = tool_variables()
    variables.pop("LD_LIBRARY_PATH", None)  # It may name the libraries of another build.
    variables.setdefault("UBSAN_OPTIONS", UBSAN_OPTIONS)
    variables.setdefault("ASAN_OPTIONS", ASAN_OPTIONS)
    suppressions = f'suppressions="{ROOT / "tests" / "cpp" / "tsan.supp"}"'
    variables.setdefault("TSAN_OPTIONS", f"{ASAN_OPTIONS}:die_after_fork=0:{suppressions}")
    RESULTS.mkdir(exist_ok=True)
    results = RESULTS / f"{build.folder.name}.xml"
    common = ["--output-on-failure", "--no-tests=error", "--timeout", "900", "--parallel", "2"]
    places = ["--test-dir", build.folder, "--output-junit", results]
    call("ctest", *places, *common, "--tests-regex", f"^({'|'.join(layers)})$", env=variables)


def _pytest(name: str, variables: Mapping[str, str], *arguments: object) -> None:
    call(PYTHON, "-m", "pytest", f"--junit-xml={RESULTS / name}.xml", *arguments, env=variables)


def _turn_of_commit() -> int:
    """Chooses the share of the long tests. A hash, unlike a count, is there in a shallow clone."""
    if not shutil.which("git"):
        return 0
    head = subprocess.run(["git", "rev-parse", "HEAD"], cwd=ROOT, capture_output=True, text=True)
    return int(head.stdout[:4], 16) if head.returncode == 0 else 0


def _count_results() -> Counter[str]:
    counts: Counter[str] = Counter()
    for path in RESULTS.glob("*.xml"):
        for case in ElementTree.parse(path).iter("testcase"):
            tags = {child.tag for child in case}
            failed = tags & {"failure", "error"}
            counts["failed" if failed else "skipped" if "skipped" in tags else "passed"] += 1
    return counts


def _run_under_address_sanitizer(report: Report) -> None:
    with report.stage("C++ tests under ASan and UBSan"):
        ADDRESS.compile("test_programs", "tree")
        run_ctest(ADDRESS)
    with report.stage("Python tests under ASan and UBSan"):
        _pytest("python-asan", sanitized_variables(), *IN_PARALLEL, *SANITIZED_TESTS)


def _run_every_suite(report: Report, everything: bool) -> None:
    # A second build takes as long as a share of the slow tests, so the two alternate.
    turn, sanitizes = divmod(_turn_of_commit(), 2)
    options = ["--all"] if everything else [] if sanitizes else [f"--turn={turn}"]
    if not everything:
        say(f"This commit's long work: {'ASan and UBSan' if sanitizes else f'TSan, {options[0]}'}")
    with report.stage("Release build"):
        RELEASE.compile()
    if report.failures:
        return
    with report.stage("C++ tests"):
        run_ctest(RELEASE)
    with report.stage("Wheel"):
        options.append(f"--wheel={build_wheel()}")
    with report.stage("Python tests"):
        _pytest("python", run_variables(), *IN_PARALLEL, *options)
    if everything or sanitizes:
        _run_under_address_sanitizer(report)
    if everything or not sanitizes:
        with report.stage("C++ tests under TSan"):
            THREAD.compile(*(f"test_{layer}" for layer in THREADED_LAYERS))
            run_ctest(THREAD, THREADED_LAYERS)


def test(everything: bool, pytest_arguments: list[str]) -> int:
    """Every suite, or pytest alone if there are arguments for it."""
    shutil.rmtree(RESULTS, ignore_errors=True)
    RESULTS.mkdir()
    report = Report()
    if pytest_arguments:
        options = ["--all"] if everything else []
        build_tree()
        with report.stage("Python tests"):
            _pytest("python", run_variables(), *options, *pytest_arguments)
    else:
        _run_every_suite(report, everything)
    status, counts = report.finish(), _count_results()
    failed = max(counts["failed"], report.failures)  # A stage may fail before its tests run.
    print(f"{counts['passed']} passed, {failed} failed, {counts['skipped']} skipped")
    return status
