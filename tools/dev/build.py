"""The CMake builds, the wheel and the manual's site."""

from __future__ import annotations

import platform
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from .environment import PREFIX, PYTHON, tool_variables
from .stages import ROOT, StageError, call, say

TOOLCHAIN = {
    "CMAKE_PREFIX_PATH": PREFIX,
    "CMAKE_C_COMPILER": PREFIX / "bin" / "gcc",
    "CMAKE_CXX_COMPILER": PREFIX / "bin" / "g++",
    "CMAKE_C_COMPILER_LAUNCHER": "ccache",
    "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
    "CMAKE_LINKER_TYPE": "MOLD",
    "Python_EXECUTABLE": PYTHON,
}


@dataclass(frozen=True)
class Build:
    # All builds lie at the same depth, where ccache sees the same relative paths.
    folder: Path
    settings: Mapping[str, object] = field(default_factory=dict)

    def is_configured(self) -> bool:
        return (self.folder / "build.ninja").exists()

    def configure(self) -> None:
        settings = {**TOOLCHAIN, "UNCANNY_TESTS": "ON", **self.settings}
        options = [f"-D{name}={value}" for name, value in settings.items()]
        call("cmake", "-GNinja", "-B", self.folder, *options, env=tool_variables(), quiet=True)

    def compile(self, *targets: str) -> None:
        if not self.is_configured():
            self.configure()
        call("ninja", "-C", self.folder, *targets, env=tool_variables())


RELEASE = Build(ROOT / "build")
ADDRESS = Build(ROOT / "build-asan", {"UNCANNY_SANITIZE": "address,undefined"})
THREAD = Build(ROOT / "build-tsan", {"UNCANNY_SANITIZE": "thread"})


def build_tree() -> None:
    """Brings build/cann up to date, silently if it already is."""
    if not RELEASE.is_configured():
        RELEASE.configure()
    command = ["ninja", "-C", str(RELEASE.folder), "tree"]
    routine = ("Entering directory", "Re-checking globbed", "no work to do")
    variables = tool_variables()
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as ninja:
        for line in ninja.stdout or []:
            if not any(text in line for text in routine):
                say(line.rstrip())
    if ninja.returncode != 0:
        raise StageError("the build failed")


def build_wheel() -> Path:
    """Packs dist/*.whl. Every object comes from ccache if the release build is current."""
    output = ROOT / "dist"
    shutil.rmtree(output, ignore_errors=True)
    settings = {**TOOLCHAIN, "UNCANNY_FETCH_LIBRARIES": "OFF"}
    options = [f"-Ccmake.define.{name}={value}" for name, value in settings.items()]
    options += ["-Cbuild-dir=build-wheel", "--no-build-isolation", "--no-deps"]
    variables = tool_variables()
    call(PYTHON, "-m", "pip", "wheel", *options, "-w", output, ".", env=variables, quiet=True)
    # The environment's sysroot earns this tag, and tests/install checks it.
    tag = f"--platform-tag=manylinux_2_28_{platform.machine()}"
    call(PYTHON, "-m", "wheel", "tags", "--remove", tag, *output.glob("*.whl"), quiet=True)
    return next(output.glob("*.whl"))


def build_site() -> None:
    """Fails on a broken link, or on a page that the navigation leaves out."""
    call(PYTHON, "-m", "mkdocs", "build", "--strict", env=tool_variables(), quiet=True)
