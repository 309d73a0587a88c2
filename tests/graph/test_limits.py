"""Large models cost in proportion to their size, and small files cannot fill the memory."""

import resource
import time
from pathlib import Path

import in_process
import numpy as np
import pytest
from onnx_models import FP32, atc, convert, run, save, save_network, tool

import acl

X = np.float32([1, 2])
GIB = 2**30


def each(pattern, count, separator=" "):
    return separator.join(pattern.format(i=i, next=i + 1) for i in range(count))


# Each of these writes a model, and gives its inputs, the first element of each output, and flags.


def many_outputs(n):
    nodes = each("s{next} = Add(s{i}, x)  y{i} = Softmax(s{next})", n)
    save(f"g (float[2] x) => ({each('float[2] y{i}', n, ',')}) {{ s0 = Sub(x, x) {nodes} }}")
    return [np.float32([1, 1])], [0.5] * n, []


def many_inputs(n):
    names = each("x{i}", n, ",")
    save(f"g ({each('float[2] x{i}', n, ',')}) => (float[2] y) {{ y = Sum({names}) }}")
    flags = [
        f"--input_shape={each('x{i}:2', n, ';')}",
        f"--input_fp16_nodes={each('x{i}', n, ';')}",
    ]
    return [X.astype("float16")] * n, [n], flags


def many_live_tensors(n):
    nodes, names = each("s{next} = Add(s{i}, x)", n), each("s{next}", n, ",")
    save(
        f"""g (float[2] x) => (float[1] y) {{
            s0 = Sub(x, x)  {nodes}  all = Concat<axis = 0>({names})  y = ReduceMax(all)
        }}"""
    )
    return [X], [2 * n], []


def many_pieces(n):
    outputs, names = each("float[1] y{i}", n, ","), each("y{i}", n, ",")
    save(f"g (float[{n}] x) => ({outputs}) {{ {names} = Split(x) }}")
    flags = [f"--out_nodes={each('y{i}', n, ';')}", f"--output_type={each('y{i}:FP32', n, ';')}"]
    return [np.arange(n, dtype="float32")], list(range(n)), flags


def many_data_dependent_shapes(n):
    nodes = each("y{i} = NonZero(x)", n)
    save(f"g (float[2] x) => ({each('int64[1, n] y{i}', n, ',')}) {{ {nodes} }}")
    return [np.float32([0, 1])], [1] * n, []


def long_fusion(n):
    nodes = each("s{next} = Add(s{i}, one)", n)
    one = np.ones((1, 1, 1), "float32")
    save(f"g (float[1, 1, 2] x) => (float[1, 1, 2] s{n}) {{ s0 = Conv(x, one) {nodes} }}", one=one)
    return [X.reshape(1, 1, 2)], [n + 1], []


BRANCHES = """s{next} = If(c{i}) <
    then_branch = t () => (float[n] a{i}) {{ a{i} = Add(s{i}, one) }},
    else_branch = e () => (float[n] b{i}) {{ b{i} = Concat<axis = 0>(s{i}, s{i}) }}>"""


def ifs_on_shapes(n, flags=()):
    nodes = each("n{i} = Size(s{i})  c{i} = Equal(n{i}, two) " + BRANCHES, n // 4)
    save(f"g (float[2] s0) => (float[n] s{n // 4}) {{ {nodes} }}", one=np.float32(1), two=2)
    return [X], [n // 4 + 1], flags


def ifs_on_dynamic_shapes(n):
    return ifs_on_shapes(n, ["--input_shape=s0:-1"])


def ifs_on_constants(n):
    nodes = each("c{i} = Greater(s{i}, zero) " + BRANCHES, n // 4)
    save(
        f"g (float[2] x) => (float[2] y) {{ {nodes}  y = Add(x, s{n // 4}) }}",
        s0=np.float32([1]),
        one=np.float32(1),
        zero=np.float32(0),
    )
    return [X], [n // 4 + 2], []


def processor_seconds(write_model, size):
    """Of converting, and of loading and running."""
    inputs, expected, flags = write_model(size)
    start = time.process_time()
    status, said = in_process.atc("--model=model.onnx", "--output=model", FP32, *flags)
    assert status == 0, said
    converted = time.process_time()
    assert [output.flat[0] for output in run(*inputs)] == expected
    return np.array([converted - start, time.process_time() - converted])


@pytest.mark.parametrize(
    "write_model",
    [
        *(many_outputs, many_inputs, many_live_tensors, many_pieces, many_data_dependent_shapes),
        *(long_fusion, ifs_on_shapes, ifs_on_dynamic_shapes, ifs_on_constants),
    ],
)
def test_ten_times_the_size_costs_about_ten_times(write_model):
    small, large = processor_seconds(write_model, 2000), processor_seconds(write_model, 20000)
    print(f"{write_model.__name__}: {small} -> {large}")
    # A quadratic cost would be a hundredfold. The rest is for caches, and for the clock's ticks.
    assert (large < 30 * (small + 0.01)).all()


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
