"""Follows the guides from an empty folder.

The one on kernels is followed in tests/op_projects, and the one on serving in tests/vllm_client.
"""

import re

import pytest

from tests.models.agreement import from_hub
from tests.runtime.programs import run
from uncanny.cli import main as uncanny

from .pages import GUIDES, ROOT, blocks_of, commands_of

PAGES = sorted(set(GUIDES.glob("*.md")) - {GUIDES / "troubleshooting.md"})
RESNET = "timm/resnet18.a1_in1k"


@pytest.fixture
def follow(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda guide, **settings: run(["bash", "-ec", commands_of(guide)], **settings)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_python_comes_from_an_example(page):
    examples = [path.read_text() for path in (ROOT / "examples").rglob("*.py")]
    for language, text in blocks_of(page):
        assert language != "python" or any(text in example for example in examples), text


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_chinese_page_has_the_same_code(page):
    assert blocks_of(ROOT / "docs" / "zh" / page.name) == blocks_of(page)


def test_in_ci(follow):
    assert follow("test-in-ci").stdout.count("2 passed") == 2


def test_will_it_run(follow):
    said = follow("will-it-run").stdout
    assert said.count("status 1") == 2
    assert "It would not fit" in said
    [sample] = [text for language, text in blocks_of(GUIDES / "will-it-run.md") if not language]
    for line in sample.splitlines():
        assert line.strip().removesuffix("...") in said


def test_deploy_to_a_board(follow):
    result = from_hub(lambda _: follow("deploy-to-a-board", UNCANNY_STRICT=1), RESNET)
    assert "nothing to mend" in result.stdout
    assert re.findall(r"^Class (\d+)", result.stdout, re.M) == ["285"] * 2  # Egyptian cat.
    assert "check:" not in result.stderr


@pytest.mark.slow
def test_other_libraries(follow):
    said = follow("other-libraries").stdout
    assert "y = 3.00 x + 2.00, on npu:0" in said
    assert "diffusers ran on cpu" in said


@pytest.mark.slow
def test_the_practice_projects_use_only_what_a_card_accepts(follow):
    said = from_hub(lambda _: follow("follow-a-tutorial", UNCANNY_STRICT=1), RESNET).stdout
    assert re.search(r"resnet50.*\n.*cat", said)
    assert re.findall(r"^Class (\d+)", said, re.M) == ["285"] * 6
    assert "ConvActivationFusionPass" in said


def test_copying_the_examples_again_keeps_an_edit(tmp_path, capsys):
    assert uncanny(["examples", str(tmp_path)]) == 0
    (tmp_path / "classify.py").write_text("mine")
    (tmp_path / "add.c").unlink()
    assert uncanny(["examples", str(tmp_path)]) == 0
    assert (tmp_path / "classify.py").read_text() == "mine"
    assert (tmp_path / "add.c").exists()
    assert "Copied 1 files" in capsys.readouterr().out
    assert uncanny(["examples", str(tmp_path / "add.c")]) == 1
    assert "cannot write" in capsys.readouterr().err
