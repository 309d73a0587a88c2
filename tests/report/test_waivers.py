"""Rules that only warn, and the file that waives rules and findings."""

import re
from pathlib import Path

import pytest

from tests.runtime.programs import run_c, run_on_device, run_torch
from uncanny.commands.rules import read_rules

REFERENCE = Path(__file__).resolve().parents[2] / "docs" / "reference"
LEAK = "new(acl.aclrtMalloc, SIZE, 0)"
FREE = """
for stream in first, second:
    ok(acl.aclrtDestroyStream(stream))
ok(acl.aclrtFree(memory)), ok(acl.aclrtFreeHost(pinned))
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "project" / ".git").mkdir(parents=True)
    (tmp_path / "project" / "src").mkdir()
    monkeypatch.chdir(tmp_path / "project" / "src")
    return tmp_path / "project"


def test_a_rule_is_waived_for_the_operators_that_are_named(project):
    (project / "uncanny-waivers.txt").write_text("types:Expm1  # Our card takes it.\n")
    body = r"""
import pytest
x = torch.ones(2, dtype=torch.float64)
torch.testing.assert_close(x.npu().expm1().cpu(), x.expm1())
torch.testing.assert_close(x.npu().expm1_().cpu(), x.expm1())
with pytest.raises(RuntimeError, match=r"\[types:RepeatInterleaveInt\]"):
    x.npu().repeat_interleave(2)
"""
    assert "Expm1" not in run_torch(body).stderr


@pytest.mark.parametrize(
    "text",
    [b"leak", b"\xef\xbb\xbf# why\r\n\r\n  LEAK : *  \r\n", b"race\nleak\n"],
)
def test_a_finding_is_waived(text, project):
    assert "[leak]" in run_on_device(FREE + LEAK, status=66, UNCANNY_CHECK=1).stderr
    (project / "uncanny-waivers.txt").write_bytes(text)
    assert run_on_device(FREE + LEAK, UNCANNY_CHECK=1).stderr == ""


def test_waivers_from_outside_the_repository_do_not_count(project):
    (project.parent / "uncanny-waivers.txt").write_text("leak\n")
    run_on_device(FREE + LEAK, status=66, UNCANNY_CHECK=1)
    run_on_device(FREE + LEAK, UNCANNY_CHECK=1, UNCANNY_WAIVERS="../../uncanny-waivers.txt")


@pytest.mark.parametrize("line", ["types Expm1", "types\uff1aExpm1", "a:b:c", ":Expm1"])
def test_a_malformed_line_is_named(line, project):
    (project / "uncanny-waivers.txt").write_text(f"leak\n{line}\n", encoding="utf-8")
    assert "line 2 of" in run_c("ok(acl.aclInit(None))", status=1).stderr


@pytest.mark.parametrize(
    ("line", "nearest"),
    [("leaks", "leak"), ("typs:Expm1", "types"), ("headsize:Flash*", "head-size")],
)
def test_a_misspelt_name_is_told_the_nearest(line, nearest, project):
    (project / "uncanny-waivers.txt").write_text(f"race\n{line}\n")
    error = run_c("ok(acl.aclInit(None))", status=1).stderr
    assert "line 2 of" in error and f'waives "{line.partition(":")[0]}"' in error
    assert f'The nearest is "{nearest}"' in error


def test_every_name_in_the_manual_and_the_rules_can_be_waived(project):
    names = {rule.statement.rpartition("[")[2][:-1] for rule in read_rules()}
    for page in "checking", "rules", "differences":
        text = (REFERENCE / f"{page}.md").read_text()
        for listed in re.findall(r"^(?:\| |- )((?:`[a-z0-9-]+`(?:, )?)+)(?: \||:)", text, re.M):
            names.update(re.findall("`(.*?)`", listed))
    assert {"head-size", "leak", "patch-conv3d", "torchair-argument"} < names
    (project / "uncanny-waivers.txt").write_text("\n".join(names))
    run_c("ok(acl.aclInit(None))")


def test_an_operator_with_no_evidence_runs_with_one_warning():
    body = """
torch.npu.set_compile_mode(jit_compile=False)
x = torch.tensor([-torch.inf, 1.0]).npu()
assert x.isneginf().tolist() == x.isneginf().tolist() == [True, False]
"""
    assert run_torch(body, UNCANNY_SOC="310B").stderr.count("[unproven:IsNegInf]") == 1


def test_the_known_defects_of_attention_are_warned_of():
    body = """
import sys
query, key = torch.ones(1, 2, 4, 16).half().npu(), torch.ones(1, 2, 800, 16).half().npu()
def attend(bias):
    options = {"num_heads": 2, "input_layout": "BNSD", "pse_shift": bias.half().npu()}
    result = torch_npu.npu_fused_infer_attention_score(query, key, key, **options)[0]
    torch.testing.assert_close(result.cpu(), query.cpu())

attend(torch.zeros(1, 2, 4, 800))
print("sound", file=sys.stderr, flush=True)
attend(torch.zeros(1, 1, 4, 800))
attend(torch.full((1, 2, 4, 800), -torch.inf).triu(700))
"""
    before, _, after = run_torch(body).stderr.partition("sound")
    assert "doubt" not in before
    assert "[bias-heads:" in after and "[infinite-bias:" in after
