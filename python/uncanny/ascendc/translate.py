"""Rewrites preprocessed Ascend C as C++. No line moves, so diagnostics point at the user's own.

A kernel's body becomes a closure that the kernel queues when it is called, and `k<<<c>>>(a)`
becomes `(configure(c), k(a))`. A cast to a `__ubuf__` pointer goes through `UnifiedAddress`.
simt.py has what SIMT functions need.
"""

import re
from enum import Enum, auto

from uncanny.ascendc import launchers, simt, vector_scopes
from uncanny.ascendc.declarations import (
    CORES_MARK,
    KERNEL_MARK,
    UNIFIED_MARK,
    WORKSPACE_MARK,
    Kernel,
    read_kernel,
)
from uncanny.ascendc.launchers import MACHINE
from uncanny.ascendc.preprocessed import stretches, used_macros
from uncanny.ascendc.tokens import Tokens
from uncanny.errors import UncannyError

# An older spelling of __aicore__.
PLACEMENTS = (["[", "aicore", "]"], ["[", "host", ",", "aicore", "]"])
# Words that can stand before a cast, and words that can follow a list of parameters.
BEFORE_EXPRESSIONS = ("return", "else", "do")
AFTER_PARAMETERS = ("const", "noexcept", "override", "final", "__attribute__")
CUBE_HALF = "uncanny_cube_half_"
PROJECT_MACRO = "UNCANNY_PROJECT_KERNEL"


class Half(Enum):
    """A file whose text depends on the kind of core is compiled once for each kind."""

    BOTH = auto()
    VECTOR = auto()
    CUBE = auto()


def _workspace(kernel: Kernel) -> str:
    """Tells a core where its workspace is, as a card's launcher does."""
    if marked := [each.name for each in kernel.parameters if each.is_marked_workspace]:
        return f"{MACHINE}::offer_workspace({marked[0]}); "
    named = [each.name for each in kernel.parameters if "workspace" in each.name.lower()]
    by_name = "".join(f"{MACHINE}::offer_workspace({name}); " for name in named)
    by_place = (
        f"{MACHINE}::offer_workspace_at<{MACHINE}::kWorkspaceFromEnd>({kernel.arguments()}); "
    )
    return by_name + by_place


class Translator:
    def __init__(self, text: str, with_launchers: bool, half: Half = Half.BOTH) -> None:
        self._text = text
        self._half = half
        self._with_launchers = with_launchers
        self._edits: list[tuple[int, int, str]] = []
        self.tokens = Tokens(text, ("__uncanny_", "<<<", "aicore]"))
        self.kernels: list[Kernel] = []
        self.flags: list[str] = []  # What the translation needs of the compiler.

    def translate(self) -> str:
        has_threads = simt.ENTRY_MARK in self._text
        for index, token in enumerate(self.tokens):
            if token.text == "<<<" and self.tokens.word(index - 1) != "operator":
                self._rewrite_launch(index)
            elif token.text in (CORES_MARK, simt.BOUND_MARK):
                self._erase(index, self.tokens.closing(index + 1) + 1)
            elif token.text in (KERNEL_MARK, WORKSPACE_MARK):
                self._erase(index, index + 1)
                if token.text == KERNEL_MARK and (kernel := read_kernel(self.tokens, index)):
                    self._rewrite_kernel(kernel)
            elif token.text == UNIFIED_MARK:
                self._erase(index, index + 1)
                self._rewrite_unified_cast(index)
            elif token.text in (simt.ENTRY_MARK, simt.CALLEE_MARK):
                self._erase(index, index + 1)
                simt.ProgressTracker(self.tokens, self._insert).add_to_function(index)
            elif token.text == vector_scopes.SCOPE_MARK:
                self._erase(index, index + 1)
                if self.tokens.word(index + 1) == "{":
                    restorers = vector_scopes.restorers(self.tokens, index + 1)
                    self._insert(self.tokens[index + 1].end, restorers)
            elif has_threads and simt.is_built_in_index(self.tokens, index):
                self._insert(token.start, f"{MACHINE}::value_of(")
                self._insert(self.tokens[index + 2].end, ")")
            elif token.text == "[":
                for words in PLACEMENTS:
                    if [each.text for each in self.tokens[index : index + len(words)]] == words:
                        self._erase(index, index + len(words))
        if has_threads:
            self.flags += simt.REPORT_ACCESSES
            self._insert(len(self._text), simt.access_receivers())
        pieces, position = [], 0
        for start, end, replacement in sorted(self._edits, key=lambda edit: edit[:2]):
            pieces += [self._text[position:start], replacement]
            position = end
        return "".join([*pieces, self._text[position:]])

    def _erase(self, first: int, end: int) -> None:
        self._edits += [(token.start, token.end, "") for token in self.tokens[first:end]]

    def _insert(self, position: int, text: str) -> None:
        self._edits.append((position, position, text))

    def _rename_in_system_headers(self, kernel: Kernel) -> None:
        """A kernel may be called `hypot` or `select`, since a card has no C library."""
        name, mark = kernel.name, self.tokens[kernel.mark].start
        system = [part for part in stretches(self._text) if part.is_system]
        declared = re.compile(rf"\bextern [\w *]+\b{name} \(")
        if f"{name} (" not in self._text or not any(
            declared.search(self._text, part.start, part.end) for part in system
        ):
            return
        self._insert(mark, '__attribute__((visibility("hidden"))) ')
        self.flags.append(f"-fno-builtin-{name}")
        word = re.compile(rf"\b{name}\b")
        for part in system:
            for match in word.finditer(self._text, part.start, part.end):
                self._insert(match.start(), "host_")

    def _rewrite_launch(self, opening: int) -> None:
        tokens = self.tokens
        ends = (i for i in tokens.outermost(opening) if tokens.word(i) in ("(", ";"))
        call = next((i for i in ends if tokens.word(i) == ";" or tokens.code(i - 3, i) == ">>>"), 0)
        if call == 0 or tokens.word(call) != "(":
            raise UncannyError(f"{tokens.place(opening)}: expected >>> and the kernel's arguments")
        configuration = tokens.code(opening + 1, call - 3)
        callee = tokens[tokens.start_of_name(opening - 1)]
        if PROJECT_MACRO in used_macros(self._text):
            # A card builds only a project's device code, so the launch need not even be valid.
            self._insert(callee.start, "__builtin_trap()")
            self._erase(tokens.index(callee), tokens.closing(call) + 1)
            return
        self._insert(callee.start, f"({MACHINE}::configure({configuration}), ")
        self._erase(opening, call)
        self._insert(tokens[tokens.closing(call)].end, ")")

    def _rewrite_unified_cast(self, mark: int) -> None:
        """A card's on-chip addresses start at zero, so kernels make pointers of small numbers."""
        tokens = self.tokens
        opening = mark - 1
        while tokens.word(opening) in ("const", "volatile"):
            opening -= 1
        address = f"{MACHINE}::UnifiedAddress"
        if tokens.code(opening - 1, opening + 1).replace(" ", "") == "reinterpret_cast<":
            value = tokens.find(opening, "(")
            if tokens.word(value - 2) == "*":
                self._insert(tokens[value].end, f"{address}(")
                self._insert(tokens[tokens.closing(value)].start, ").pointer")
        elif tokens.word(opening) == "(":
            closing = tokens.closing(opening)
            before, after = tokens.word(opening - 1), tokens.word(closing + 1)
            is_call = before in (")", ">") or before.isidentifier()
            has_value = after == "(" or after[:1].isdigit() or after.isidentifier()
            if (
                tokens.word(closing - 1) == "*"
                and (not is_call or before in BEFORE_EXPRESSIONS)
                and has_value
                and after not in AFTER_PARAMETERS
            ):
                self._insert(tokens[closing].end, f"(void*)({address})")

    def _rewrite_kernel(self, kernel: Kernel) -> None:
        self._rename_in_system_headers(kernel)
        for each in kernel.parameters:
            if each.name_goes_after is not None:
                self._insert(self.tokens[each.name_goes_after].end, f" {each.name}")

        prologue, after = _workspace(kernel), ""
        if kernel.stated_cores:
            prologue += f"{MACHINE}::note<{MACHINE}::Trait::Stated, {kernel.stated_cores}>(); "
        if self._half != Half.BOTH and not kernel.is_template:
            namesakes = sum(each.name == kernel.name for each in self.kernels)
            symbol = f"{CUBE_HALF}{kernel.name}_{namesakes}"
            function = f"void {symbol}({kernel.declarations()})"
            if self._half == Half.CUBE:
                call = f"{kernel.qualified_name}({kernel.arguments()})"
                after = f' extern "C" {function} {{ {call}; }}'
            else:
                # Weak, since the cube's text may lack the kernel.
                declaration = f'extern "C" __attribute__((weak)) {function}; '
                self._insert(self.tokens[kernel.first].start, declaration)
                call = f"{symbol} ? {symbol}({kernel.arguments()}) : void()"
                prologue += f"if ({MACHINE}::uncanny_aicore_core().is_cube) return {call}; "
        if self._with_launchers and self._half != Half.CUBE and not kernel.is_template:
            after = launchers.definitions(kernel)

        start = "run_cube_half" if self._half == Half.CUBE else "launch_kernel"
        launch = f'{MACHINE}::{start}<{len(self.kernels)}>("{kernel.name}", {MACHINE}::Site(), '
        arguments = "".join(f", {each.argument}" for each in kernel.parameters)
        self._insert(self.tokens[kernel.body].start, f"{{ {launch}[=]() mutable {{ {prologue}")
        self._insert(self.tokens[kernel.end].end, f" }}{arguments}); }}{after}")
        self.kernels.append(kernel)
