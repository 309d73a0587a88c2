"""No source casts to an enumeration of ours. src/base/choices.h says why, and what to write."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


def code_of(path):
    return re.sub(r'"(?:\\.|[^"\\\n])*"|//.*', "", path.read_text())


def casts(code, names, classes=frozenset()):
    """The lines that cast to one of these types, or to a template's parameter for one."""
    name = rf"(?:\w+::)*(?:{'|'.join(sorted(names))}|Enum)"
    unshared = rf"(?:\w+::)*(?:{'|'.join(sorted(names - classes))})"
    forms = (
        rf"_cast<\s*{name}\s*>",
        rf"(?<![\w>)\]])\({name}\)\s*[\w(]",
        rf"(?<![\w.:~])(?<!enum )(?<!class )(?<!struct ){unshared}[({{][^)}}]",
    )
    found = re.finditer("|".join(forms), code)
    return [code.count("\n", 0, match.start()) + 1 for match in found]


@pytest.mark.parametrize(
    "line",
    [
        "x = static_cast<ops::Border>(mode - 1);",
        "x = std::bit_cast<Border>(byte);",
        "x = (Border)mode;",
        "x = Border(flag);",
        "x = Border{2};",
        "return static_cast<Enum>(code);",
    ],
)
def test_each_spelling_of_a_cast_is_seen(line):
    assert casts(line, {"Border"}) == [1]


def test_no_source_casts_to_an_enumeration():
    sources = {path: code_of(path) for path in (ROOT / "src").rglob("*.*")}
    machine = code_of(ROOT / "include/ascendc/uncanny/machine.h")
    names = set(re.findall(r"\benum (?:class )?([A-Z]\w+)", machine + "".join(sources.values())))
    # Where a class has the same name, Name(...) constructs it, and only a named cast counts.
    classes = set(re.findall(r"(?<!enum )\b(?:class|struct) (\w+)", "".join(sources.values())))
    found = [
        f"{path.relative_to(ROOT)}:{line}"
        for path, code in sources.items()
        for line in casts(code, names, classes)
    ]
    assert {"Border", "DType", "Pipe"} <= names
    assert found == []
