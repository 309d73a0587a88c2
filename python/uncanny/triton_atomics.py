"""Makes Triton-Ascend 3.2.0 obey an atomic operation's mask when all lanes share one condition.

The client takes such a mask for true, also in the loads and stores that share it. A branch on the
condition has the meaning that the mask should have.
"""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from uncanny.client_defects import announce_defect

OPERATIONS = ("add", "and", "max", "min", "or", "xchg", "xor")


def _as_a_conjunction(mask: Any, builder: Any) -> Any:
    """A wide mask may be uniform too. The client reads it rightly as an operand of `&`."""
    semantic = sys.modules["triton.language"].semantic
    shape = [size.value for size in mask.shape]
    length = max(shape)
    places = semantic.arange(0, length, builder)
    for axis in range(len(shape)):
        if axis != shape.index(length):
            places = semantic.expand_dims(places, axis, builder)
    always = semantic.less_than(places, semantic.to_tensor(length, builder), builder)
    return semantic.and_(mask, always, builder)


def _obeying_its_mask(atomic: Callable[..., Any], name: str) -> Callable[..., Any]:
    language = sys.modules["triton.language"]
    semantic = language.semantic

    def guarded(pointer: Any, value: Any, mask: Any, order: str, scope: str, builder: Any) -> Any:
        if not isinstance(mask, language.tensor):
            return atomic(pointer, value, mask, order, scope, builder)
        if mask.numel.value > 1:
            return atomic(pointer, value, _as_a_conjunction(mask, builder), order, scope, builder)
        if mask.type.is_block():
            origin = [semantic.to_tensor(0, builder)] * len(mask.shape)
            mask = language.get_element(mask, origin, _builder=builder)
        announce_defect(
            "triton-atomic-mask",
            f"tl.{name}",
            "Triton-Ascend 3.2.0 can ignore an atomic operation's mask if it has one element. "
            "Uncanny makes up for that, and a card would not. Put the operation under an `if`",
        )
        shape = [size.value for size in pointer.shape]
        nothing = semantic.full(shape, 0, pointer.dtype.element_ty, builder)
        after = builder.get_insertion_point()
        branch = builder.create_if_op([nothing.type.to_ir(builder)], mask.handle, True)
        builder.set_insertion_point_to_start(branch.get_then_block())
        builder.create_yield_op([atomic(pointer, value, None, order, scope, builder).handle])
        builder.set_insertion_point_to_start(branch.get_else_block())
        builder.create_yield_op([nothing.handle])
        builder.restore_insertion_point(after)
        return language.tensor(branch.get_result(0), nothing.type)

    return guarded


def obey_uniform_masks(_: ModuleType) -> None:
    semantic = vars(sys.modules["triton.language"].semantic)
    for operation in OPERATIONS:
        name = f"atomic_{operation}"
        semantic[name] = _obeying_its_mask(semantic[name], name)
