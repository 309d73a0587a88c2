"""Gives back the arguments that torchair's converters drop without a word.

The graph keeps no trace of them, so the engine could not. Each repair takes the converter's
arguments by name and its result, and returns the right result.
"""

import functools
import inspect
from collections.abc import Callable
from types import ModuleType
from typing import Any

from uncanny.client_defects import announce_defect
from uncanny.imports import when_imported

Arguments = dict[str, Any]
INT64 = 9  # Among the graph engine's types.


def _types() -> Any:
    from torchair._ge_concrete_graph import ge_apis

    return ge_apis


def _announce_dropped(operator: str, argument: str) -> None:
    announce_defect(
        "torchair-argument",
        operator,
        f"torchair drops {argument}. Uncanny keeps it, and a card would probably not. Run this "
        "operator in eager mode",
    )


def _keep_gelu_approximate(given: Arguments, result: Any) -> Any:
    # A card is right here: its Gelu is the tanh form. Our engine takes that for PyTorch's default.
    if given["approximate"] != "tanh":
        return result
    if "grad_output" in given:
        return _types().GeluGradV2(given["grad_output"], given["self"], approximate="tanh")
    return _types().GeluV2(given["self"], approximate="tanh")


def _keep_rotary_mode(given: Arguments, result: Any) -> Any:
    is_gradient = "grad" in given
    kind = (result[0] if is_gradient else result).node.type
    if given["rotary_mode"] == "half" or not kind.startswith("RotaryMul"):
        return result
    if given["rotary_mode"] != "interleave":
        raise NotImplementedError(f"this chip has no rotary_mode {given['rotary_mode']!r}")
    _announce_dropped("npu_rotary_mul", "rotary_mode")
    x, cos, sin = given["self"], given["r1"], given["r2"]
    if is_gradient:
        return _types().RotaryPositionEmbeddingGrad(given["grad"], cos, sin, x, mode=1)
    return _types().RotaryPositionEmbedding(x, cos, sin, mode=1)


def _keep_attention_bias(given: Arguments, result: Any) -> Any:
    node, bias, real_shift = result[0].node, given["pse"], 3
    if bias is not None and not node.input[real_shift]:
        _announce_dropped("npu_fusion_attention", "pse")
        node.input[real_shift] = bias.tensor
        node.input_desc[real_shift].CopyFrom(bias.desc)
        node.input_desc[real_shift].name = "real_shift"
    return result


def _keep_replacement(given: Arguments, result: Any) -> Any:
    if given["replacement"]:
        _announce_dropped("multinomial", "replacement")
        # Under activation checkpointing, the generator's state comes first.
        draws = result[-1] if isinstance(result, tuple) else result
        draws.node.attr["replacement"].b = True
    return result


def _give_pool_indices(given: Arguments, result: Any) -> Any:
    """Before the 950, torchair returns the values twice. Unused indices are never computed."""
    values, _ = result
    if values.node.type != "MaxPoolWithArgmaxV1":
        return result
    window = {
        name: list(values.node.attr[name].list.i[1:3])
        for name in ("ksize", "strides", "pads", "dilation")
    }
    pool = _types().MaxPoolWithArgmaxV3
    return values, pool(given["self"], dtype=INT64, ceil_mode=given["ceil_mode"], **window)[1]


REPAIRS = {
    "aten.gelu.default": _keep_gelu_approximate,
    "aten.gelu_backward.default": _keep_gelu_approximate,
    "aten.max_pool2d_with_indices.default": _give_pool_indices,
    "aten.multinomial.default": _keep_replacement,
    "npu.npu_fusion_attention.default": _keep_attention_bias,
    "npu.npu_rotary_mul.default": _keep_rotary_mode,
    "npu.npu_rotary_mul_backward.default": _keep_rotary_mode,
}


def _with_repairs(find: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def find_repaired(operator: Any) -> Any:
        convert, repair = find(operator), REPAIRS.get(str(operator))
        # A user's own converter is theirs to get right.
        if repair is None or not convert.__module__.startswith("torchair."):
            return convert

        @functools.wraps(convert)
        def convert_and_repair(*arguments: Any, **options: Any) -> Any:
            given = inspect.signature(convert).bind(*arguments, **options)
            given.apply_defaults()
            return repair(given.arguments, convert(*arguments, **options))

        return convert_and_repair

    return find_repaired


def _repair_converters(converters: ModuleType) -> None:
    for name in "get_or_auto_gen_converter", "get_checkpoint_func":
        # torchair has other names in other releases.
        if hasattr(converters, name):
            setattr(converters, name, _with_repairs(getattr(converters, name)))


def install() -> None:
    when_imported("torchair._ge_concrete_graph.fx2ge_converter", _repair_converters)
