"""What a user sees last when a program dies of a known cause, and `uncanny explain`."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.runtime.programs import TORCH, run
from uncanny import cli, explaining
from uncanny.causes import CAUSES

DOCS = Path(__file__).parents[2] / "docs"

# Each stop in one process, since torch is slow to start.
STOPS = """
from uncanny import explaining
n = lambda *shape: torch.rand(shape).npu()
compiled = lambda function: torch.compile(function, backend="npu")
attend = lambda q: torch.nn.functional.scaled_dot_product_attention(q, q, q, dropout_p=0.5)

stops = {
    "window": lambda: torch.hann_window(400, device="npu"),
    "shapes": lambda: n(2, 3) @ n(4, 5),
    "rule": lambda: torch.ones(2, dtype=torch.float64).npu().expm1(),
    "operator": lambda: torch_npu.npu_top_k_top_p_sample(n(4, 4), n(4).int(), n(4)),
    "index": lambda: n(4).index_select(0, torch.tensor([9]).npu()).cpu(),
    "memory": lambda: torch.empty(2**36, device="npu"),
    "layout": lambda: n(1, 3, 4, 4).contiguous(memory_format=torch.channels_last),
    "host": lambda: torch_npu.npu_geglu(torch.ones(2, 4)),
    "converter": lambda: compiled(lambda x: x.roll(1))(n(4)),
    "dropout": lambda: compiled(attend)(n(1, 2, 4, 16)),
}
for name, stop in stops.items():
    try:
        stop()
    except Exception as error:
        print("==", name, explaining.last_words(error), "\\n--", error)
"""


@pytest.fixture(scope="module")
def stops(tmp_path_factory):
    script = tmp_path_factory.mktemp("stops") / "stops.py"
    script.write_text(TORCH + STOPS)
    sections = run([sys.executable, script]).stdout.split("== ")[1:]
    return {each.split()[0]: " ".join(each.split()).split(" -- ", 1) for each in sections}


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("window", "the client's. hann_window: With no `dtype`"),
        ("shapes", "the program's. The shapes of a matrix product"),
        ("rule", "a card's rule. This chip refuses"),
        ("operator", "something that Uncanny lacks. aclnnTopKTopPSample: "),
        ("index", "the program's. An operator or a kernel that was queued earlier"),
        ("memory", "a card's rule. The card's memory is full"),
        ("layout", "the client's. torch_npu refuses the channels_last"),
        ("host", "the client's. npu_geglu: An operator of torch_npu's was given"),
        ("converter", "the client's. aten.roll.default: torchair cannot"),
        ("dropout", "something that Uncanny lacks"),
    ],
)
def test_each_stop_is_given_to_its_owner(stops, name, words):
    assert f"The cause is {words}" in stops[name][0]


def test_a_rule_offers_to_run_on_only_if_it_would(stops):
    assert "UNCANNY_RULES=warn runs on" in stops["rule"][1]
    assert "k-axis" in stops["shapes"][1]
    assert "UNCANNY_RULES" not in stops["shapes"][1]


def test_the_explanation_comes_last_and_the_advice_works(tmp_path):
    body = """
    window = torch.hann_window(400, dtype=torch.float32, device="npu")
    torch.testing.assert_close(window.cpu(), torch.hann_window(400))
    print("advice works")
    torch.hann_window(400, device="npu")
    """
    script = tmp_path / "program.py"
    script.write_text("import torch, torch_npu\nif True:" + body)
    ended = run([sys.executable, script], status=1)
    assert ended.stdout == "advice works\n"
    assert ended.stderr.splitlines()[-1].startswith("[uncanny] What to do: Pass `dtype=")


@pytest.mark.parametrize(
    ("ending", "status", "speaks"),
    [
        ("raise RuntimeError('Failed to find function aclrtNothing')", 1, True),
        ("raise ValueError(507035)", 1, False),
        ("import code; code.InteractiveInterpreter().runsource('raise OSError(TEXT)')", 0, False),
    ],
)
def test_only_a_death_of_a_known_cause_is_explained(ending, status, speaks):
    start = "import uncanny.loader; uncanny.loader.activate(); TEXT = 'error code is 507035'\n"
    said = run([sys.executable, "-c", start + ending], status=status).stderr
    assert ("[uncanny]" in said) == speaks
    assert ("Uncanny lacks. aclrtNothing: " in said) == speaks


@pytest.mark.parametrize("name", ["UNCANNY_STRICT", "UNCANNY_AUTOLOAD"])
def test_a_misspelt_flag_is_refused(name):
    program = "import uncanny.loader, uncanny.mistakes as m; uncanny.loader.autoload()\n"
    ended = run([sys.executable, "-c", program + "m.CUSTOM_OP.forgive()"], 1, **{name: "ture"})
    assert f"{name} must be one of 0, off, false, no, 1, on, true, yes" in ended.stderr


def test_every_code_has_one_row():
    for cause in CAUSES:
        for code in cause.codes:
            assert [match.cause for match in explaining.matches(code.lower())] == [cause]


def test_a_cards_log_is_read_whatever_its_bytes():
    log = (
        b"step 161002 loss 0.3 \xff\r\n"
        b"EZ9999: errorStr: The DDR address of the MTE instruction is out of range.\r\n"
        b"RuntimeError: ACL stream synchronize failed, error code:507035\r\n"
    )
    command = [sys.executable, "-m", "uncanny", "explain", "-"]
    said = subprocess.run(command, input=log, capture_output=True, check=True).stdout.decode()
    assert "queued earlier" in said and "UNCANNY_CHECK=1" in said
    assert "refused a shape" not in said


def test_an_unknown_code_is_said_to_be(capsys):
    assert cli.main(["explain", "123456"]) == 1
    assert "no known code" in capsys.readouterr().err


@pytest.mark.parametrize(("language", "folder"), [("en", "guides"), ("zh", "zh")])
def test_the_troubleshooting_pages_are_current(language, folder, capsys):
    cli.main(["explain", "--markdown", "--language", language])
    assert capsys.readouterr().out == (DOCS / folder / "troubleshooting.md").read_text()
