"""Generates an Ascend C operator project from a JSON description, and builds it."""

import argparse
from pathlib import Path

from uncanny import __version__
from uncanny.errors import UncannyError
from uncanny.op_project import template
from uncanny.op_project.definition import series_of
from uncanny.op_project.description import read_description
from uncanny.op_project.files import report_errors, write
from uncanny.op_project.package import Builder


def _chips(compute_units: str) -> list[str]:
    units = [unit.strip().partition("-") for unit in compute_units.split(",")]
    if any(kind.lower() != "ai_core" or not chip for kind, _, chip in units):
        raise UncannyError(f"-c must be like ai_core-Ascend910B4, but is {compute_units!r}")
    return list(dict.fromkeys(series_of(chip).lower() for _, _, chip in units))


def _generate(arguments: argparse.Namespace) -> None:
    chips, project = _chips(arguments.compute_unit), arguments.output
    operators = read_description(arguments.input, chips)
    chosen = [op for op in operators if arguments.operator in (None, op.name)]
    if not chosen:
        names = ", ".join(op.name for op in operators)
        raise UncannyError(f"-op is {arguments.operator!r}, but {arguments.input} has {names}")
    if arguments.mode == "1" and not (project / "op_host").is_dir():
        raise UncannyError(f"-m 1 adds to a project, but {project} has no op_host folder")
    files = template.project_files(chips) if arguments.mode == "0" else {}
    for op in chosen:
        files |= template.operator_files(op, arguments.framework == "onnx")
    for name, text in files.items():
        if (project / name).exists() and (project / name).read_bytes() != text.encode():
            raise UncannyError(
                f"{project / name} exists, and would be lost; nothing was written. Choose another "
                "-out, or add an operator with -m 1"
            )
    for name, text in files.items():
        print(write(project / name, text))
    if "build.sh" in files:
        (project / "build.sh").chmod(0o755)


def _compile(arguments: argparse.Namespace) -> None:
    project = arguments.input.resolve()
    if (project / "CMakeLists.txt").exists():
        raise UncannyError(f"{project} has its own CMake files; run its build.sh")
    print(Builder(project).build())


def main() -> int:
    parser = argparse.ArgumentParser(prog="msopgen", description=__doc__)
    parser.add_argument("--version", action="version", version=f"msopgen {__version__}")
    commands = parser.add_subparsers(required=True, dest="command")
    gen = commands.add_parser("gen", help="write a project")
    gen.set_defaults(work=_generate)
    gen.add_argument("-i", "--input", type=Path, required=True, help="the JSON description")
    gen.add_argument("-c", "--compute_unit", required=True, help="ai_core-CHIP[,ai_core-CHIP...]")
    gen.add_argument("-out", "--output", type=Path, default=Path(), help="the project's folder")
    gen.add_argument(
        *("-f", "--framework"),
        type=str.lower,
        choices=("aclnn", "onnx", "pytorch", "tensorflow", "tf"),
        help="onnx also writes a plugin for atc",
    )
    gen.add_argument("-lan", "--language", type=str.lower, choices=("cpp",))
    gen.add_argument("-m", "--mode", choices=("0", "1"), default="0", help="1 adds to a project")
    gen.add_argument("-op", "--operator", help="one of the description's operators; all by default")
    build = commands.add_parser("compile", help="build a project's custom_opp_*.run")
    build.set_defaults(work=_compile)
    build.add_argument("-i", "--input", type=Path, required=True, help="the project's folder")
    arguments = parser.parse_args()
    return report_errors("msopgen", lambda: arguments.work(arguments))
