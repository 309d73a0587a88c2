"""bisheng's and ccec's command lines, sorted into what the host's compiler is to get."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from uncanny.errors import UncannyError

SOURCE_SUFFIXES = (".asc", ".cce", ".cpp", ".cc", ".cxx")
TAKE_A_VALUE = (
    *("-I", "-D", "-U", "-L", "-l", "-isystem", "-iquote", "-idirafter", "-include"),
    *("-MF", "-MT", "-MQ", "-Xlinker"),
)
# These steer a card's code generator, and mean nothing here.
CARD_ONLY = ("--cce-", "--npu-", "--asc-", "-xcce", "-xasc", "-mllvm=", "-Xaicore-", "-Xhost-")
CARD_ONLY_WITH_A_VALUE = ("-x", "-mllvm", "--cce-aicore-stack-size")
ARCHITECTURE_FLAGS = ("--npu-arch", "--cce-aicore-arch", "--arch")
# __CCE_AICORE__ -> __NPU_ARCH__. An architecture is named for either: dav-c220-vec, dav-2201.
ARCHITECTURES = {100: 1001, 200: 2002, 220: 2201, 300: 3002, 310: 3510}
DEFAULT_GENERATION = 220
GENERATION_OF_950 = 310


@dataclass
class Options:
    sources: list[Path] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    link_inputs: list[str] = field(default_factory=list)
    output: Path | None = None
    compile_only: bool = False
    syntax_only: bool = False
    static_library: bool = False
    generation: int = DEFAULT_GENERATION  # __CCE_AICORE__.
    launchers: Path | None = None  # The folder for aclrtlaunch_*.h.
    tutorial_spelling: bool = False

    @property
    def has_two_kinds_of_core(self) -> bool:
        return self.generation in (DEFAULT_GENERATION, GENERATION_OF_950)

    def chip_macros(self, kind: str) -> list[str]:
        """What a card's compiler defines. `kind` is VEC or CUBE."""
        macros = [f"__NPU_ARCH__={ARCHITECTURES[self.generation]}"]
        if self.has_two_kinds_of_core:
            macros += [f"__DAV_C{self.generation}_{kind}__", f"__DAV_{kind}__"]
        if self.generation == GENERATION_OF_950:
            macros.append("__DAV_C310__")
        return macros


def _value(word: str, words: Iterator[str]) -> str:
    value = next(words, None)
    if value is None:
        raise UncannyError(f"{word} needs a value")
    return value


def _file(word: str) -> Path:
    if not Path(word).is_file():
        raise UncannyError(f"no such file: {word}")
    return Path(word)


def _generation(architecture: str) -> int:
    numbers = {int(digits) for digits in re.findall(r"[0-9]+", architecture)}
    matching = (each for each, number in ARCHITECTURES.items() if numbers & {each, number})
    return next(matching, DEFAULT_GENERATION)


def _take_long_option(options: Options, name: str, value: str) -> bool:
    if name == "--cce":
        options.sources.append(_file(value))
        options.tutorial_spelling = options.compile_only = True
    elif name == "--o":
        options.output = Path(value)
    elif name in ARCHITECTURE_FLAGS:
        options.generation = _generation(value)
    elif name == "--cce-build-static-lib":
        options.static_library = True
    elif name == "--launchers":
        options.launchers = Path(value)
    else:
        return False
    return True


def parse(arguments: list[str]) -> Options:
    options = Options()
    words = iter(arguments)
    for word in words:
        name, _, value = word.partition("=")
        if word in ARCHITECTURE_FLAGS:
            value = _value(word, words)
        if _take_long_option(options, name, value):
            continue
        if word.startswith("-o"):
            options.output = Path(word.removeprefix("-o") or _value(word, words))
        elif word == "-c":
            options.compile_only = True
        elif word == "-fsyntax-only":
            options.syntax_only = True
        elif word in CARD_ONLY_WITH_A_VALUE:
            _value(word, words)
        elif word.startswith(CARD_ONLY) or word == "-xc++":  # The driver sets the language.
            continue
        elif word.startswith("-"):
            whole = [word, _value(word, words)] if word in TAKE_A_VALUE else [word]
            links = word.startswith(("-l", "-L", "-Wl,", "-Xlinker", "-shared"))
            (options.link_inputs if links else options.flags).extend(whole)
        elif word.endswith(SOURCE_SUFFIXES):
            options.sources.append(_file(word))
        else:
            options.link_inputs.append(word)
    if not options.sources and (options.compile_only or not options.link_inputs):
        raise UncannyError(f"no input files; a source ends in one of {' '.join(SOURCE_SUFFIXES)}")
    if options.compile_only and options.output and len(options.sources) > 1:
        raise UncannyError("-o with -c takes one source file")
    return options
