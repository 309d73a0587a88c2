"""Models of any size, each large in its own way. As a program, it prints how their cost grows."""

import contextlib
import tempfile
import time

import in_process
import numpy as np
from onnx_models import FP32, run, save

import acl

X = np.float32([1, 2])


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


WRITERS = [
    *(many_outputs, many_inputs, many_live_tensors, many_pieces, many_data_dependent_shapes),
    *(long_fusion, ifs_on_shapes, ifs_on_dynamic_shapes, ifs_on_constants),
]


def convert_and_check(write_model, size):
    """Returns the processor's seconds for converting, and for loading and running."""
    inputs, expected, flags = write_model(size)
    start = time.process_time()
    status, said = in_process.atc("--model=model.onnx", "--output=model", FP32, *flags)
    assert status == 0, said
    converted = time.process_time()
    assert [output.flat[0] for output in run(*inputs)] == expected
    return np.array([converted - start, time.process_time() - converted])


if __name__ == "__main__":
    acl.init()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for writer in WRITERS:
            small, large = convert_and_check(writer, 2000), convert_and_check(writer, 20000)
            print(f"{writer.__name__:28}{small.round(3)} -> {large.round(3)} s")
