"""Each function that a client may look for is exported, or we know what it does without."""

import re
from importlib.util import find_spec
from pathlib import Path

import pytest
import tomllib

from tests.client_environment import ClientEnvironment
from uncanny.tree import Tree

from . import binaries

HERE = Path(__file__).parent
ABSENT = tomllib.loads((HERE / "absent.toml").read_text())


def torch_npu_folder():
    return Path(find_spec("torch_npu").origin).parent


def torch_npu_libraries():
    return list(torch_npu_folder().rglob("*.so"))


def mindspore_libraries():
    """Its own, without the kernel libraries that it bundles for a card."""
    folder = next(ClientEnvironment("mindspore").prefix.glob("lib/*/site-packages/mindspore/lib"))
    patterns = ("libmindspore*", "plugin/libmindspore*ascend*", "plugin/ascend/*.so")
    return [library for pattern in patterns for library in folder.glob(pattern)]


def listed(client):
    return sorted(name for group in ABSENT[client] for name in group["names"].split())


@pytest.mark.parametrize(
    ("client", "libraries"),
    [("torch_npu", torch_npu_libraries), ("mindspore", mindspore_libraries)],
)
def test_the_list_has_exactly_the_names_that_we_lack(client, libraries):
    probed = binaries.function_names(libraries())
    absent = probed - binaries.exports(Tree.find().core_library)
    assert {"aclrtGetSocName", "aclnnAdd", "HcclAllReduce"} <= probed - absent
    assert listed(client) == sorted(absent), "see docs/internals/missing-functions.md"


def test_each_group_says_what_the_client_does():
    tests = (HERE / "test_other_paths.py").read_text()
    for group in (group for groups in ABSENT.values() for group in groups):
        assert group["outcome"] in ("error", "warning", "same", "unused")
        assert group["instead"]
        assert "test" not in group or f"def {group['test']}(" in tests


def release(version):
    return tuple(int(number) for number in re.match(r"(\d+)\.(\d+)", version).groups())


def test_torch_npu_asks_for_no_newer_version_but_the_next_cann():
    import torch_npu

    folder = torch_npu_folder()
    lines = [
        line
        for source in folder.rglob("*.py")
        for line in source.read_text().splitlines()
        if re.search("(cann|driver)_version", line, re.IGNORECASE)
    ]
    literals = binaries.constants(folder / "lib/libtorch_npu.so").decode("latin-1")
    asked = {release(version) for version in binaries.versions("\n".join([literals, *lines]))}
    cann, driver = (release(torch_npu.utils.get_cann_version(name)) for name in ("CANN", "DRIVER"))
    first_driver = (20, 0)
    assert {version for version in asked if cann < version < first_driver} == {(9, 2)}
    assert first_driver < max(asked) <= driver
