"""Finds the parts of a kernel's definition: its name, its parameters' names and its body.

That takes only C++'s grammar. What the types are, and what the body does, the compiler says.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from uncanny.ascendc.tokens import Tokens

# What language.h leaves in place of these keywords.
KERNEL_MARK = "__uncanny_kernel"  # __global__
CORES_MARK = "__uncanny_cores"  # __cube__, __vector__ and __mix__
WORKSPACE_MARK = "__uncanny_workspace"  # __kfc_workspace__
UNIFIED_MARK = "__uncanny_unified"  # __ubuf__
ATTRIBUTES = {"__attribute__", "alignas", "noexcept", CORES_MARK}
QUALIFIERS = {
    *("const", "volatile", "__restrict", "__restrict__", "register"),
    *("struct", "class", "union", "enum", "typename", "template"),
    *ATTRIBUTES,
    WORKSPACE_MARK,
    UNIFIED_MARK,
}
TYPE_KEYWORDS = {
    *("void", "bool", "char", "short", "int", "long", "signed", "unsigned", "float", "double"),
    *("auto", "decltype", "__typeof__", "_Float16", "__int128"),
}


@dataclass(frozen=True)
class Parameter:
    name: str
    declaration: str  # With its name, and without a default.
    is_pack: bool
    is_marked_workspace: bool
    name_goes_after: int | None  # The token, if the source gives it no name.

    @property
    def argument(self) -> str:
        return self.name + "..." * self.is_pack


@dataclass(frozen=True)
class Kernel:
    name: str
    qualified_name: str
    parameters: tuple[Parameter, ...]
    is_template: bool
    stated_cores: str | None  # "CUBE, VECTOR", from an attribute.
    first: int  # These four are tokens.
    mark: int
    body: int
    end: int

    def declarations(self) -> str:
        return ", ".join(each.declaration for each in self.parameters)

    def arguments(self) -> str:
        return ", ".join(each.argument for each in self.parameters)


def _outside_templates(tokens: Tokens, first: int) -> Iterator[int]:
    """A parameter list's outermost tokens. In a default, `<` may be a comparison, and then no `>`
    closes it before the next default."""
    indices = list(tokens.outermost(first))
    resume = 0
    for position, index in enumerate(indices):
        if position < resume:
            continue
        yield index
        depth = 0
        for ahead in range(position, len(indices)) if tokens.word(index) == "<" else ():
            word = tokens.word(indices[ahead])
            depth += (word == "<") - (word == ">")
            if word == "=":
                break
            if depth == 0:
                resume = ahead + 1
                break


def _name_among(tokens: Tokens, indices: list[int]) -> int | None:
    """A declaration has one type, so the next name after that is the parameter's."""
    has_type = False
    for index in indices:
        word = tokens.word(index)
        if word == "(" and tokens.word(index + 1) in ("*", "&"):
            return _name_among(tokens, [indices[0], *tokens.outermost(index + 1)])
        if not word.isidentifier() or word in QUALIFIERS:
            continue
        if has_type and word not in TYPE_KEYWORDS and tokens.word(index - 1) != "::":
            return index
        has_type = True
    return None


def _parameter(tokens: Tokens, indices: list[int], end: int, position: int) -> Parameter:
    end = next((index for index in indices if tokens.word(index) == "="), end)
    indices = [index for index in indices if index < end]
    words = [tokens.word(index) for index in indices]
    named_at = _name_among(tokens, indices)
    if named_at is None:
        bounds = (i for i in indices[1:] if tokens.word(i) == "[" and tokens.word(i + 1) != "[")
        gap, name = next(bounds, end), f"uncanny_unnamed_{position}"
        declaration = f"{tokens.code(indices[0], gap)} {name} {tokens.code(gap, end)}"
    else:
        name, declaration = tokens.word(named_at), tokens.code(indices[0], end)
    return Parameter(
        name,
        declaration.replace(WORKSPACE_MARK, "").replace(UNIFIED_MARK, ""),
        is_pack="..." in words,
        is_marked_workspace=WORKSPACE_MARK in words,
        name_goes_after=gap - 1 if named_at is None else None,
    )


def _parameters(tokens: Tokens, opening: int) -> Iterator[Parameter]:
    closing = tokens.closing(opening)
    if tokens.code(opening + 1, closing) in ("", "void"):
        return
    indices: list[int] = []
    position = 0
    for index in (*_outside_templates(tokens, opening + 1), closing):
        if index != closing and tokens.word(index) != ",":
            indices.append(index)
        elif indices:
            yield _parameter(tokens, indices, index, position)
            indices, position = [], position + 1


def read_kernel(tokens: Tokens, mark: int) -> Kernel | None:
    """The kernel whose __global__ is at `mark`. None if it is only declared."""
    opening = tokens.find(mark, "(")
    while tokens.word(opening - 1) in ATTRIBUTES | TYPE_KEYWORDS:
        opening = tokens.find(tokens.closing(opening) + 1, "(")
    body = tokens.find(opening, "{", ";")
    if tokens.word(body) == ";":
        return None
    first = tokens.start_of_head(mark)
    head = {tokens.word(index): index for index in range(first, opening)}
    cores = head.get(CORES_MARK)
    name = tokens.before_template_arguments(opening - 1)
    return Kernel(
        tokens.word(name),
        tokens.code(tokens.start_of_name(name), name + 1),
        tuple(_parameters(tokens, opening)),
        is_template="template" in head,
        stated_cores=None if cores is None else tokens.code(cores + 2, tokens.closing(cores + 1)),
        first=first,
        mark=mark,
        body=body,
        end=tokens.closing(body),
    )
