"""opc: compiles kernels for a project that has its own CMake files.

It calls a function of the Python file that the project has generated, which calls `compile_op`.
"""

import argparse
import hashlib
import importlib
import inspect
import runpy
import sys
import tempfile
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

from uncanny.errors import UncannyError
from uncanny.op_project.definition import FORMAT_CODES, TYPE_CODES, find_installed, series_of
from uncanny.op_project.files import read_json, report_errors
from uncanny.op_project.kernel import Kernel
from uncanny.tree import MODULE_FOLDER, Tree


class Job(NamedTuple):
    op_type: str
    chip: str
    node: dict[str, Any]  # An entry of --input_param's op_list.
    binary: Path


_job: ContextVar[Job] = ContextVar("job")


def _first(port: Any) -> Any:
    """A dynamic port is a list."""
    return port[0] if isinstance(port, list) else port


def compile_op(source: str, function: str, _info: Any, options: list[str], *_: Any) -> None:
    """The structures of the tiling data come from the package, so its host code is installed."""
    job = _job.get(None)
    if job is None:
        raise UncannyError("Uncanny compiles a kernel through tbe only when opc asks for it")
    op, _folder = find_installed(job.op_type)
    ports = [_first(port) for port in (*job.node["inputs"], *job.node["outputs"])]
    combination = [
        code for port in ports for code in (TYPE_CODES[port["dtype"]], FORMAT_CODES[port["format"]])
    ]
    # Projects' scripts find the line of staticKey, and put another before it.
    support = {"staticKey": hashlib.sha256(bytes(combination)).hexdigest(), **job.node}
    with tempfile.TemporaryDirectory() as work:
        kernel = Kernel(op, job.chip, combination, Path(source).absolute(), function)
        kernel.build(options, Path(work), job.binary, support)


def _as_argument(port: Any, parameter: str) -> Any:
    """Scripts derive a port's macros from the name of the function's parameter that takes it."""
    if isinstance(port, list):
        return [_as_argument(member, parameter) for member in port]
    return {**port, "param_name": parameter}


def _compile(arguments: argparse.Namespace) -> None:
    sys.path.insert(0, str(Tree.find().root / MODULE_FOLDER))
    chip = series_of(arguments.soc_version).lower()
    platform = importlib.import_module("tbe.common.platform")
    platform.set_current_compile_soc_info(arguments.soc_version)
    function = runpy.run_path(str(arguments.script)).get(arguments.main_func)
    if function is None:
        raise UncannyError(f"{arguments.script} has no function {arguments.main_func}")
    parameters = inspect.signature(function).parameters
    request = read_json(arguments.input_param)
    for node in request["op_list"]:
        binary = arguments.output / f"{node['bin_filename']}.o"
        _job.set(Job(request["op_type"], chip, node, binary))
        function(
            *map(_as_argument, (*node["inputs"], *node["outputs"]), parameters),
            *(attribute["value"] for attribute in node.get("attrs", ())),
            kernel_name=node["bin_filename"],
            impl_mode=arguments.impl_mode.partition(",")[0],
        )


def main() -> int:
    parser = argparse.ArgumentParser(prog="opc", description=__doc__)
    parser.add_argument("script", type=Path)
    parser.add_argument("--main_func", required=True)
    parser.add_argument("--input_param", type=Path, required=True)
    parser.add_argument("--soc_version", required=True)
    parser.add_argument("--output", type=Path, default=Path())
    parser.add_argument("--impl_mode", default="")
    for hint in "simplified_key_mode", "op_mode", "op_debug_config", "deterministic", "log":
        parser.add_argument(f"--{hint}", help="for a card's compiler; it has no effect")
    arguments = parser.parse_args()
    return report_errors("opc", lambda: _compile(arguments))
