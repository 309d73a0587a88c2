import sys

import pytest

from uncanny.pytest_plugin import DOUBTED, LACKING, REFUSED, judge

from .shell import ROOT, run

SETTINGS = """
import os
def test_settings():
    print(*map(os.environ.get, ["UNCANNY_SOC", "UNCANNY_DEVICES", "ASCEND_OPP_PATH"]))
"""
ON_THE_DEVICE = """
import torch
def test_cards():
    assert (torch.npu.device_count(), torch.npu.get_device_name(1)) == (2, "Ascend910B2")
def test_refused():
    torch.ones([1] * 40).npu().add(1)
def test_fallback():
    torch.special.airy_ai(torch.ones(2).npu())
def test_plain_failure():
    assert 1 == 2
"""


def run_pytest(folder, tests, *options):
    (folder / "suite").mkdir()
    (folder / "suite" / "test_it.py").write_text(tests)
    command = [sys.executable, "-m", "pytest", "-p", "uncanny.pytest_plugin", "--tb=no", *options]
    return run(*command, cwd=folder, check=False, PYTHONPATH=ROOT / "python")


def test_it_does_nothing_unless_asked(tmp_path):
    output = run_pytest(tmp_path, SETTINGS, "-s").stdout
    assert "None None None" in output
    assert "Uncanny" not in output


def test_a_path_after_the_bare_option_is_no_chip(tmp_path):
    result = run_pytest(tmp_path, SETTINGS, "--npu", "suite")
    assert result.returncode == 0, result.stderr
    assert "as 1 x Ascend910B4" in result.stdout


@pytest.mark.parametrize(("words", "device"), [((), "npu:0"), (("--npu", "npu:1"), "npu:1")])
def test_a_project_keeps_its_own_option_of_that_name(words, device, tmp_path):
    (tmp_path / "conftest.py").write_text(
        'def pytest_addoption(parser):\n    parser.addoption("--npu", default="npu:0")\n'
    )
    tests = f"def test_it(request):\n    assert request.config.getoption('--npu') == {device!r}\n"
    result = run_pytest(tmp_path, tests, *words)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "Uncanny" not in result.stdout


@pytest.mark.parametrize(("option", "value"), [("--npu", "Pentium"), ("--npu-devices", "-3")])
def test_a_bad_setting_is_a_usage_error(option, value, tmp_path):
    result = run_pytest(tmp_path, SETTINGS, f"{option}={value}")
    assert result.returncode == pytest.ExitCode.USAGE_ERROR
    assert value in result.stderr


def test_settings_reach_xdist_workers_and_findings_come_back(tmp_path):
    output = run_pytest(tmp_path, ON_THE_DEVICE, "--npu=910B2", "--npu-devices=2", "-n1").stdout
    assert "2 failed, 2 passed" in output
    refusals, _, fallbacks = output.partition(REFUSED)[2].partition("ran these on the CPU")
    assert "in suite/test_it.py::test_refused\n" in refusals
    assert "test_plain_failure" not in refusals
    assert "airy_ai" in fallbacks


def test_what_we_lack_is_not_blamed_on_the_card():
    assert judge("aclnnX or aclnnXGetWorkspaceSize not in libopapi.so") == (LACKING, "aclnnX")
    assert judge("failed\nEZ9999: Uncanny lacks the type X\n")[0] == LACKING
    complex_input = "EZ1001: aclnnX: Tensor self not implemented for DT_COMPLEX64"
    assert judge(complex_input)[0] == LACKING
    assert judge(complex_input + " (chip rule from a report, a/b#1)")[0] == REFUSED


def test_breaches_that_only_warn_are_listed_under_their_test(tmp_path):
    tests = """
import os
def test_passes():
    os.write(2, b"[uncanny] rules: aclnnX: no such type (chip rule from a report, a/b#1)\\n")
"""
    summary = run_pytest(tmp_path, tests, "--npu").stdout.partition(REFUSED)[2]
    assert "aclnnX: no such type\n    in suite/test_it.py::test_passes" in summary


def test_a_cards_numerics_can_be_chosen_and_warnings_are_listed(tmp_path):
    tests = """
import os
def test_passes():
    assert os.environ["UNCANNY_NUMERICS"] == "card"
    os.write(2, b"[uncanny] doubt: aclnnX: it may be absent [unproven:X]\\n")
"""
    output = run_pytest(tmp_path, tests, "--npu-numerics=card").stdout
    assert "1 passed" in output
    assert "aclnnX: it may be absent" in output.partition(DOUBTED)[2]
