"""What the Ascend 950's SIMT functions need of the translation.

Threads run one at a time here, while a card runs a warp's lanes in step. To know which lanes meet
at a warp operation, each function notes the statement that it is at and the turns of its loops.
Threads also use plain pointers, so the compiler is asked to report each access through one.
"""

from collections.abc import Callable

from uncanny.ascendc.launchers import MACHINE
from uncanny.ascendc.tokens import Tokens

# What simt/threads.h leaves in place of these keywords.
ENTRY_MARK = "__uncanny_simt_entry"  # __simt_vf__
CALLEE_MARK = "__uncanny_simt_callee"  # __simt_callee__
BOUND_MARK = "__uncanny_launch_bound"  # LAUNCH_BOUND
BUILT_IN_INDICES = ("threadIdx", "blockDim", "blockIdx", "gridDim")
TRACKER = "uncanny_tracker"

# The address sanitiser's form for operating systems only calls functions that the program defines.
REPORT_ACCESSES = (
    *("-fno-sanitize=address", "-fsanitize=kernel-address", "-fsanitize-recover=kernel-address"),
    "--param=asan-instrumentation-with-call-threshold=0",
    *("--param=asan-stack=0", "--param=asan-globals=0"),
)
UNUSED_REPORTS = ("handle_no_return", "before_dynamic_init", "after_dynamic_init")


def _receiver(report: str, parameters: str = "", body: str = "") -> str:
    head = f'extern "C" void uncanny_on_{report}({parameters})'
    attributes = '__attribute__((weak, visibility("hidden"), no_sanitize_address))'
    return f'{head} __asm__("__asan_{report}") {attributes}; {head} {{ {body} }}\n'


def access_receivers() -> str:
    """Defines the functions that REPORT_ACCESSES makes the compiler call."""
    text = "\n" + "".join(map(_receiver, UNUSED_REPORTS))
    for verb, writes in ("load", "false"), ("store", "true"):
        for size in "1", "2", "4", "8", "16", "N":
            parameters = "const void* address" + ", size_t N" * (size == "N")
            call = f"{MACHINE}::uncanny_aicore_thread_access(address, {size}, {writes});"
            text += _receiver(f"{verb}{size}_noabort", parameters, call)
    return text


def is_built_in_index(tokens: Tokens, index: int) -> bool:
    """Whether the three tokens from here on are `threadIdx.x` or one of its kin."""
    return (
        tokens.word(index) in BUILT_IN_INDICES
        and tokens.code(index + 1, index + 3) in (".x", ".y", ".z")
        and tokens.word(index - 1) not in (".", "->", "::")
    )


class ProgressTracker:
    """Has one function keep a `Tracker` of simt/threads.h up to date."""

    def __init__(self, tokens: Tokens, insert: Callable[[int, str], None]) -> None:
        self._tokens = tokens
        self._insert = insert
        self._insertions: list[tuple[int, str]] = []
        self._deepest = 0

    def add_to_function(self, mark: int) -> None:
        tokens = self._tokens
        body = tokens.find(mark, "{", ";")
        head = {tokens.word(index): index for index in range(tokens.start_of_head(mark), body)}
        if tokens.word(body) == ";" or "constexpr" in head:
            return
        while tokens.word(tokens.closing(body) + 1) in (",", "{"):  # A member's initialiser.
            body = tokens.find(tokens.closing(body) + 1, "{")
        bound = f"{MACHINE}::kMostThreads" if tokens.word(mark) == ENTRY_MARK else "0"
        if (stated := head.get(BOUND_MARK)) is not None:
            bound = tokens.code(stated + 2, tokens.closing(stated + 1))
        self._statement(body, 0)
        self._insert(tokens[body].end, f" {MACHINE}::Tracker<{self._deepest}> {TRACKER}({bound}); ")
        for position, text in self._insertions:
            self._insert(position, text)

    def _statement(self, first: int, depth: int) -> int:
        """Returns the token after the statement. `depth` counts the loops round it."""
        tokens = self._tokens
        if tokens.word(first) == "case" or tokens.word(first + 1) == ":":
            return self._statement(tokens.find(first, ":") + 1, depth)
        if tokens.word(first) != "{":
            self._insertions.append((tokens[first].start, f"{TRACKER}.reach({depth}, {first}); "))
        while tokens.word(first) == tokens.word(first + 1) == "[":  # An attribute.
            first = tokens.closing(first) + 1
        word = tokens.word(first)
        if word == "{":
            inner, closing = first + 1, tokens.closing(first)
            while inner < closing:
                inner = self._statement(inner, depth)
            return closing + 1
        if word == "do":
            return tokens.find(self._loop_body(first + 1, depth), ";") + 1
        if word not in ("for", "while", "if", "switch"):
            return tokens.find(first, ";") + 1
        body = tokens.closing(tokens.find(first, "(")) + 1
        if word in ("for", "while"):
            return self._loop_body(body, depth)
        end = self._in_braces(body, depth)
        has_else = word == "if" and tokens.word(end) == "else"
        return self._in_braces(end + 1, depth) if has_else else end

    def _loop_body(self, first: int, depth: int) -> int:
        self._deepest = max(self._deepest, depth + 1)
        turn = f"typename decltype({TRACKER})::Turn uncanny_turn({TRACKER}, {depth}); "
        return self._in_braces(first, depth + 1, turn)

    def _in_braces(self, first: int, depth: int, opening: str = "") -> int:
        self._insertions.append((self._tokens[first - 1].end, f" {{ {opening}"))
        end = self._statement(first, depth)
        self._insertions.append((self._tokens[end - 1].end, " } "))
        return end
