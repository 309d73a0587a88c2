"""The wheel that ./dev builds, installed outside the checkout."""

import os
import re
import shutil
from pathlib import Path

import pytest

from .shell import ROOT, TOOLS, assert_helps_and_has_a_version, install_in_new_venv, run, uncanny

GLIBC = re.compile(r"lib(c|m|dl|pthread|rt)\.so\.\d|ld-linux.*")
SCRIPT = "import torch; print((torch.ones(2).npu() + 1).cpu().tolist())"


@pytest.fixture(scope="module")
def venv(request, tmp_path_factory):
    wheel = request.config.getoption("--wheel")
    if not wheel:
        pytest.skip("needs --wheel, which ./dev test passes")
    return install_in_new_venv(tmp_path_factory.mktemp("wheel") / "a venv", Path(wheel).resolve())


@pytest.fixture(scope="module")
def tree(venv):
    return next(venv.parent.glob("lib/python3*/site-packages/uncanny/cann")).resolve()


def binaries(tree):
    files = [path for path in tree.rglob("*") if path.is_file()]
    found = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
    assert tree / "lib64" / "libascendcl.so" in found
    return found


def test_a_plain_script_needs_no_variable_and_no_extra_import(venv):
    assert run(venv / "python", "-c", SCRIPT, cwd=venv).stdout == "[2.0, 2.0]\n"


def test_doctor_is_content(venv, tree):
    report = run(venv / "uncanny", "doctor", cwd=venv).stdout
    assert str(tree) in report
    assert "agrees with the CPU" in report
    assert all(line.startswith("ok") for line in report.splitlines()), report


@pytest.mark.parametrize("tool", TOOLS)
def test_every_tool_is_installed_and_answers(venv, tool):
    assert_helps_and_has_a_version(venv / tool)


def test_its_pytest_plugin_is_found_and_gives_no_warning(venv, tmp_path):
    (tmp_path / "test_mine.py").write_text("def test_passes(): pass")
    result = run(venv / "python", "-m", "pytest", "-W", "error", "--npu-devices=1", cwd=tmp_path)
    assert "1 passed in" in result.stdout


def test_tutorial_mode_comes_with_it(venv):
    script = "import acl; acl.rt.set_device(0); print(acl.rt.free(acl.rt.malloc(8, 0)))"
    result = run(venv / "uncanny", "run", "--tutorial", venv / "python", "-c", script, cwd=venv)
    assert (result.stdout, result.stderr.count("TutorialWarning")) == ("0\n", 1)


def test_the_examples_come_with_it(venv, tmp_path):
    run(venv / "uncanny", "examples", tmp_path / "installed")
    uncanny("examples", tmp_path / "checkout")
    assert (tmp_path / "installed" / "requirements" / "vllm" / "pip.txt").exists()
    run("diff", "--recursive", tmp_path / "installed", tmp_path / "checkout")
    assert os.access(tmp_path / "installed" / "serve" / "package.sh", os.X_OK)


def test_it_pulls_in_no_torch(tree):
    metadata = next(tree.parents[1].glob("uncanny_npu-*.dist-info/METADATA")).read_text()
    assert "Requires-Dist: torch" not in metadata


def test_it_holds_the_whole_tree(tree):
    def files(root):
        return {path.relative_to(root) for path in root.rglob("*") if path.suffix in (".h", ".so")}

    assert files(tree) == files(ROOT / "build" / "cann")
    assert (tree / "set_env.sh").exists()
    assert (tree / "opp").is_dir()


def test_binaries_need_only_glibc_2_28_and_each_other(tree):
    for binary in binaries(tree):
        text = run("readelf", "--dynamic", "--version-info", binary).stdout
        for library in re.findall(r"Shared library: \[(.*)\]", text):
            assert GLIBC.fullmatch(library) or (tree / "lib64" / library).exists(), binary
        assert all(int(minor) <= 28 for minor in re.findall(r"GLIBC_2\.(\d+)", text)), binary
        for run_path in re.findall(r"Library r(?:un)?path: \[(.*)\]", text):
            assert Path(run_path.replace("$ORIGIN", str(binary.parent))).resolve() == tree / "lib64"


@pytest.mark.slow(together="source builds")
@pytest.mark.parametrize("route", ["folder", "git"])
def test_pip_builds_it_from_source(route, tmp_path, monkeypatch):
    if not shutil.which("git") or not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    run("git", "clone", "--quiet", ROOT, tmp_path / "source")
    # With the same relative paths in both routes, the second finds its objects in ccache.
    monkeypatch.setenv("CMAKE_CXX_COMPILER_LAUNCHER", "ccache")
    monkeypatch.setenv("SKBUILD_BUILD_DIR", "build")
    monkeypatch.setenv("CCACHE_BASEDIR", str(tmp_path))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    source = tmp_path / "source" if route == "folder" else f"git+{(tmp_path / 'source').as_uri()}"
    venv = install_in_new_venv(tmp_path / "venv", source)
    shutil.rmtree(tmp_path / "source")
    assert run(venv / "python", "-c", SCRIPT, cwd=venv).stdout == "[2.0, 2.0]\n"
    for tool in TOOLS:
        assert_helps_and_has_a_version(venv / tool)
