"""Runs one operator type through aclop, or as a graph of one node in a ge::Session.

Both take inputs as a case has them, and tensors like the outputs. They give the outputs, and the
inputs as they are afterwards.
"""

import ctypes
import functools
import itertools

import torch
import torch_npu  # noqa: F401

import acl
from uncanny.op_types import read_types
from uncanny.tree import Tree

from .cases import OnHost

ND = 2
TYPE_CODES = {
    getattr(torch, name): code
    for name, code in zip(
        [
            "float32",
            "float16",
            "int8",
            "int32",
            "uint8",
            "int16",
            "uint16",
            "uint32",
            "int64",
            "uint64",
            "float64",
            "bool",
        ],
        (0, 1, 2, 3, 4, 6, 7, 8, 9, 10, 11, 12),
    )
} | {torch.complex64: 16, torch.complex128: 17, torch.bfloat16: 27}
TYPES = {each.name: each for each in read_types(Tree.find())}


def named_inputs(type_name, inputs):
    """One (name, input) for each tensor. The members of a list are numbered."""
    declared = [each.name for each in TYPES[type_name].inputs]
    for name, given in zip(itertools.chain(declared, itertools.repeat("surplus")), inputs):
        if isinstance(given, list):
            yield from ((f"{name}{i}", member) for i, member in enumerate(given))
        else:
            yield name, given


def _plain(value):
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return TYPE_CODES[value] if isinstance(value, torch.dtype) else value


def _set_aclop_attribute(handle, name, value):
    library = Tree.find().load_core()
    start = ctypes.c_void_p(handle), name.encode()
    if not isinstance(value, list):
        setters = {str: acl.op.set_attr_string, float: acl.op.set_attr_float}
        return setters.get(type(value), acl.op.set_attr_int)(handle, name, value)
    if any(isinstance(each, str) for each in value):
        texts = (ctypes.c_char_p * len(value))(*(each.encode() for each in value))
        return library.aclopSetAttrListString(*start, len(value), texts)
    if any(isinstance(each, list) for each in value):
        rows = [(ctypes.c_int64 * len(each))(*each) for each in value]
        lengths = (ctypes.c_int * len(rows))(*map(len, rows))
        pointers = (ctypes.c_void_p * len(rows))(*map(ctypes.addressof, rows))
        return library.aclopSetAttrListListInt(*start, len(rows), lengths, pointers)
    if any(isinstance(each, float) for each in value):
        return acl.op.set_attr_list_float(handle, name, value)
    return acl.op.set_attr_list_int(handle, name, value)


def _on_device(given):
    return given.resolve_conj().contiguous().npu() if isinstance(given, torch.Tensor) else None


def _describe(name, tensor, constant=None):
    if constant is not None:
        tensor = constant.contiguous()
    if tensor is None:
        return acl.create_tensor_desc(-1, [], -1), acl.create_data_buffer(0, 0)
    description = acl.create_tensor_desc(TYPE_CODES[tensor.dtype], tensor.shape, ND)
    acl.set_tensor_desc_name(description, name)
    if constant is not None and tensor.numel() > 0:
        acl.set_tensor_const(description, tensor.data_ptr(), tensor.nbytes)
    address = tensor.data_ptr() if tensor.is_npu else 0
    return description, acl.create_data_buffer(address, tensor.nbytes)


def _marked(like):
    """Memory in which an element that is never written shows."""
    return None if like is None else torch.full(like.shape, 77).to(like.dtype).npu()


def through_aclop(type_name, inputs, outputs, attributes):
    named = list(named_inputs(type_name, inputs))
    given = {name: _on_device(each) for name, each in named}
    results = [_marked(each) for each in outputs]
    torch.npu.synchronize()
    operands = [
        _describe(name, given[name], each.tensor if isinstance(each, OnHost) else None)
        for name, each in named
    ]
    targets = [_describe("", each) for each in results]
    handle = acl.op.create_attr()
    for name, value in attributes.items():
        assert _set_aclop_attribute(handle, name, _plain(value)) == 0
    sides = [[pair[i] for pair in side] for side in (operands, targets) for i in (0, 1)]
    code = acl.op.execute_v2(type_name, *sides, handle, torch.npu.current_stream().npu_stream)
    acl.op.destroy_attr(handle)
    for description, buffer in operands + targets:
        acl.destroy_tensor_desc(description)
        acl.destroy_data_buffer(buffer)
    if code != 0:
        raise RuntimeError(acl.get_recent_err_msg())
    torch.npu.synchronize()
    return [None if each is None else each.cpu() for each in results], _on_cpu(given)


def _on_cpu(tensors):
    return {name: each.cpu() for name, each in tensors.items() if each is not None}


@functools.cache
def _torchair():
    import torch_npu.dynamo.torchair  # noqa: F401
    from torchair._ge_concrete_graph import ge_apis
    from torchair.core import _backend
    from torchair.ge import _ge_graph

    # torchair holds a process to its first options, and torch.compile's differ from none.
    options = _backend._GLOBAL_COMPILE_OPTION
    _backend.initialize_graph_engine()
    _backend._GLOBAL_COMPILE_OPTION = options
    return ge_apis, _ge_graph


def _describe_tensor(descriptor, tensor):
    _, graphs = _torchair()
    descriptor.dtype = graphs._ge_dtype_to_ge_proto_dtype(TYPE_CODES[tensor.dtype])
    descriptor.shape.dim[:] = tensor.shape


def _add_op(graph, type_name, inputs=(), output_count=1):
    op = graph.op.add(name=f"{type_name}_{len(graph.op)}", type=type_name)
    for name, reference in inputs:
        op.input.append(reference)
        op.input_desc.add(name=name)
    for _ in range(output_count):
        op.output_desc.add()
    return op


def _add_constant(graph, tensor):
    op = _add_op(graph, "Const")
    _describe_tensor(op.attr["value"].t.desc, tensor)
    op.attr["value"].t.data = bytes(tensor.flatten().contiguous().view(torch.uint8).tolist())
    return f"{op.name}:0"


def _set_graph_attribute(target, value):
    field = {bool: "b", int: "i", float: "f", str: "s"}
    if not isinstance(value, list):
        setattr(target, field[type(value)], value.encode() if isinstance(value, str) else value)
    elif any(isinstance(each, list) for each in value):
        for row in value:
            target.list_list_int.list_list_i.add().list_i.extend(row)
    else:
        kind = next((field[each] for each in (str, float) if each in map(type, value)), "i")
        target.list.SetInParent()
        entries = {"s": str.encode, "f": float, "i": int}[kind]
        getattr(target.list, kind).extend(map(entries, value))


# Each element type keeps these differently. The session converts outputs to the types that the
# client asks for, so only a cast like an output shows the type that it has inside the graph.
_TYPE_PROBE = torch.tensor([2, -1, 257, 2049, 2**16 + 1, 2**24 + 1, 2**32 + 1])


def through_graph(type_name, inputs, outputs, attributes):
    ge, graphs = _torchair()
    given, references = {}, []
    with graphs.GeGraph(name=type_name) as graph:
        for name, each in named_inputs(type_name, inputs):
            reference = _add_constant(graph, each.tensor) if isinstance(each, OnHost) else ""
            if isinstance(each, torch.Tensor):
                code = TYPE_CODES[each.dtype]
                data = ge.Data(index=len(given), dtype=code, shape=each.shape, placement="NPU")
                given[name], reference = _on_device(each), data.tensor
            references.append((name, reference))
    op = _add_op(graph, type_name, references, len(outputs))
    for name, value in attributes.items():
        _set_graph_attribute(op.attr[name], _plain(value))
    taken = {f"{op.name}:{i}": like for i, like in enumerate(outputs) if like is not None}
    probe = _add_constant(graph, _TYPE_PROBE)
    casts = [_add_op(graph, "CastLike", [("x", probe), ("like", each)]) for each in taken]
    ends = [*taken, *(f"{each.name}:0" for each in casts)]
    end = _add_op(graph, "NetOutput", [("", each) for each in ends], 0)
    for descriptor, like in zip(end.input_desc, [*taken.values(), *[_TYPE_PROBE] * len(casts)]):
        _describe_tensor(descriptor, like)
    dtypes = [like.dtype for like in taken.values()] + [torch.float64] * len(casts)
    graph.attr["_output_dtypes"].list.i.extend(TYPE_CODES[each] for each in dtypes)
    graph.attr["_input_placements"].list.i.extend([1] * len(given))
    graph.attr["_executor_type"].i = 1
    graph.load({})
    graph.compile()
    results = [each.cpu() for each in graph.run(list(given.values()), [None] * len(ends))]
    for (name, like), kept in zip(taken.items(), results[len(taken) :]):
        real = _TYPE_PROBE.to(like.dtype).real.double()
        assert kept.equal(real), f"inside the graph, {name} is not {like.dtype}"
    values = iter(results)
    return [None if like is None else next(values) for like in outputs], _on_cpu(given)


ROUTES = {"aclop": through_aclop, "graph": through_graph}
