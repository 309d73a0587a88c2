import shlex
import shutil
import sys

import pytest

from uncanny import __version__
from uncanny.cli import COMMANDS, main
from uncanny.operators import read_operators
from uncanny.tree import DEFAULTS, LOCATIONS, Tree

from .shell import ROOT, TOOLS, assert_helps_and_has_a_version, run, uncanny

TREE = Tree.find()


def variables_after(script, **variables):
    output = run("bash", "-uc", f"{script} && env -0", **variables).stdout
    return dict(entry.split("=", 1) for entry in output.split("\0") if entry)


def test_version():
    assert uncanny("--version").stdout == f"uncanny {__version__}\n"


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"usage: uncanny {command}" in capsys.readouterr().out


@pytest.mark.parametrize("tool", TOOLS)
def test_every_tool_answers(tool):
    assert_helps_and_has_a_version(tool, PYTHONPATH=ROOT / "python")


def test_run_hands_over_arguments_variables_and_status():
    script = 'echo "$ASCEND_HOME_PATH|$1|$2"; exit 7'
    result = uncanny("run", "sh", "-c", script, "sh", "--help", "a $b", check=False)
    assert (result.returncode, result.stdout) == (7, f"{TREE.root}|--help|a $b\n")


def test_run_names_a_missing_command():
    result = uncanny("run", "no-such-program", check=False)
    assert result.returncode == 127
    assert result.stderr == "uncanny: no-such-program: command not found\n"


def test_env_keeps_the_users_values_as_text():
    awkward = "/a b/$(echo no)/'c'"
    command = shlex.join([sys.executable, "-m", "uncanny", "env"])
    found = variables_after(
        f'eval "$({command})" && eval "$({command})"',
        PYTHONPATH=ROOT / "python",
        LD_LIBRARY_PATH=awkward,
        TASK_QUEUE_ENABLE=2,
    )
    assert found["LD_LIBRARY_PATH"] == f"{TREE.root}/lib64:{awkward}"
    assert found["TASK_QUEUE_ENABLE"] == "2"


def test_set_env_follows_a_moved_tree(tmp_path):
    moved = Tree(tmp_path / "a $folder" / "cann")
    moved.root.mkdir(parents=True)
    shutil.copy(TREE.root / "set_env.sh", moved.root)
    found = variables_after(f"source {shlex.quote(str(moved.root))}/set_env.sh")
    expected = {}
    moved.export_to(expected)
    for name in (*LOCATIONS, *DEFAULTS, "LD_LIBRARY_PATH"):
        assert found[name] == expected[name]


def test_setenv_bash_is_set_env_by_another_name():
    found = variables_after(f"source {shlex.quote(str(TREE.root))}/bin/setenv.bash")
    assert found["ASCEND_HOME_PATH"] == str(TREE.root)


def test_the_tree_has_the_folders_that_build_scripts_expect():
    for path in (*LOCATIONS.values(), "include/acl/acl.h", "runtime/include/acl/acl.h", "compiler"):
        assert (TREE.root / path).exists()


@pytest.mark.parametrize("pattern", ["aclnnInplaceAdd", "inplace_add", "Inplace*dd"])
def test_ops_finds_an_operator(pattern, capsys):
    assert main(["ops", pattern]) == 0
    assert "aclnnInplaceAdd(" in capsys.readouterr().out


def test_ops_shows_types_and_onnx_operators(capsys):
    assert main(["ops", "leaky_relu"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert "type LeakyRelu(x; float negative_slope = 0) -> (y)" in lines
    assert any(line.startswith("ONNX LeakyRelu, as LeakyRelu(") for line in lines)


def test_ops_says_when_nothing_matches(capsys):
    assert main(["ops", "teleport"]) == 1
    assert "no operator matches 'teleport'" in capsys.readouterr().err


def test_every_listed_operator_is_exported():
    library = TREE.load_core()
    for operator in read_operators(TREE):
        assert hasattr(library, operator.name)
        assert hasattr(library, f"{operator.name}GetWorkspaceSize")


def test_the_manual_lists_the_current_operators(capsys):
    assert main(["ops", "--markdown"]) == 0
    page = (ROOT / "docs" / "reference" / "operators.md").read_text()
    is_current = page == capsys.readouterr().out
    assert is_current, "run: ./dev run uncanny ops --markdown > docs/reference/operators.md"
