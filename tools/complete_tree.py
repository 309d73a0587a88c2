"""Adds to a built tree all that no compiler makes: headers, set_env.sh and version files."""

import ctypes
import itertools
import platform
import re
import sys
from pathlib import Path

from uncanny.operators import PREFIX, Operator, read_operators
from uncanny.tree import DEFAULTS, LOCATIONS, MODULE_FOLDER, PROFILER_FOLDER, SEARCH_PATHS, Tree

HEADERS = Path(__file__).resolve().parents[1] / "include"
# Clients look for these folders, and a wheel keeps no empty one.
COMPONENTS = ("compiler", "opp", "runtime")
# Sample programs look for acl/ in one of these under DDK_PATH.
OLDER_INCLUDE_FOLDERS = ("acllib/include", "runtime/include")
# Applications link these from runtime/lib64/stub. Each is a linker script that names the real one.
STUBS = ("ascendcl", "acl_cblas", "acl_dvpp", "acl_dvpp_mpi")
# Customary header names that follow from the name of no operator of ours.
IRREGULAR_HEADERS = (
    *("argmax", "avgpool2d", "geglu", "grouped_matmul_v3", "logsoftmax", "pow"),
    *("recurrent_gated_delta_rule", "sum", "upsample_nearest_2d"),
)
# ggml declares these itself, with another constness, so only their own headers may declare them.
SEPARATE_OPERATORS = ("aclnnRotaryPositionEmbedding",)

DECLARATIONS = """\
// aclnn operators of Uncanny. Generated from the library's own description.
#ifndef UNCANNY_ACLNNOP_{guard}_H
#define UNCANNY_ACLNNOP_{guard}_H

#include "{included}"

#ifdef __cplusplus
extern "C" {{
#endif

{body}
#ifdef __cplusplus
}}
#endif

#endif
"""


SCRIPT = """\
#!/usr/bin/env python3
import sys
from pathlib import Path

# The tree is in the installed package, or in a checkout's build folder.
above = Path(__file__).resolve().parents[{depth}]
sys.path += [str(above), str(above / "python")]

from {module} import main

sys.exit(main())
"""
PRINT_TUNNEL = """\
// Uncanny's kernels print as they run, so nothing has to be fetched from them.
namespace cce::internal {
struct DebugTunnelData;
struct DebugTunnel {
  static DebugTunnelData* Open(unsigned) { return nullptr; }
  static void Close(DebugTunnelData*, void*) {}
};
}
"""
# torch_npu checks that this file exists before it runs msprof.
MSPROF_MARKER = "tools/profiler/profiler_tool/analysis/msprof/msprof.py"

# The toolkit's Python modules, of which MindSpore reads only the versions.
MODULES = Path(__file__).resolve().parent / "toolkit_modules"

# By place in the tree: the module whose `main` the script runs.
SCRIPTS = {
    f"{PROFILER_FOLDER}/msprof": "uncanny.msprof",
    "bin/msopgen": "uncanny.op_project.msopgen",
    "bin/opc": "uncanny.op_project.opc",
    "toolkit/tools/opbuild/op_build": "uncanny.op_project.op_build",
    **{
        f"{folder}/{name}": "uncanny.ascendc.driver"
        for folder in ("bin", "compiler/ccec_compiler/bin")
        for name in ("bisheng", "ccec")
    },
}
# Where projects look for Ascend C's CMake files.
CMAKE_FOLDERS = (
    "compiler/tikcpp/ascendc_kernel_cmake",
    "tools/tikcpp/ascendc_kernel_cmake",
    "lib64/cmake/ASC",
    "lib64/cmake/tikicpulib",
)
# Projects that set CMAKE_PREFIX_PATH themselves look here.
CPU_DEBUG_PACKAGE = {
    "tools/tikicpulib/lib/cmake/tikicpulibConfig.cmake": 'include("${CMAKE_CURRENT_LIST_DIR}'
    '/../../../tikcpp/ascendc_kernel_cmake/tikicpulibConfig.cmake")\n'
}
# The name by which the samples' scripts source set_env.sh.
SETENV_BASH = 'source "$(dirname -- "${BASH_SOURCE[0]:-$0}")/../set_env.sh"\n'
# Kernels' host programs link these. Nothing opens them at run time, so each is a linker script.
LINKED_ONLY = ("ascendalog", "exe_graph", "register", "rt2_registry", "tiling_api")


def declare(operator: Operator) -> str:
    parameters = [*operator.parameters, "uint64_t* workspaceSize", "aclOpExecutor** executor"]
    launch = "void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream"
    return (
        f"aclnnStatus {operator.name}GetWorkspaceSize(\n    {', '.join(parameters)});\n"
        f"aclnnStatus {operator.name}(\n    {launch});\n"
    )


def header_stem(name: str) -> str:
    """batch_norm for aclnnBatchNorm, and copy for aclnnInplaceCopy."""
    name = name.removeprefix(PREFIX).removeprefix("Inplace").replace("MatMul", "Matmul")
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def operator_headers(operators: list[Operator]) -> dict[str, str]:
    """CANN groups operators into headers by no rule, so each header of ours declares them all."""
    stems = {header_stem(operator.name) for operator in operators}.union(IRREGULAR_HEADERS)
    files = {f"aclnn_{stem}.h": '#include "aclnnop/operators.h"\n' for stem in stems}
    common = []
    for operator in operators:
        if operator.name in SEPARATE_OPERATORS:
            stem = header_stem(operator.name)
            files[f"aclnn_{stem}.h"] = DECLARATIONS.format(
                guard=stem.upper(), included="aclnnop/operators.h", body=declare(operator)
            )
        else:
            common.append(declare(operator))
    files["operators.h"] = DECLARATIONS.format(
        guard="OPERATORS", included="aclnn/acl_meta.h", body="\n".join(common)
    )
    return {f"include/aclnnop/{name}": text for name, text in files.items()}


def media_operator_headers() -> dict[str, str]:
    """Each of DVPP's tensor operators has a header of its name, and ours all lead to one."""
    common = "acldvppop/acldvpp_op_api.h"
    names = re.findall(r"^UNCANNY_DVPP_OPERATOR\(\s*(\w+)", (HEADERS / common).read_text(), re.M)
    stems = ["base", "init", *map(header_stem, names)]
    return {f"include/acldvppop/acldvpp_{stem}.h": f'#include "{common}"\n' for stem in stems}


def public_headers() -> dict[str, str]:
    files: dict[str, str] = {}
    for path in HEADERS.rglob("*"):
        if path.is_file():
            name = path.relative_to(HEADERS)
            older = OLDER_INCLUDE_FOLDERS if name.parts[0] in ("acl", "aclnn") else ()
            files |= {f"{folder}/{name}": path.read_text() for folder in ("include", *older)}
    return files


def machine_folder(tree: Tree, files: dict[str, str]) -> dict[str, str]:
    """Operator projects also look in ARCH-linux. A wheel holds no links, so its files forward.

    Programs have the folder in their run path, so no linker script in it may be named .so.
    """
    folder = f"{platform.machine()}-linux"
    headers = (name for name in files if name.startswith("include/") and "/aclnnop/" not in name)
    libraries = {path.stem for path in tree.core_library.parent.glob("lib*.so")}
    return (
        {
            f"{folder}/{name}": f'#include "{"../" * (name.count("/") + 1)}{name}"\n'
            for name in headers
        }
        | {f"{folder}/lib64/{name}.a": f"INPUT(../../lib64/{name}.so)\n" for name in libraries}
        | {f"{folder}/lib64/lib{name}.a": "INPUT(-lascendcl)\n" for name in LINKED_ONLY}
    )


def chip_files(tree: Tree) -> dict[str, str]:
    """Scripts read a chip's series from these."""
    core = tree.load_core()
    core.uncanny_chip_name.restype = core.uncanny_chip_series.restype = ctypes.c_char_p
    names = (core.uncanny_chip_name(ctypes.c_size_t(i)) for i in itertools.count())
    return {
        f"compiler/data/platform_config/{name.decode()}.ini": "[version]\n"
        f"SoC_version={name.decode()}\nShort_SoC_version={core.uncanny_chip_series(name).decode()}\n"
        for name in itertools.takewhile(bool, names)
    }


def device_print_headers() -> dict[str, str]:
    """With TRITON_DEVICE_PRINT=1, Triton-Ascend pastes these five files into each launcher."""
    tunnel = ("payload", "payload_impl", "tunnel", "tunnel_impl")
    texts = dict.fromkeys((f"internal/debug_tunnel/{name}.h" for name in tunnel), "")
    texts["common/common_impl.h"] = PRINT_TUNNEL
    return {
        f"{toolkit}lib/clang/0/include/ccelib/{name}": text
        for toolkit in ("", "compiler/ccec_compiler/")
        for name, text in texts.items()
    }


def set_env_script() -> str:
    lines = [
        "# Source this file from bash or zsh to point the shell at Uncanny.",
        'uncanny_root=$(CDPATH= cd -- "$(dirname -- "${BASH_SOURCE[0]:-$0}")" && pwd -P)',
    ]
    for name, folder in LOCATIONS.items():
        lines.append(f'export {name}="{Path("$uncanny_root", folder)}"')
    for name, folders in SEARCH_PATHS.items():
        ours = ":".join(f"$uncanny_root/{folder}" for folder in folders)
        lines.append(f'export {name}="{ours}${{{name}:+:${name}}}"')
    for name, value in DEFAULTS.items():
        lines.append(f'export {name}="${{{name}:-{value}}}"')
    return "\n".join([*lines, "unset uncanny_root\n"])


def cann_version(tree: Tree) -> str:
    text = ctypes.create_string_buffer(128)
    if tree.load_core().aclsysGetVersionStr(b"runtime", text) != 0:
        sys.exit("the library gives no version")
    return text.value.decode()


def complete(tree: Tree) -> None:
    files = operator_headers(read_operators(tree)) | media_operator_headers() | public_headers()
    version = cann_version(tree)
    files |= {f"{name}/version.info": f"Version={version}\n" for name in COMPONENTS}
    for path in MODULES.rglob("*.py"):
        text = path.read_text().replace("@CANN_VERSION@", version)
        files[f"{MODULE_FOLDER}/{path.relative_to(MODULES)}"] = text
    for name in STUBS:
        files[f"runtime/lib64/stub/lib{name}.so"] = f"INPUT(../../../lib64/lib{name}.so)\n"
    files |= {f"lib64/lib{name}.a": "INPUT(-lascendcl)\n" for name in LINKED_ONLY}
    files |= machine_folder(tree, files) | chip_files(tree)
    files |= CPU_DEBUG_PACKAGE
    files |= device_print_headers()
    files["set_env.sh"] = set_env_script()
    files["bin/setenv.bash"] = SETENV_BASH
    files[MSPROF_MARKER] = ""
    for name, module in SCRIPTS.items():
        files[name] = SCRIPT.format(depth=len(Path(name).parts) + 1, module=module)
    for path in (HEADERS.parent / "cmake" / "ascendc").iterdir():
        files |= {f"{folder}/{path.name}": path.read_text() for folder in CMAKE_FOLDERS}
    wanted = {tree.root / name: text for name, text in files.items()}
    for path in list((tree.root / "include").rglob("*.h")):
        if path not in wanted:
            path.unlink()
    for path, text in wanted.items():
        # An untouched file keeps its date, and what includes it is not rebuilt.
        if not path.exists() or path.read_text() != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
    for name in SCRIPTS:
        (tree.root / name).chmod(0o755)


if __name__ == "__main__":
    complete(Tree(Path(sys.argv[1])))
