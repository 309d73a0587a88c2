"""Preprocessed C++ as tokens, and the brackets that they form."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from uncanny.ascendc.preprocessed import place_of, stretches
from uncanny.errors import UncannyError

# C++'s preprocessing tokens. Operators are single characters, except those that matter here.
TOKEN = re.compile(
    r"""(?P<directive>^\#.*)
      | (?:u8|[uUL])?R"(?P<fence>[^(\s]*)\((?s:.*?)\)(?P=fence)"
      | "(?:[^"\\\n]|\\.)*" | '(?:[^'\\\n]|\\.)+'
      | \.?\d(?:[eEpP][+-]|'\w|[\w.])*
      | \w+ | :: | -> | \.\.\. | <<< | <<=? | <= | \S""",
    re.MULTILINE | re.VERBOSE,
)
OPENING, CLOSING = ("(", "[", "{"), (")", "]", "}")


class Token(NamedTuple):
    text: str
    start: int
    end: int


class Tokens(list[Token]):
    """The tokens of the files that contain one of `marks`. Most of a text is other headers."""

    def __init__(self, text: str, marks: tuple[str, ...]) -> None:
        self._text = text
        parts = list(stretches(text))
        files = {
            part.file for part in parts if any(m in text[part.start : part.end] for m in marks)
        }
        super().__init__(
            Token(match[0], *match.span())
            for part in parts
            if part.file in files
            for match in TOKEN.finditer(text, part.start, part.end)
            if match["directive"] is None
        )

    def word(self, index: int) -> str:
        """Empty beyond either end."""
        return self[index].text if 0 <= index < len(self) else ""

    def code(self, first: int, end: int) -> str:
        """Tokens `first` to `end` on one line, spaced as they were."""
        return "".join(
            " " * (i > first and self[i].start > self[i - 1].end) + self[i].text
            for i in range(first, end)
        )

    def place(self, index: int) -> str:
        return place_of(self._text, self[min(index, len(self) - 1)].start)

    def closing(self, opening: int) -> int:
        """The bracket that closes the one at `opening`."""
        depth = 0
        for index in range(opening, len(self)):
            depth += (self[index].text in OPENING) - (self[index].text in CLOSING)
            if depth == 0:
                return index
        raise UncannyError(f"{self.place(opening)}: this {self.word(opening)} is never closed")

    def outermost(self, index: int) -> Iterator[int]:
        """The tokens from `index` to the end of its brackets, without the insides of others."""
        while index < len(self) and self[index].text not in CLOSING:
            yield index
            index = (self.closing(index) if self[index].text in OPENING else index) + 1

    def find(self, first: int, *wanted: str) -> int:
        """The first of the wanted tokens among the outermost ones of this statement."""
        for index in self.outermost(first):
            if self[index].text in wanted:
                return index
            if self[index].text == ";":
                break
        raise UncannyError(f"{self.place(first)}: expected {' or '.join(wanted)}")

    def start_of_head(self, index: int) -> int:
        """Where the declaration that holds this token starts."""
        while self.word(index - 1) not in ("", ";", "{", "}"):
            index -= 1
        return index

    def before_template_arguments(self, index: int) -> int:
        """The last token before `<...>`, if that ends at `index`. Otherwise `index`."""
        brackets = angles = 0
        for place in range(index, -1, -1) if self.word(index) == ">" else ():
            word = self[place].text
            brackets += (word in CLOSING) - (word in OPENING)
            angles += (word == ">") - (word == "<") if brackets == 0 else 0
            if angles == 0:
                return place - 1
        return index

    def start_of_name(self, last: int) -> int:
        """Where the name that ends at `last` starts, with its scopes and template arguments."""
        first = self.before_template_arguments(last)
        while self.word(first - 1) == "::":
            scope = self.before_template_arguments(first - 2)
            if not self.word(scope).isidentifier() or self.word(scope) in ("return", "else", "do"):
                return first - 1
            first = scope
        return first
