"""`uncanny report`."""

import json
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest

from tests.runtime.programs import C_INTERFACE, run

REPORT = [sys.executable, "-m", "uncanny", "report"]

TROUBLED = """import torch, torch_npu
x = torch.ones(1 << 20).npu()
torch.ones(2, dtype=torch.float64).npu().expm1()  # refusal
torch.special.airy_ai(x[:2])  # fallback
(x.half() * 1e3).square()  # overflow
with torch.npu.stream(torch.npu.Stream()):
    x.add_(1)  # finding
torch.npu.synchronize()
large = torch.zeros(25, 1 << 20, device="npu")  # peak
del large
"""

LLAMA_STEP = Path(__file__).parents[2] / "examples" / "report" / "llama_step.py"
TRAINING = LLAMA_STEP.read_text()
TRAINING += 'print("host", open("/proc/self/status").read().split("VmHWM:")[1].split()[0])'


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def report(program, *options, status, arguments=(), name="train.py", **settings):
    """What was printed, and each chip's answer."""
    Path(name).write_text(program)
    command = [*REPORT, "--json=r.json", "--html=r.html", *options, sys.executable, name]
    result = run([*command, *map(str, arguments)], status=status, **settings)
    return result.stdout, json.loads(Path("r.json").read_text())["answers"]


def lines_by_topic(answer):
    return {item["topic"]: item["lines"] for item in answer["items"]}


def line_of(program, comment):
    lines = program.splitlines()
    return next(f"train.py:{n}" for n, line in enumerate(lines, 1) if line.endswith(comment))


def test_each_kind_of_trouble_has_the_users_line():
    screen, [answer] = report(TROUBLED, status=1)
    topics = "refusal", "fallback", "overflow", "finding"
    assert lines_by_topic(answer) == {topic: [line_of(TROUBLED, topic)] for topic in topics}
    assert "Ascend910B4: it would fail" in screen and "Use float32" in screen
    [memory] = answer["memory"]
    assert memory["largest"][0]["shape"] == [25, 1 << 20]
    assert memory["largest"][0]["line"] == memory["peak_line"] == line_of(TROUBLED, "peak")
    assert memory["peak_in_tensors"] >> 20 == 104 <= memory["peak"] >> 20
    assert max(reserved for reserved, _ in memory["timeline"]) == memory["peak"]


def test_each_chip_has_its_own_answer():
    program = "import torch, torch_npu\nprint((torch.ones(2).bfloat16().npu() * 2).tolist())"
    _, answers = report(program, "--soc=910b,310P", status=1)
    verdicts = {answer["chip"]: answer["verdict"] for answer in answers}
    assert verdicts == {"Ascend910B4": "runs", "Ascend310P3": "fails"}


def test_warnings_fail_only_a_strict_report():
    program = "import torch, torch_npu\ntorch.special.airy_ai(torch.ones(2).npu() + 1)"
    report(program, status=0)
    report(program, "--strict", status=1)


def test_a_program_that_never_uses_the_npu_does_not_pass():
    screen, [answer] = report("print('trained')", status=3)
    assert list(lines_by_topic(answer)) == ["unused"]
    assert screen.startswith("trained\n")


@pytest.mark.parametrize(
    ("error", "topic", "status"),
    [
        ("no such key", "crash", 3),
        ("aclnnX or aclnnXGetWorkspaceSize not in libopapi.so", "lacking", 3),
        ("call failed\nEZ9999: vector core exception", "refusal", 1),
        ("NPU out of memory. Tried to allocate 2 GiB", "memory", 1),
    ],
)
def test_a_program_that_dies_is_told_whose_fault_it_is(error, topic, status):
    program = f"def work():\n    raise OSError({error!r})\nwork()"
    _, [answer] = report(program, status=status)
    assert lines_by_topic(answer) == {topic: ["train.py:2"]}


def test_a_program_that_prints_only_a_code_is_given_the_message():
    screen, _ = report(f"{C_INTERFACE}sys.exit(acl.aclrtSynchronizeDevice() > 0)", status=3)
    assert "EE1001: aclrtSynchronizeDevice: context pointer null" in screen


def test_a_waived_finding_is_listed_and_does_not_fail():
    fill = "ok(acl.aclrtMemset(new(acl.aclrtMalloc, SIZE, 0), SIZE, 0, SIZE))"
    program = f"{C_INTERFACE}ok(acl.aclrtSetDevice(0))\n{fill}"
    report(program, "--strict", status=1)
    Path("uncanny-waivers.txt").write_text("leak\n")
    screen, _ = report(program, "--strict", status=0)
    assert "Waived: leak" in screen


def test_a_malformed_waiver_is_named():
    Path("uncanny-waivers.txt").write_text("types Expm1\n")
    screen, _ = report(f"{C_INTERFACE}sys.exit(acl.aclInit(None) > 0)", status=3)
    assert "line 1 of" in screen


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.names, self.text = set(), ""
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.names.add(tag)

    def handle_data(self, data):
        self.text += data


def test_users_text_stays_text():
    markup = "<script>alert(1)</script><img src=x>"
    program = f"raise OSError({markup!r} + '\\x1b[2J')"
    screen, _ = report(
        program, status=3, name="<b>\u8bad\u7ec3.py", arguments=["</title><i>", "\udcff"]
    )
    page = Tags(Path("r.html").read_text(encoding="utf-8"))
    assert not page.names & {"script", "img", "b", "i"}
    assert markup in page.text and "<b>\u8bad\u7ec3.py:1" in page.text
    assert "\x1b" not in screen


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["--soc=910B,Pentium", "touch", "ran"], 2, "Pentium"),
        (["--soc=", "touch", "ran"], 2, "must be one of"),
        (["--html=no/folder.html", "touch", "ran"], 2, "cannot write"),
        ([], 2, "needs a command"),
        (["./absent"], 127, "command not found"),
    ],
)
def test_bad_usage_is_refused_before_anything_runs(words, status, cause):
    assert cause in run([*REPORT, *words], status=status).stderr
    assert not Path("ran").exists()


def test_a_dry_run_computes_small_tensors_and_lists_the_reads_of_others():
    program = """import torch, torch_npu
counts = torch.arange(4).npu().cumsum(0)
large = torch.ones(5 << 30, device="npu")
assert counts.tolist() == [0, 1, 3, 6]
(large[:4] + counts).sum().item()  # meaningless
torch.zeros(2, dtype=torch.float64).npu().expm1()  # refusal
"""
    screen, [answer] = report(program, "--dry", status=1)
    topics = "meaningless", "refusal"
    assert lines_by_topic(answer) == {topic: [line_of(program, topic)] for topic in topics}
    assert answer["memory"][0]["peak"] >> 30 == 20
    assert "values are meaningless" in screen


def test_a_dry_peak_is_the_real_one():
    sizes = 512, 1024, 2, 4, 2000
    dry, real = (report(TRAINING, *o, status=0, arguments=sizes)[1][0] for o in (["--dry"], []))
    assert dry["memory"] == real["memory"]
    assert dry["operators"] == real["operators"]


@pytest.mark.slow
def test_a_llama_of_seven_billion_parameters_does_not_fit():
    screen, [answer] = report(TRAINING, "--dry", status=1)
    assert "It would not fit" in screen
    assert answer["memory"][0]["peak_in_tensors"] > 4 * 4 * 6.7e9
    assert int(screen.split("host ")[1].split()[0]) < 3 << 20
