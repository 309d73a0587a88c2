"""All that the import hook changes in torch_npu and Triton-Ascend. docs/install.md lists it."""

import importlib
import importlib.metadata
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from uncanny.imports import when_imported

ATB_MESSAGE = (
    "Uncanny lacks the ATB library (libatb.so, of the NNAL package), which this call needs. "
    "Use torch_npu's npu_* operators instead, such as npu_fused_infer_attention_score, "
    "npu_scatter_pa_kv_cache and npu_mrope."
)
NO_TRITON_MESSAGE = (
    "Plain torch.compile on npu tensors needs Triton-Ascend: pip install triton-ascend==3.2.0, on "
    'Python 3.11 or earlier. Or name another backend: torch.compile(model, backend="npu").'
)


def _explain_absent_atb(module: ModuleType) -> None:
    """torch_npu keeps the error of loading that library, which has no text, for each call."""
    if vars(module).get("NNAL_EX") is not None:
        vars(module)["NNAL_EX"] = OSError(ATB_MESSAGE)


def _triton_ascend_version() -> str | None:
    try:
        return importlib.metadata.version("triton-ascend")
    except importlib.metadata.PackageNotFoundError:
        return None


def _explain_absent_triton(graph: ModuleType) -> None:
    """Inductor would say only that the device is not supported."""
    if _triton_ascend_version() is not None:
        return
    start = graph.GraphLowering.init_wrapper_code

    def start_or_explain(lowering: Any, *arguments: Any, **options: Any) -> None:
        if "npu" in lowering.device_types and not graph.get_wrapper_codegen_for_device("npu"):
            raise RuntimeError(NO_TRITON_MESSAGE)
        start(lowering, *arguments, **options)

    graph.GraphLowering.init_wrapper_code = start_or_explain


def _add_module(parent: ModuleType, name: str, standing_for: str | None = None) -> ModuleType:
    """Names are looked up late, since Triton replaces many of its own while it is imported."""
    module = ModuleType(f"{parent.__name__}.{name}")
    if standing_for:

        def look_up(attribute: str) -> Any:
            if attribute.startswith("__"):
                raise AttributeError(attribute)
            return getattr(importlib.import_module(standing_for), attribute)

        vars(module)["__getattr__"] = look_up
    sys.modules[module.__name__] = vars(parent)[name] = module
    return module


def _prepare_triton(library: ModuleType) -> None:
    version = _triton_ascend_version()
    if version is None:
        return
    adapter = Path(str(library.__file__)).parents[1] / "backends" / "ascend" / "triton-adapter-opt"
    os.environ["UNCANNY_TRITON_ADAPTER"] = str(adapter)
    os.environ.setdefault("TRITON_DISABLE_LINE_INFO", "0")
    if version == "3.2.0":
        # torch_npu 2.13 expects a later release, whose dialects this one has loaded already.
        ir = _add_module(_add_module(library, "ascend"), "ir")
        vars(ir)["load_dialects"] = lambda context: None
        when_imported("triton.language.extra", _add_later_names)


def _add_later_names(extra: ModuleType) -> None:
    cann = _add_module(extra, "cann")
    _add_module(cann, "libdevice", "triton.language.extra.ascend.libdevice")
    _add_module(cann, "extension", "triton.language")


def install() -> None:
    when_imported("torch_npu.op_plugin.atb._atb_ops", _explain_absent_atb)
    when_imported("torch._inductor.graph", _explain_absent_triton)
    when_imported("triton._C.libtriton", _prepare_triton)
