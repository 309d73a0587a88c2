"""Lets Python tests run on the libraries that were built with ASan and UBSan."""

from __future__ import annotations

import shlex
import shutil
import subprocess
from pathlib import Path

from uncanny.tree import Tree, prepend_path

from .build import ADDRESS, RELEASE
from .environment import PREFIX, run_variables
from .stages import ROOT

COMPILER = PREFIX / "bin" / "g++"
# The runtime answers a failed allocation with an error, and its tests provoke one.
ASAN_OPTIONS = "allocator_may_return_null=1"
UBSAN_OPTIONS = "print_stacktrace=1"


def _lay_out_package(site: Path) -> Tree:
    """The package as it is when installed, with the sanitised binaries in its tree."""
    shutil.rmtree(site, ignore_errors=True)
    package = shutil.copytree(ROOT / "python" / "uncanny", site / "uncanny")
    for build in RELEASE, ADDRESS:
        shutil.copytree(build.folder / "cann", package / "cann", dirs_exist_ok=True)
    return Tree(package / "cann")


def _write_kernel_compiler(path: Path) -> Path:
    """Half of Ascend C is in its headers, so the kernels are sanitised too."""
    words = [str(COMPILER), "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    words.append("-fno-sanitize=integer-divide-by-zero")  # A kernel may do that, as on a card.
    path.write_text(f'#!/bin/sh\nunset LD_PRELOAD\nexec {shlex.join(words)} "$@"\n')
    path.chmod(0o755)
    return path


def sanitized_variables() -> dict[str, str]:
    """Both builds must be up to date."""
    site = ADDRESS.folder / "site"
    variables = run_variables()
    _lay_out_package(site).export_to(variables)
    prepend_path(variables, "PYTHONPATH", site)
    # ASan must come first in the process, and find the C++ library there to see exceptions.
    for library in "libstdc++.so", "libasan.so":
        found = subprocess.check_output([COMPILER, f"-print-file-name={library}"], text=True)
        prepend_path(variables, "LD_PRELOAD", Path(found.strip()))
    return variables | {
        # Python never frees much of its memory. The checker preloads an empty library before ASan.
        "ASAN_OPTIONS": f"{ASAN_OPTIONS}:detect_leaks=0:verify_asan_link_order=0",
        "UBSAN_OPTIONS": UBSAN_OPTIONS,
        "UNCANNY_CXX": str(_write_kernel_compiler(site / "g++")),
    }
