"""bisheng and ccec: compile Ascend C for Uncanny's virtual cores, with the host's C++ compiler.

usage: bisheng [-x asc] [--npu-arch=dav-2201] [-c | -shared | -fsyntax-only]
               [FLAG...] FILE... [-o OUTPUT]

Other flags go to the host's compiler: UNCANNY_CXX, or else g++.
--launchers=FOLDER also writes aclrtlaunch_KERNEL.h there, and defines what those declare.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from uncanny import __version__, settings
from uncanny.ascendc import launchers
from uncanny.ascendc.compiled_kernels import CompiledKernel, cores_of, give_cores, read_kernels
from uncanny.ascendc.options import GENERATION_OF_950, Options, parse
from uncanny.ascendc.preprocessed import used_macros
from uncanny.ascendc.translate import CUBE_HALF, Half, Translator
from uncanny.errors import UncannyError
from uncanny.tree import Tree

BASICS = ("-std=c++17", "-O2", "-fPIC")
# A card's compiler finds `Add<half>(x, ...)` through its arguments' namespace. g++ does from C++20.
UNKNOWN_TEMPLATE = re.compile(r"was not declared(?s:.*)expected primary-expression")
# Kernels are read from the object file, so it needs machine code, with each function apart.
# Vectorised stores of addresses would use one pool of constants, which ties all kernels together.
READABLE = ("-ffunction-sections", "-fdata-sections", "-fno-lto", "-fno-tree-slp-vectorize")
# Ascend C's compiler converts void* to any pointer in a launch, and says nothing of narrowing.
LENIENCE = ("-fpermissive", "-Wno-narrowing", "-fno-strict-aliasing", "-ffp-contract=off")
# A card does not trap on a division by zero, so g++ must not put a trap in the place of one.
NO_TRAPS = ("-fno-isolate-erroneous-paths-dereference",)
# What the compiler says -> the mistake behind it.
ADVICE = {
    r".(Global|Local)Tensor. (does not name a type|was not declared)": (
        "Ascend C's names are in a namespace: write `using namespace AscendC;` after the includes"
    ),
    r"\.GetTensor\b": "Ascend C has no GetTensor; use AllocTensor on a queue, and DataCopy",
    r"\.SetTensor\b": (
        "Ascend C has no SetTensor; use DataCopy, from a LocalTensor that AllocTensor gave: "
        "one that is only declared has no memory"
    ),
}
NAME_OF_950 = re.compile(
    r"error: .*?\b(__sim[td]_(vf|callee)__|__VEC_SCOPE__|__local_mem__|Simt|MicroAPI|RegTensor"
    r"|MaskReg|threadIdx|fp8_e\w+_t|vector_[fsu]\d+|(set|wait)_intra_block|TINSERT|AccToVecMode)\b"
)


class CompilationError(UncannyError):
    """Holds the compiler's own words."""


def host_compiler() -> str:
    name = os.environ.get("UNCANNY_CXX") or "g++"
    if found := shutil.which(name):
        return found
    raise UncannyError(f"compiling Ascend C needs g++ 12 or later, and {name} was not found")


def _advice_on(messages: str) -> str:
    notes = [note for symptom, note in ADVICE.items() if re.search(symptom, messages)]
    whole = ["Uncanny's examples/ascendc/times_two.asc is a whole kernel"] if notes else []
    return "".join(f"note: {note}\n" for note in notes + whole)


def _run(*command: str | Path) -> bytes:
    result = subprocess.run(command, capture_output=True)
    messages = result.stderr.decode(errors="replace")
    if result.returncode != 0:
        raise CompilationError(messages + _advice_on(messages))
    sys.stderr.write(messages)
    return result.stdout


def _preprocess(options: Options, source: Path, kind: str) -> str:
    include = Tree.find().root / "include"
    definitions = ["-D__UNCANNY_ASCENDC__", f"-D__CCE_AICORE__={options.generation}"]
    definitions += [f"-D{name}" for name in options.chip_macros(kind)]
    if options.has_two_kinds_of_core:
        definitions.append(f"-DUNCANNY_CORE_TYPE={'AIC' if kind == 'CUBE' else 'AIV'}")
    folders = ["-isystem", str(include / "ascendc"), "-isystem", str(include)]
    flags = [*BASICS, *definitions, *options.flags, *folders]
    return _run(host_compiler(), *flags, "-E", "-dU", "-x", "c++", source).decode(
        errors="surrogateescape"
    )


def preprocess(options: Options, source: Path) -> dict[Half, str]:
    """One text, or one for each kind of core if the source tells them apart while it compiles."""
    text = _preprocess(options, source, "VEC")
    of_one_kind = set(options.chip_macros("VEC")) ^ set(options.chip_macros("CUBE"))
    if options.has_two_kinds_of_core and used_macros(text) & {"g_coreType", *of_one_kind}:
        return {Half.CUBE: _preprocess(options, source, "CUBE"), Half.VECTOR: text}
    return {Half.BOTH: text}


def _compile(options: Options, translator: Translator, output: Path, *flags: str) -> None:
    quiet = [] if any(flag.startswith("-W") for flag in options.flags) else ["-w"]
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "translated.ii")
        source.write_text(translator.translate(), errors="surrogateescape")
        every_flag = [
            *BASICS,
            "-g1",
            *LENIENCE,
            *NO_TRAPS,
            *quiet,
            *options.flags,
            *translator.flags,
        ]
        command = (
            host_compiler(),
            *every_flag,
            *READABLE,
            *flags,
            "-c",
            str(source),
            "-o",
            str(output),
        )
        try:
            _run(*command)
        except CompilationError as error:
            if options.generation != GENERATION_OF_950 and (name := NAME_OF_950.search(str(error))):
                raise CompilationError(
                    f"{error}note: only the Ascend 950 has {name[1]}, and this build is for "
                    "another chip: compile with --npu-arch=dav-3510\n"
                ) from None
            if not UNKNOWN_TEMPLATE.search(str(error)):
                raise
            _run(*command, "-std=c++20", "-fno-char8_t")


def _binary_tool(name: str) -> str:
    return _run(host_compiler(), f"-print-prog-name={name}").decode().strip()


def _settle_cores(
    options: Options, main: Translator, path: Path, cube_halves: dict[str, list[CompiledKernel]]
) -> None:
    """Writes each kernel's cores into its object file, and its launcher's header."""
    file, compiled_kernels = read_kernels(path)
    for compiled in compiled_kernels:
        kernel = main.kernels[compiled.number]
        halves = cube_halves.get(kernel.name, [])
        try:
            cores = cores_of(compiled, halves, options.has_two_kinds_of_core)
            if cores[0] > 0 and halves and kernel.is_template:
                raise UncannyError(
                    "is a template that runs on the cube, which Uncanny lacks in a file that uses "
                    "g_coreType or the __DAV_ macros: test ASCEND_IS_AIC instead"
                )
        except UncannyError as error:
            place = main.tokens.place(kernel.mark)
            raise UncannyError(f"{place}: the kernel {kernel.name} {error}") from None
        give_cores(file, compiled, cores)
        if options.launchers and not kernel.is_template:
            launchers.write_header(options.launchers, kernel, compiled.types)


def _compile_cube_half(
    options: Options, cube: Translator, output: Path
) -> dict[str, list[CompiledKernel]]:
    """The halves define the same names differently, so the cube's exports only its kernels."""
    raw = output.with_suffix(".raw.o")
    _compile(options, cube, raw, "-fno-gnu-unique")
    _run(_binary_tool("ld"), "-r", "--force-group-allocation", raw, "-o", output)
    # The host's static objects are to be made once, by the other half.
    changes = ("--wildcard", f"--keep-global-symbol={CUBE_HALF}*", "-R", "*.init_array*")
    _run(_binary_tool("objcopy"), *changes, output)
    by_name: dict[str, list[CompiledKernel]] = {}
    for compiled in read_kernels(raw)[1]:
        by_name.setdefault(cube.kernels[compiled.number].name, []).append(compiled)
    return by_name


def compile_object(options: Options, texts: dict[Half, str], output: Path) -> None:
    with_launchers = options.launchers is not None
    *cube, main = (Translator(text, with_launchers, half) for half, text in texts.items())
    with tempfile.TemporaryDirectory() as folder:
        cube_object, main_object = Path(folder, "cube.o"), Path(folder, "main.o")
        cube_halves = _compile_cube_half(options, cube[0], cube_object) if cube else {}
        _compile(options, main, main_object)
        _settle_cores(options, main, main_object, cube_halves)
        if cube:
            _run(_binary_tool("ld"), "-r", main_object, cube_object, "-o", output)
            _run(_binary_tool("objcopy"), "--wildcard", f"--localize-symbol={CUBE_HALF}*", output)
        else:
            output.write_bytes(main_object.read_bytes())


def check_syntax(options: Options, source: Path) -> None:
    for half, text in preprocess(options, source).items():
        _compile(options, Translator(text, False, half), Path(os.devnull), "-fsyntax-only")


def link(inputs: list[str], output: Path) -> None:
    libraries = Tree.find().core_library.parent
    core = (f"-L{libraries}", "-Xlinker", f"-rpath={libraries}", "-lascendcl")
    _run(host_compiler(), *inputs, *core, "-o", output)


def _accept_tutorial_spelling(options: Options, output: Path) -> None:
    advice = (
        "a card's ccec has no --cce, --o or --arch. The portable spelling is: bisheng -x asc "
        f"--npu-arch=dav-2201 -shared -fPIC {options.sources[0]} -o {output.with_suffix('.so')}"
    )
    if settings.flag("UNCANNY_STRICT"):
        raise UncannyError(advice)
    print(f"warning: {advice}", file=sys.stderr)


def build(options: Options) -> None:
    if options.syntax_only:
        for source in options.sources:
            check_syntax(options, source)
        return
    if options.compile_only:
        for source in options.sources:
            output = options.output or Path(source.stem + ".o")
            if options.tutorial_spelling:
                _accept_tutorial_spelling(options, output)
            compile_object(options, preprocess(options, source), output)
            if options.tutorial_spelling:
                link(["-shared", str(output.absolute())], output.with_suffix(".so"))
        return
    with tempfile.TemporaryDirectory() as folder:
        objects = [str(Path(folder, f"{i}.o")) for i in range(len(options.sources))]

        def compile_one(source: Path, target: str) -> None:
            compile_object(options, preprocess(options, source), Path(target))

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            list(pool.map(compile_one, options.sources, objects))
        output = options.output or Path("a.out")
        if options.static_library:
            given = [word for word in options.link_inputs if word.endswith(".o")]
            _run("ar", "rcs", output.absolute(), *objects, *given)
        else:
            link([*objects, *options.link_inputs, *options.flags], output)


def main() -> int:
    name, *arguments = sys.argv
    try:
        if "--help" in arguments or "-h" in arguments:
            print(__doc__)
        elif "-print-targets" in arguments:
            print("hiipu64")  # Triton-Ascend takes this word for a card's toolkit.
        elif "--version" in arguments:
            print(f"{Path(name).name} (Uncanny) {__version__}")
        else:
            build(parse(arguments))
    except CompilationError as error:
        sys.stderr.write(str(error))
        return 1
    except (UncannyError, OSError) as error:
        print(f"{Path(name).name}: error: {error}", file=sys.stderr)
        return 1
    return 0
