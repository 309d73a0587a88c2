import sys

import pytest

from uncanny import loader
from uncanny.tree import Tree

from .shell import ROOT, run

TREE = Tree.find()
HOOK = (ROOT / "python" / "uncanny.pth").read_text()
REPORT = "import os; print(os.environ.get('ASCEND_HOME_PATH'))"


def run_with_hook(code, tmp_path, **variables):
    """Runs `code` beside a stand-in for torch_npu that opens a library by name, as that does."""
    (tmp_path / "torch_npu.py").write_text("import ctypes; ctypes.CDLL('libopapi.so').aclInit")
    path = f"{ROOT / 'python'}:{tmp_path}"
    return run(sys.executable, "-S", "-c", code, PYTHONPATH=path, check=False, **variables)


def test_the_hook_imports_nothing_else(tmp_path):
    code = f"import sys; before = set(sys.modules)\n{HOOK}print(*sorted(set(sys.modules) - before))"
    assert run_with_hook(code, tmp_path).stdout == "uncanny uncanny.hook\n"


def test_other_imports_leave_the_environment_alone(tmp_path):
    assert run_with_hook(f"{HOOK}import json; {REPORT}", tmp_path).stdout == "None\n"


def test_a_client_gets_our_libraries_even_beside_a_toolkit_with_no_card(tmp_path):
    result = run_with_hook(f"{HOOK}import torch_npu; {REPORT}", tmp_path, ASCEND_HOME_PATH=tmp_path)
    assert result.stdout == f"{TREE.root}\n", result.stderr


def test_the_hook_can_be_turned_off(tmp_path):
    result = run_with_hook(f"{HOOK}import torch_npu", tmp_path, UNCANNY_AUTOLOAD=0)
    assert "libopapi.so: cannot open" in result.stderr


@pytest.mark.parametrize("asked", [False, True])
def test_a_real_card_comes_first_unless_we_are_asked_for(asked, tmp_path, monkeypatch):
    monkeypatch.setattr(loader, "DEVICE_FOLDER", tmp_path)
    monkeypatch.setenv("ASCEND_HOME_PATH", str(TREE.root if asked else tmp_path))
    (tmp_path / "davinci_manager").touch()
    assert loader.reason_to_stand_aside(TREE) is None
    (tmp_path / "davinci0").touch()
    assert (loader.reason_to_stand_aside(TREE) is None) == asked


@pytest.mark.parametrize(
    "load", [f"{HOOK}import torch_npu", "ctypes.CDLL('libopapi.so')"], ids=["hook", "search path"]
)
def test_a_preloaded_library_finds_our_function_behind_its_own(load, tmp_path):
    (tmp_path / "hook.c").write_text("""
        #define _GNU_SOURCE
        #include <dlfcn.h>
        int aclrtGetDeviceCount(unsigned* count) {
          int (*ours)(unsigned*) = dlsym(RTLD_NEXT, "aclrtGetDeviceCount");
          int status = ours ? ours(count) : -1;
          *count += 100;
          return status;
        }""")
    run("gcc", "-shared", "-fPIC", tmp_path / "hook.c", "-o", tmp_path / "hook.so", "-ldl")
    code = (
        f"import ctypes\n{load}\ncount = ctypes.c_uint()\n"
        "print(ctypes.CDLL(None).aclrtGetDeviceCount(ctypes.byref(count)), count.value)"
    )
    variables = {"LD_PRELOAD": tmp_path / "hook.so", "LD_LIBRARY_PATH": TREE.core_library.parent}
    result = run_with_hook(code, tmp_path, UNCANNY_DEVICES=3, **variables)
    assert result.stdout == "0 103\n", result.stderr
