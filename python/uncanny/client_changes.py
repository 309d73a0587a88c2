"""What the import hook changes in Inductor and torch_npu. See docs/internals/client-changes.md."""

import os
import warnings
from pathlib import Path
from types import ModuleType
from typing import Any

from uncanny import triton_changes
from uncanny.client_defects import announce_defect
from uncanny.imports import when_imported

NO_TRITON_MESSAGE = (
    "Plain torch.compile on npu tensors needs Triton-Ascend: pip install triton-ascend==3.2.0, on "
    'Python 3.11 or earlier. Or name another backend: torch.compile(model, backend="npu").'
)


def _keep_layer_norms_statistics_wide(graph: ModuleType) -> None:
    """torch_npu saves them in the input's half type, and the backward pass reads float32."""
    import torch

    call = graph.GraphLowering.call_function

    def call_in_float32(lowering: Any, target: Any, arguments: Any, options: Any) -> Any:
        if target is not torch.ops.aten.native_layer_norm.default:
            return call(lowering, target, arguments, options)
        node, (x, *rest) = lowering.current_node, arguments
        result, mean, _ = node.meta["val"]
        saves_statistics = any(user.args[1] > 0 for user in node.users)
        results = call(lowering, target, arguments, options)
        if not saves_statistics or results[1].get_dtype() == mean.dtype:
            return results
        announce_defect(
            "inductor-layer-norm",
            "native_layer_norm",
            "torch_npu's Inductor saves a layer norm's statistics in a half type, and reads them "
            "as float32. Uncanny saves float32, and a card would probably give wrong gradients. "
            "Keep layer norms in float32, as autocast does",
        )
        convert = torch._inductor.lowering.to_dtype
        wide, *statistics = call(lowering, target, (convert(x, mean.dtype), *rest), options)
        return convert(wide, result.dtype), *statistics

    graph.GraphLowering.call_function = call_in_float32


def _give_max_pools_true_indices() -> None:
    """torch_npu's pool of planes gives a mask in their place. Its pool of volumes does not."""
    import torch
    from torch._inductor.decomposition import decompositions

    aten = torch.ops.aten
    forward = aten.max_pool2d_with_indices.default
    backward = aten.max_pool2d_with_indices_backward.default
    usual = dict(decompositions)

    def pool(x: Any, *window: Any) -> Any:
        *sizes, ceil_mode = window
        deeper = [[first, *(each * 2)[:2]] for first, each in zip((1, 1, 0, 1), sizes)]
        values, indices = aten.max_pool3d_with_indices(x.unsqueeze(-3), *deeper, ceil_mode)
        return values.squeeze(-3).contiguous(), indices.squeeze(-3).long().contiguous()

    schema = "(Tensor x, int[] kernel, int[] stride, int[] padding, int[] dilation, bool ceil_mode)"
    operator = torch.library.custom_op(
        "uncanny::max_pool2d", pool, mutates_args=(), schema=f"{schema} -> (Tensor, Tensor)"
    )
    operator.register_fake(pool)

    def decompose_forward(
        x: Any,
        kernel: Any,
        stride: Any = (),
        padding: Any = (0,),
        dilation: Any = (1,),
        ceil_mode: bool = False,
    ) -> Any:
        window = [list(each) for each in (kernel, stride or kernel, padding, dilation)]
        if x.device.type != "npu":
            return usual[forward](x, *window, ceil_mode)
        if not torch.npu.are_compatible_impl_enabled():
            announce_defect(
                "inductor-max-pool",
                "max_pool2d",
                "Inductor expects a pool's indices where torch_npu gives a mask. Uncanny gives "
                "indices, and on a card an assertion would probably fail. Try "
                "TORCH_NPU_USE_COMPATIBLE_IMPL=1 and TORCHINDUCTOR_LAYOUT_OPTIMIZATION=0",
            )
        return operator(x, *window, ceil_mode)

    def decompose_backward(gradient: Any, x: Any, *rest: Any) -> Any:
        # On a 950, torch_npu removes the forward one.
        if x.device.type != "npu" or decompositions.get(forward) is not decompose_forward:
            return usual[backward](gradient, x, *rest) if backward in usual else NotImplemented
        sums = torch.zeros_like(x.flatten(-2), dtype=torch.float32)
        sums = sums.scatter_add(-1, rest[-1].flatten(-2), gradient.flatten(-2).float())
        return sums.view(x.shape).to(x.dtype)

    decompositions.update({forward: decompose_forward, backward: decompose_backward})


def _prepare_inductor(graph: ModuleType) -> None:
    if triton_changes.installed_version() is None:
        _explain_absent_triton(graph)
    else:
        _keep_layer_norms_statistics_wide(graph)
        _give_max_pools_true_indices()


def _explain_absent_triton(graph: ModuleType) -> None:
    """Inductor would say only that the device is not supported."""
    start = graph.GraphLowering.init_wrapper_code

    def start_or_explain(lowering: Any, *arguments: Any, **options: Any) -> None:
        if "npu" in lowering.device_types and not graph.get_wrapper_codegen_for_device("npu"):
            raise RuntimeError(NO_TRITON_MESSAGE)
        start(lowering, *arguments, **options)

    graph.GraphLowering.init_wrapper_code = start_or_explain


def _watch_for_late_packages(npu: ModuleType) -> None:
    """torch_npu reads the variable as it loads, and later says only "not in libopapi.so"."""
    name = "ASCEND_CUSTOM_OPP_PATH"
    seen = os.environ.get(name, "").split(os.pathsep)

    def warn() -> None:
        for folder in os.environ.get(name, "").split(os.pathsep):
            if folder not in seen and Path(folder, "op_api", "lib", "libcust_opapi.so").exists():
                warnings.warn(
                    f"{name} gained {folder} after torch_npu was imported, which is too late for "
                    "torch_npu to find the operators there. Set it before the import",
                    stacklevel=1,
                )

    npu._lazy_call(warn)


def install() -> None:
    when_imported("torch_npu.npu", _watch_for_late_packages)
    when_imported("torch._inductor.graph", _prepare_inductor)
