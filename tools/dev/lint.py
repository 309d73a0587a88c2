"""./dev lint"""

from __future__ import annotations

from .build import build_site
from .environment import tool_variables
from .stages import ROOT, Report, call
from .tidy import run_clang_tidy

CPP_FOLDERS = ("bench", "examples", "include", "src", "tests")


def lint(fix: bool) -> int:
    report, variables = Report(), tool_variables()
    with report.stage("clang-format"):
        files = (path for folder in CPP_FOLDERS for path in (ROOT / folder).rglob("*"))
        sources = sorted(path for path in files if path.suffix in (".c", ".cpp", ".h"))
        mode = ["-i"] if fix else ["--dry-run", "--Werror"]
        call("clang-format", *mode, *sources, env=variables)
    with report.stage("ruff format"):
        call("ruff", "format", *([] if fix else ["--diff"]), env=variables)
    with report.stage("ruff check"):
        call("ruff", "check", *(["--fix"] if fix else []), env=variables)
    with report.stage("mypy"):
        call("mypy", env=variables)
    with report.stage("The manual's site"):
        build_site()
    with report.stage("clang-tidy"):
        run_clang_tidy()
    return report.finish()
