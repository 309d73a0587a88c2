"""All that the import hook changes in Triton-Ascend. See docs/internals/client-changes.md."""

import importlib
import importlib.metadata
import importlib.util
import os
import sys
from collections.abc import Callable
from functools import partial, reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from uncanny.imports import when_imported
from uncanny.tree import prepend_path
from uncanny.triton_atomics import obey_uniform_masks
from uncanny.triton_bounds import pass_bounds_to_launches


def installed_version() -> str | None:
    try:
        return importlib.metadata.version("triton-ascend")
    except importlib.metadata.PackageNotFoundError:
        return None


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


def _show_compiler_torch_headers() -> None:
    """conda keeps PyTorch's headers in its prefix, where only conda's own compiler would look."""
    torch = importlib.util.find_spec("torch")
    if torch is None or torch.origin is None:
        return
    for folder in Path(torch.origin).resolve().parents:
        if (folder / "include" / "ATen").is_dir():
            if (folder / "conda-meta").is_dir():
                prepend_path(os.environ, "CPLUS_INCLUDE_PATH", folder / "include")
            return


def _prepare_triton(library: ModuleType) -> None:
    version = installed_version()
    if version is None:
        return
    adapter = Path(str(library.__file__)).parents[1] / "backends" / "ascend" / "triton-adapter-opt"
    os.environ["UNCANNY_TRITON_ADAPTER"] = str(adapter)
    os.environ.setdefault("TRITON_DISABLE_LINE_INFO", "0")
    _show_compiler_torch_headers()
    # The back ends are still being loaded now.
    when_imported("triton.compiler.code_generator", lambda _: pass_bounds_to_launches())
    if version == "3.2.0":
        # torch_npu 2.13 expects a later release, whose dialects this one has loaded already.
        ir = _add_module(_add_module(library, "ascend"), "ir")
        vars(ir)["load_dialects"] = lambda context: None
        when_imported("triton.language.extra", _add_later_names)
        if os.environ.get("TRITON_INTERPRET") != "1":
            when_imported("triton.testing", _make_umulhi_unsigned)
            when_imported("triton.testing", obey_uniform_masks)
        when_imported("triton.compiler.code_generator", _accept_later_options)


def _add_later_names(extra: ModuleType) -> None:
    cann = _add_module(extra, "cann")
    _add_module(cann, "libdevice", "triton.language.extra.ascend.libdevice")
    _add_module(cann, "extension", "triton.language")


def _accept_later_options(generator: ModuleType) -> None:
    """A launch may turn off a later release's merging of programs, which 3.2.0 does not do."""
    run = generator.JITFunction.run

    def run_without_option(
        self: Any, *arguments: Any, has_auto_blockify_blacklist_op: bool = False, **options: Any
    ) -> Any:
        return run(self, *arguments, **options)

    generator.JITFunction.run = run_without_option


def _make_umulhi_unsigned(_: ModuleType) -> None:
    """The client multiplies as if the operands had signs, so `tl.rand` would not be Philox."""
    language = sys.modules["triton.language"]
    semantic, signed_product = language.semantic, language.math.umulhi

    def umulhi(x: Any, y: Any, _builder: Any = None) -> Any:
        high = signed_product(x, y, _builder=_builder)
        x, y = (semantic.to_tensor(each, _builder) for each in (x, y))
        x, y = language.core.binary_op_type_legalization(x, y, _builder)
        bits = high.dtype.primitive_bitwidth
        signed = language.core.get_int_dtype(bits, signed=True)
        top_bit = semantic.full([], bits - 1, signed, _builder)
        # An operand with its top bit set was taken as 2**bits too small.
        for one, other in ((x, y), (y, x)):
            sign = semantic.ashr(semantic.bitcast(one, signed, _builder), top_bit, _builder)
            missed = semantic.and_(semantic.bitcast(sign, high.dtype, _builder), other, _builder)
            high = semantic.add(high, missed, False, _builder)
        return high

    for module in (language, language.math, language.extra.ascend.libdevice):
        vars(module)["umulhi"] = language.core.builtin(umulhi)


def _accept_later_syntax(triton: ModuleType) -> None:
    """Only vllm-ascend gets this. It runs on a later release, and a user's kernel might not."""
    if installed_version() != "3.2.0":
        return
    language = triton.language

    def extreme(of_numbers: Callable[..., Any], of_tensors: Callable[..., Any]) -> Any:
        def choose(*values: Any, _builder: Any = None, **options: Any) -> Any:
            if any(isinstance(value, language.tensor) for value in values):
                return reduce(partial(of_tensors, _builder=_builder, **options), values)
            return language.constexpr(of_numbers(map(language.core._constexpr_to_value, values)))

        return language.core.builtin(choose)

    names = sys.modules["triton.compiler.code_generator"].CodeGenerator.builtin_namespace
    names.update(min=extreme(min, language.minimum), max=extreme(max, language.maximum))
    language.constexpr.__getitem__ = lambda self, index: language.constexpr(self.value[index])


def install() -> None:
    when_imported("vllm_ascend", lambda _: when_imported("triton", _accept_later_syntax))
    when_imported("triton._C.libtriton", _prepare_triton)
