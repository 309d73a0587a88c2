"""A card runs a __VEC_SCOPE__ on copies of the numbers that it takes from outside.

Published kernels rely on that: they let UpdateMask count down a variable that they use again later.
"""

from uncanny.ascendc.launchers import MACHINE
from uncanny.ascendc.tokens import Tokens

SCOPE_MARK = "__uncanny_vector_scope"  # What registers/types.h leaves in place of the keyword.
COUNTING_DOWN = ("UpdateMask", "CreatePredicate")


def _is_declared(tokens: Tokens, index: int) -> bool:
    before = tokens.word(index - 1)
    after_a_type = before.isidentifier() and before not in ("return", "else", "do")
    return after_a_type or (before == "," and tokens.word(index + 1) == "=")


def restorers(tokens: Tokens, opening: int) -> str:
    """Declarations that give each outer count its value back when the scope ends."""
    inside = range(opening + 1, tokens.closing(opening))
    declared = {tokens.word(index) for index in inside if _is_declared(tokens, index)}
    calls = (tokens.find(index, "(") for index in inside if tokens.word(index) in COUNTING_DOWN)
    counts = {tokens.code(call + 1, tokens.closing(call)) for call in calls} - declared
    named = sorted(count for count in counts if count.removeprefix("this->").isidentifier())
    return "".join(
        f" {MACHINE}::Restorer uncanny_count_{number}({count});"
        for number, count in enumerate(named)
    )
