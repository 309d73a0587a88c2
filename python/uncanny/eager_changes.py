"""Repairs the eager operators that torch_npu gets wrong without a word, before it calls us.

Each repair stands in the dispatcher before torch_npu's kernel. It takes that kernel and the call's
arguments, and leaves alone every call that the defect does not touch.
"""

import functools
import warnings
from collections.abc import Callable
from types import ModuleType
from typing import Any

from uncanny.client_defects import announce_defect
from uncanny.imports import when_imported
from uncanny.tree import Tree

Kernel = Callable[..., Any]
DEVICE, AUTOGRAD = "PrivateUse1", "AutogradPrivateUse1"

# A library's kernels stay registered for as long as it lives.
_libraries: list[Any] = []


def _announce(operator: str, defect: str, mend: str) -> None:
    message = f"torch_npu {defect}. Uncanny makes up for that, and a card would not. {mend}"
    announce_defect("torch-npu-operator", operator, message)


# A card has only the tanh form, so it is right on just these calls, and nothing is announced.
def _gelu(usual: Kernel, x: Any, *, approximate: str = "none") -> Any:
    import torch

    if approximate != "tanh":
        return usual(x, approximate=approximate)
    return torch.ops.npu.npu_gelu(x, approximate=approximate)


def _gelu_backward(usual: Kernel, gradient: Any, x: Any, *, approximate: str = "none") -> Any:
    import torch

    if approximate != "tanh":
        return usual(gradient, x, approximate=approximate)
    return torch.ops.npu.npu_gelu_backward(gradient, x, approximate=approximate)


def _determinant(usual: Kernel, matrix: Any) -> Any:
    if matrix.requires_grad and not matrix.is_contiguous():
        _announce("det", "gives a view's determinant a wrong gradient", "Make it contiguous")
        matrix = matrix.contiguous()
    return usual(matrix)


def _slogdet(usual: Kernel, matrix: Any) -> Any:
    import torch

    if not (matrix.requires_grad and torch.is_grad_enabled()):
        return usual(matrix)
    _announce("slogdet", "gives torch.slogdet no gradient", "Call torch.linalg.slogdet")
    return torch.linalg.slogdet(matrix)


def _cross_entropy(usual: Kernel, logits: Any, target: Any, *rest: Any) -> Any:
    import torch
    from torch._decomp.decompositions import binary_cross_entropy_with_logits as written_out

    if not (target.requires_grad and torch.is_grad_enabled()):
        return usual(logits, target, *rest)
    _announce("binary_cross_entropy_with_logits", "gives the target no gradient", "Write it out")
    return written_out(logits, target, *rest)


def _layer_by_layer(
    run: Callable[[Any, list[Any], list[Any]], Any],
    x: Any,
    state: list[Any],
    weights: list[Any],
    layers: int,
    dropout: float,
) -> Any:
    """An LSTM in training, from a function that runs one layer on its input, state and weights."""
    import torch

    directions, count = len(state[0]) // layers, len(weights) // layers
    last_states = []
    for layer in range(layers):
        own_state = [part.narrow(0, layer * directions, directions) for part in state]
        x = torch.dropout(x, dropout, train=layer > 0)
        x, *last = run(x, own_state, weights[layer * count : (layer + 1) * count])
        last_states.append(last)
    return x, *(torch.cat(parts) for parts in zip(*last_states))


def _drops_out(layers: int, dropout: float, train: bool) -> bool:
    drops_out = train and dropout > 0 and layers > 1
    if drops_out:
        _announce("lstm", "leaves out the dropout between layers", "Stack single layers")
    return drops_out


def _lstm(usual: Kernel, x: Any, state: Any, weights: Any, *options: Any) -> Any:
    has_biases, layers, dropout, train, *layout = options
    if not _drops_out(layers, dropout, train):
        return usual(x, state, weights, *options)

    def run(*tensors: Any) -> Any:
        return usual(*tensors, has_biases, 1, 0.0, train, *layout)

    return _layer_by_layer(run, x, state, weights, layers, dropout)


def _packed_lstm(usual: Kernel, x: Any, sizes: Any, state: Any, weights: Any, *options: Any) -> Any:
    import torch

    has_biases, layers, dropout, train, bidirectional = options
    loses_gradient = bidirectional and torch.is_grad_enabled()
    if not _drops_out(layers, dropout, train) and not loses_gradient:
        return usual(x, sizes, state, weights, *options)
    if loses_gradient:
        defect = "passes no gradient back from the last state of a reversed packed sequence"
        _announce("lstm", defect, "Take that state from the output")

    def forwards(x: Any, state: list[Any], weights: list[Any]) -> Any:
        return usual(x, sizes, state, weights, has_biases, 1, 0.0, train, False)

    def both_ways(x: Any, state: list[Any], weights: list[Any]) -> Any:
        # torch_npu keeps the padding, so row t * batch + b is step t of sequence b.
        step, batch = torch.arange(len(sizes))[:, None], torch.arange(int(sizes[0]))
        length = (sizes.cpu()[:, None] > batch).sum(0)
        mirror = torch.where(step < length, length - 1 - step, step) * len(batch) + batch
        mirror, half = mirror.flatten().to(x.device), len(weights) // 2
        y, *last = forwards(x, [part[:1] for part in state], weights[:half])
        z, *first = forwards(x[mirror], [part[1:] for part in state], weights[half:])
        z = z.flatten(0, -2)[mirror].view_as(y)
        return torch.cat([y, z], -1), *(torch.cat(pair) for pair in zip(last, first))

    def run(x: Any, *rest: Any) -> Any:
        return (both_ways if bidirectional else forwards)(x.flatten(0, -2), *rest)

    return _layer_by_layer(run, x, state, weights, layers, dropout if train else 0.0)


def _packing_backward(usual: Kernel, gradient: Any, shape: Any, sizes: Any, by_batch: bool) -> Any:
    import torch

    steps, batch = (shape[1], shape[0]) if by_batch else shape[:2]
    if len(gradient) == int(sizes.sum()):
        return usual(gradient, shape, sizes, by_batch)
    defect = "keeps the padding of a packed sequence, and differentiates as if it did not"
    _announce("pack_padded_sequence", defect, "Train on padded sequences")
    result = gradient.new_zeros(steps, batch, *shape[2:])
    result.flatten(0, 1)[: len(gradient)] = gradient
    return torch.transpose(result, 0, 1) if by_batch else result


def _attention(usual: Kernel, *arguments: Any, **options: Any) -> Any:
    import torch

    names = [each.name for each in torch.ops.npu.npu_fusion_attention.default._schema.arguments]
    if (dict(zip(names, arguments)) | options).get("sink") is not None:
        raise RuntimeError(
            "on a 950, torch_npu's npu_fusion_attention drops `sink`: use npu_fusion_attention_v2"
        )
    return usual(*arguments, **options)


EVERYWHERE: list[tuple[str, str, Kernel]] = [
    ("aten::_pack_padded_sequence_backward", AUTOGRAD, _packing_backward),
    ("aten::binary_cross_entropy_with_logits", AUTOGRAD, _cross_entropy),
    ("aten::linalg_det", AUTOGRAD, _determinant),
    ("aten::linalg_slogdet", AUTOGRAD, _determinant),
    ("aten::lstm.data", AUTOGRAD, _packed_lstm),
    ("aten::lstm.input", AUTOGRAD, _lstm),
    ("aten::slogdet", AUTOGRAD, _slogdet),
]
BEFORE_THE_950: list[tuple[str, str, Kernel]] = [
    ("aten::gelu", DEVICE, _gelu),
    ("aten::gelu_backward", DEVICE, _gelu_backward),
]
ON_THE_950: list[tuple[str, str, Kernel]] = [("npu::npu_fusion_attention", DEVICE, _attention)]


def _register(name: str, key: str, repair: Kernel) -> None:
    import torch

    usual = torch.library.get_kernel(name, key)

    def kernel(keys: Any, *arguments: Any, **options: Any) -> Any:
        return repair(functools.partial(usual.call_boxed, keys), *arguments, **options)

    _libraries.append(torch.library.Library(name.partition("::")[0], "IMPL"))
    _libraries[-1].impl(name, kernel, key, with_keyset=True)


def _register_repairs() -> None:
    is_950 = Tree.find().chip_name().startswith("Ascend950")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for repair in EVERYWHERE + (ON_THE_950 if is_950 else BEFORE_THE_950):
            _register(*repair)


def _wait_for_the_device(npu: ModuleType) -> None:
    """The program may choose the chip after its imports."""
    npu._lazy_call(_register_repairs)


def install() -> None:
    when_imported("torch_npu.npu", _wait_for_the_device)
