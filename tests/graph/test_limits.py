"""Large models convert, and small files cannot fill the memory."""

import resource
from pathlib import Path

import numpy as np
import pytest
from large_models import WRITERS, convert_and_check, each
from onnx_models import FP32, atc, convert, run, save, save_network, tool

import acl

GIB = 2**30


@pytest.mark.parametrize("write_model", WRITERS)
def test_a_large_model_converts_and_runs(write_model):
    """A cost that grew with the square of the size would take minutes."""
    convert_and_check(write_model, 20000)


def limit_memory():
    resource.setrlimit(resource.RLIMIT_AS, (2 * GIB, 2 * GIB))


def doubling(node):
    return each(node, 24) + " big = Identity(c24)"


MEDIUM = 4000


def many_medium(node):
    return f"{each(node, MEDIUM)} big = Concat<axis = 0>({each('m{i}', MEDIUM, ',')})"


@pytest.mark.parametrize(
    "nodes",
    [
        doubling("c{next} = Concat<axis = 0>(c{i}, c{i})"),
        doubling("c{next} = Tile(c{i}, two)"),
        many_medium("m{i} = Expand(one, length)"),
        many_medium("m{i} = ConstantOfShape(length)"),
        many_medium("m{i} = Range(one, end, one)"),
        'big = Pad<mode = "edge">(c0, margins)',
    ],
    ids=["Concat", "Tile", "Expand", "ConstantOfShape", "Range", "Pad"],
)
def test_folding_has_a_budget(nodes):
    save(
        f"g (float[1] x) => (float[1] y) {{ {nodes}  all = Add(big, x)  y = ReduceMax(all) }}",
        c0=np.ones(64, "float32"),
        two=[2],
        margins=[2**28, 2**28],
        length=[200_000],
        one=np.float32(1),
        end=np.float32(200_000),
    )
    result = atc(FP32, preexec_fn=limit_memory)
    assert result.returncode == 0, result.stdout
    assert Path("model.om").stat().st_size < 100 * 2**20


def test_what_the_budget_leaves_is_computed_by_the_run():
    nodes = each("c{next} = Concat<axis = 0>(c{i}, c{i})", 23)
    save(
        f"g (float[1] x) => (float[1] y) {{ {nodes}  all = Mul(c23, x)  y = ReduceSum(all) }}",
        c0=np.float32([1, 0, 0, 1]),
    )
    convert(FP32)
    assert run(np.float32([2]))[0] == 2**25


def grow(path, start):
    """The file is sparse, so it takes no room."""
    with Path(path).open("wb") as file:
        file.write(start)
        file.truncate(50 * GIB)


@pytest.mark.parametrize(("start", "words"), [(b"", "not an .om file"), (b"IMOD", "Huawei's atc")])
def test_a_huge_file_is_refused_by_its_header(start, words):
    grow("huge.om", start)
    result = tool("atc", "--mode=1", "--om=huge.om", "--json=out.json", preexec_fn=limit_memory)
    assert words in result.stdout
    acl.rt.set_device(0)
    description = acl.mdl.create_desc()
    for call in (
        lambda: acl.mdl.load_from_file("huge.om")[-1],
        lambda: acl.mdl.query_size("huge.om")[-1],
        lambda: acl.mdl.get_desc_from_file(description, "huge.om"),
    ):
        assert call() != 0
        assert words in acl.get_recent_err_msg()
    acl.mdl.destroy_desc(description)
    acl.rt.reset_device(0)


def test_what_follows_a_model_in_its_file_is_not_read():
    save_network()
    convert()
    grow("huge.om", Path("model.om").read_bytes())
    result = tool("atc", "--mode=1", "--om=huge.om", "--json=out.json", preexec_fn=limit_memory)
    assert result.returncode == 0, result.stdout
