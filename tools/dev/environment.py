"""The development environment under .dev/: compiler, libraries, PyTorch and tools."""

from __future__ import annotations

import fcntl
import hashlib
import importlib.util
import os
import re
import shlex
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from uncanny.tree import Tree, prepend_path

from .stages import ROOT, StageError, call, stage

HOME = ROOT / ".dev"
PREFIX = HOME / "env"
PYTHON = PREFIX / "bin" / "python"
HOOK = ROOT / "python" / "uncanny.pth"
PROJECT = ROOT / "pyproject.toml"
REQUIREMENTS = ROOT / "requirements"
# Clients that cannot live beside the others have a folder under requirements/ and a prefix here.
CLIENT_PREFIXES = HOME / "envs"


def tool_variables() -> dict[str, str]:
    """The environment in which we build and lint."""
    variables = dict(os.environ)
    # These would bring another toolchain's or another Python's files into ours.
    for name in ("CC", "CXX", "CFLAGS", "CXXFLAGS", "LDFLAGS", "PYTHONHOME", "VIRTUAL_ENV"):
        variables.pop(name, None)
    # Containers often set this. Each test's process would then compile sympy and transformers anew.
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    prepend_path(variables, "PATH", PREFIX / "bin")
    variables.setdefault("CCACHE_DIR", str(HOME / "ccache"))
    variables.update(
        CCACHE_BASEDIR=str(ROOT), CCACHE_DEPEND="1", CCACHE_NOHASHDIR="1", PYTHONNOUSERSITE="1"
    )
    return variables


def run_variables(prefix: Path = PREFIX) -> dict[str, str]:
    """The environment in which the programs of `prefix` find this checkout's build."""
    variables = tool_variables()
    prepend_path(variables, "PATH", prefix / "bin")
    prepend_path(variables, "PYTHONPATH", ROOT / "python")
    # In place of the entry point that an installed package has.
    variables["PYTEST_PLUGINS"] = "uncanny.pytest_plugin"
    Tree(ROOT / "build" / "cann").export_to(variables)
    for defaults in _existing(REQUIREMENTS / prefix.name, "variables.txt"):
        for name, value in re.findall(r"^(\w+)=(.*)", defaults.read_text(), re.M):
            variables.setdefault(name, value)
    return variables


def client_environments() -> list[str]:
    return sorted(path.parent.name for path in REQUIREMENTS.glob("*/pip.txt"))


def set_up(client: str | None = None) -> Path:
    """Brings the main environment, or a client's, up to date with requirements/.

    Returns its prefix. Quick when it already is.
    """
    if sys.platform != "linux":
        raise StageError(f"Uncanny runs on Linux alone, and this is {sys.platform}")
    prefix, folder = PREFIX, REQUIREMENTS
    if client:
        prefix, folder = CLIENT_PREFIXES.resolve() / client, REQUIREMENTS / client
    conda = _existing(folder, "libraries.txt", "codecs.txt", "conda.txt")
    pip = _existing(folder, "pip.txt", "alone.txt", "constraints.txt")
    HOME.mkdir(exist_ok=True)
    with (HOME / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _discard_if_moved()
        _when_changed(prefix, "conda", conda, lambda: _install_conda_packages(prefix, conda))
        if not pip:  # A toolchain, with no Python of its own.
            return prefix
        _when_changed(prefix, "pip", conda + pip, lambda: _install_pip_packages(prefix, folder))
        _when_changed(prefix, "commands", [PROJECT], lambda: _write_commands(prefix))
        _when_changed(prefix, "hook", [HOOK], lambda: _write_hook(prefix))
    return prefix


def _existing(folder: Path, *names: str) -> list[Path]:
    return [folder / name for name in names if (folder / name).exists()]


def _discard_if_moved() -> None:
    """An environment and a build both hold their own absolute path."""
    record = HOME / "location"
    if record.exists() and record.read_text() != str(ROOT):
        for folder in (PREFIX, CLIENT_PREFIXES, ROOT / "build", *ROOT.glob("build-*/")):
            shutil.rmtree(folder, ignore_errors=True)
    record.write_text(str(ROOT))


def _when_changed(prefix: Path, name: str, inputs: list[Path], action: Callable[[], None]) -> None:
    stamp = prefix / f".{name}-stamp"
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in inputs)).hexdigest()
    if not stamp.exists() or stamp.read_text() != digest:
        action()
        stamp.write_text(digest)


def _bootstrap_rattler() -> Path:
    target = HOME / "rattler"
    if (target / "rattler").exists():
        return target
    python = Path(sys.executable)
    if importlib.util.find_spec("pip") is None:
        if importlib.util.find_spec("ensurepip") is None:
            raise StageError("this Python has neither pip nor venv: install python3-pip")
        call(python, "-m", "venv", HOME / "pip", quiet=True)
        python = HOME / "pip" / "bin" / "python"
    call(python, "-m", "pip", "install", "--target", target, "py-rattler<1", quiet=True)
    return target


def _install_conda_packages(prefix: Path, lists: list[Path]) -> None:
    with stage(f"Installing {lists[-1].relative_to(ROOT)} into .dev/"):
        variables = {**os.environ, "PYTHONPATH": str(_bootstrap_rattler())}
        script = ROOT / "tools" / "fetch_conda.py"
        call(sys.executable, script, prefix, HOME / "conda", *lists, env=variables)
    # pip will not uninstall a package that has no RECORD.
    for package in ("torch", "torchvision"):
        for record in prefix.glob(f"lib/python3.*/site-packages/{package}-*.dist-info/RECORD"):
            record.unlink(missing_ok=True)


def _install_pip_packages(prefix: Path, folder: Path) -> None:
    python, packages = prefix / "bin" / "python", folder / "pip.txt"
    with stage(f"Installing {packages.relative_to(ROOT)} into .dev/"):
        options: list[object] = ["--quiet", "--no-compile"]
        for constraints in _existing(folder, "constraints.txt"):
            options += ["-c", constraints]
            # They hold for the user's own pip commands too.
            kept = Path(shutil.copy(constraints, prefix))
            (prefix / "pip.conf").write_text(f"[install]\nconstraint = {kept.as_uri()}\n")
        install = [python, "-m", "pip", "install", *options]
        call(*install, "-r", packages, env=tool_variables(), quiet=True)
        for alone in _existing(folder, "alone.txt"):
            call(*install, "--no-deps", "-r", alone, env=tool_variables(), quiet=True)
        # The rest is compiled when first imported, but this package would print warnings then.
        for client in {path.resolve() for path in prefix.glob("lib/*/site-packages/torch_npu")}:
            call(python, "-m", "compileall", "-q", client, quiet=True)


def _write_commands(prefix: Path) -> None:
    """The package's commands, as installing it would give them, but on the checkout's source."""
    python = str(prefix.resolve() / "bin" / "python")
    section = PROJECT.read_text().split("[project.scripts]")[1].split("\n[")[0]
    for name, module, function in re.findall(r'^([\w-]+) = "([\w.]+):(\w+)"', section, re.M):
        code = (
            f"import sys; sys.path.pop(0); sys.argv[0] = {name!r}; "
            f"from {module} import {function} as f; sys.exit(f())"
        )
        command = prefix / "bin" / name
        command.write_text(f'#!/bin/sh\nexec {shlex.join([python, "-c", code])} "$@"\n')
        command.chmod(0o755)


def _write_hook(prefix: Path) -> None:
    """The import hook, as installing the package would give it."""
    for packages in prefix.glob("lib/python3.*/site-packages"):
        (packages / HOOK.name).write_text(f"{HOOK.parent}\n{HOOK.read_text()}")
