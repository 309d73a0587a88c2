"""The runner must catch wrong results, and must not excuse our failures."""

import pytest
import torch

from .blame import judge_error, judge_hazard, judge_success
from .outcome import Case, Kind, Outcome, is_regression, read_lists, write_lists
from .tolerance import MismatchError, compare_distributions, compare_values

CASE = Case("add", "float32")
CLIENT_TAG = "\n[ERROR] (PID:1, Device:0, RankID:-1) ERR01001 OPS invalid parameter"
MISSING = "aclnnAdd or aclnnAddGetWorkspaceSize not in libopapi.so, or libopapi.so not found."
FALLBACK = (
    "The operator 'aten::add' is not currently supported and will fall back to run on the CPU."
)


@pytest.mark.parametrize(
    ("message", "log", "kind"),
    [
        ("dim is out of range" + CLIENT_TAG, "", Kind.REFUSED),
        ("dim is out of range" + CLIENT_TAG, MISSING, Kind.FAILS),
        ("EZ1001: aclnnAdd: self has the wrong type" + CLIENT_TAG, "", Kind.FAILS),
        (MISSING + CLIENT_TAG, "", Kind.FAILS),
        ("an error of unknown origin", "", Kind.FAILS),
        ("output 0: 1 of 2 values differ", FALLBACK, Kind.FAILS),
    ],
)
def test_an_error_is_ours_unless_shown_otherwise(message, log, kind):
    assert judge_error(CASE, message, log).kind == kind


@pytest.mark.parametrize("path", [None, "formats", "jit"])
def test_a_rule_for_one_path_excuses_nothing_on_another(path):
    wrong = judge_error(
        Case("kthvalue", "float32"), "output 0: 1 of 2 values differ", "", path=path
    )
    hazard = judge_hazard(Case("index_add", "float32"), "#6 f32[5,5], -1, i64[5]", path)
    assert wrong.kind == (Kind.REFUSED if path == "jit" else Kind.FAILS)
    assert (hazard is not None) == (path == "jit")


def test_a_fallback_that_we_caused_is_a_failure():
    assert judge_success(FALLBACK) == Outcome(Kind.FALLBACK, "aten::add")
    warning = "[W1231 09:11:02] kernel [sinc] is not supported. Now this kernel is running"
    assert judge_success(warning + " on CPU.") == Outcome(Kind.FALLBACK, "sinc")
    assert judge_success(f"{MISSING}\n{FALLBACK}").kind == Kind.FAILS


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("wrong", [1.1e-2, float("nan"), float("inf")])
def test_a_small_element_cannot_hide_behind_a_large_one(dtype, wrong):
    exact = torch.tensor([1e-2, 1234.567], dtype=torch.float64)
    actual = torch.tensor([wrong, 1234.567]).to(dtype)
    with pytest.raises(MismatchError, match=r"1 of 2 values differ, at \[0\]"):
        compare_values(actual, exact.to(dtype), (0, 0), lambda: exact, elementwise=True)


def test_a_result_may_be_better_than_the_cpus():
    exact = torch.tensor([1.0], dtype=torch.float64)
    compare_values(exact.half(), exact.half() + 0.1, (0, 0), lambda: exact, elementwise=True)


def test_distributions_are_told_apart():
    a, b = torch.randn(2, 1024, generator=torch.Generator().manual_seed(0))
    compare_distributions(a, b, (0, 0), 1024)
    for other in (a + 0.5, a * 2, a * 0):
        with pytest.raises(MismatchError):
            compare_distributions(other, b, (0, 0), 1024)


def test_lists_survive_a_round_trip(tmp_path):
    outcomes = {
        CASE: Outcome(Kind.PASSES),
        Case("add", "bool"): Outcome(Kind.FAILS, "a reason: with a colon"),
        Case("sub", "int64"): Outcome(Kind.FALLBACK, "aten::sub"),
    }
    write_lists(outcomes, tmp_path)
    assert read_lists(tmp_path) == outcomes


def test_what_fails_the_run():
    passes, fails = Outcome(Kind.PASSES), Outcome(Kind.FAILS)
    assert is_regression(fails, passes)
    assert is_regression(Outcome(Kind.FALLBACK), passes)
    assert is_regression(fails, None)
    assert is_regression(fails._replace(fatal=True), fails)
    assert not is_regression(fails, fails)
    assert not is_regression(passes, fails)
