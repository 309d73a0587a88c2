"""All that the import hook changes in vllm-ascend. See docs/internals/client-changes.md."""

import functools
import importlib.util
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any, NoReturn

from uncanny.client_defects import announce_defect
from uncanny.imports import when_imported
from uncanny.tree import Tree, prepend_path

PACKAGE_FOLDER = "opp/vllm_ascend"
# The share of the host's memory that the caches of all ranks take, unless the user gives a size.
CACHE_SHARE = 0.25


def _leave_cards_operators_unloaded(utils: ModuleType) -> None:
    """The wheel's package of operators is built for cards, and would be searched before ours."""
    vars(utils)["bootstrap_custom_op_env"] = lambda **options: None


@contextmanager
def _finding_our_operators() -> Iterator[None]:
    """The extension reads this as it loads. torch_npu must not: it means others by some names."""
    name, before = "ASCEND_CUSTOM_OPP_PATH", os.environ.get("ASCEND_CUSTOM_OPP_PATH")
    prepend_path(os.environ, name, Tree.find().root / PACKAGE_FOLDER)
    try:
        yield
    finally:
        del os.environ[name]
        if before is not None:
            os.environ[name] = before


def _supply_lora(_: ModuleType) -> None:
    from uncanny import vllm_lora

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        vllm_lora.register()


def _hide_cuda_allocator(_: ModuleType) -> None:
    """vLLM's published wheel is built for CUDA. It copes only if this part is absent."""
    sys.modules.setdefault("vllm.cumem_allocator", None)  # type: ignore[arg-type]


def _stand_in_for_fla_npu(_: ModuleType) -> None:
    """Every model imports this unpublished package, though only linear attention calls it."""
    if importlib.util.find_spec("fla_npu") is not None:
        return

    def look_up(name: str) -> Callable[..., NoReturn]:
        if name.startswith("__"):
            raise AttributeError(name)

        def refuse(*arguments: Any, **options: Any) -> NoReturn:
            raise NotImplementedError(f"this model needs {name} of fla_npu, which Uncanny lacks")

        return refuse

    package, operators, ascendc = (
        sys.modules.setdefault(name, ModuleType(name))
        for name in ("fla_npu", "fla_npu.ops", "fla_npu.ops.ascendc")
    )
    vars(package)["ops"] = operators
    vars(operators)["ascendc"] = ascendc
    vars(ascendc)["__getattr__"] = look_up


def _follow_the_chip(build: ModuleType) -> None:
    """Each wheel is for one family of chips, and only that for the 910B is published."""
    vars(build).update(__device_type__=None, __soc_version__=Tree.find().chip_name())


def _hide_triton_from_a_310p(_: ModuleType) -> None:
    """The build for that chip comes without it. vLLM uses Triton if it finds a back end."""
    if "310P" in Tree.find().chip_name():
        when_imported("triton.backends", lambda module: module.backends.clear())


def _spare_the_host(module: ModuleType) -> None:
    """Here a card's memory and cores are the host's."""
    worker = module.NPUWorker
    measure = worker.determine_available_memory

    def measure_within_host(self: Any) -> int:
        available: int = measure(self)
        if self.cache_config.kv_cache_memory_bytes:
            return available
        host = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        share = int(host * CACHE_SHARE / self.parallel_config.world_size_across_dp)
        if share < available:
            module.logger.info_once(
                "Uncanny keeps the KV cache in host memory, and limits it to %.2f GiB. "
                "--kv-cache-memory-bytes sets another size.",
                share / 2**30,
            )
        return min(available, share)

    worker.determine_available_memory = measure_within_host
    # It would pin our arithmetic to a few cores, move its pages, and stop the host's irqbalance.
    vars(module)["bind_cpus"] = lambda *arguments, **options: None


def _finish_each_step_on_a_310p(module: ModuleType) -> None:
    """That chip's runner refills pinned buffers for the next step while uploads may be queued."""
    if "310P" not in Tree.find().chip_name():
        return
    execute = module.NPUWorker.execute_model

    def execute_after_last_step(self: Any, *arguments: Any, **options: Any) -> Any:
        announce_defect(
            "vllm-310p-staging",
            "execute_model",
            "vllm-ascend's runner for the 310P refills its pinned buffers without waiting for the "
            "last step's uploads. Uncanny waits, and a card that lags would give wrong tokens",
        )
        module.torch.npu.synchronize()
        return execute(self, *arguments, **options)

    module.NPUWorker.execute_model = execute_after_last_step


def _narrow_sliding_windows(attention: ModuleType) -> None:
    """`pre_tokens` counts the keys before the query's own, and is given the whole causal window."""
    layer = attention.AscendAttentionBackendImpl
    start, mask_of = layer.__init__, layer._get_fia_mask_params

    @functools.wraps(start)
    def start_narrower(self: Any, *arguments: Any, **options: Any) -> None:
        start(self, *arguments, **options)
        if self.sliding_window is None:
            return
        announce_defect(
            "vllm-sliding-window",
            "attention",
            "vllm-ascend asks for a sliding window one key wider than the model's. Uncanny asks "
            "for the model's, and past the window's length a card may give other tokens",
        )
        # With sinks, the attribute itself is passed on.
        if self.sinks is not None:
            self.sliding_window -= 1

    def narrower_mask(self: Any, *arguments: Any) -> Any:
        mask, mode, before, after = mask_of(self, *arguments)
        is_too_wide = self.sinks is None and before == self.sliding_window
        return mask, mode, before - is_too_wide, after

    layer.__init__, layer._get_fia_mask_params = start_narrower, narrower_mask


def _name_the_host_without_a_probe(engine: ModuleType) -> None:
    """The rest of vLLM takes this variable in place of a probe of an outside address."""
    if address := os.environ.get("VLLM_HOST_IP"):
        vars(engine)["get_ip"] = lambda: address


def install() -> None:
    when_imported("vllm_ascend", _hide_cuda_allocator)
    when_imported("vllm_ascend", _hide_triton_from_a_310p)
    when_imported("vllm_ascend", _stand_in_for_fla_npu)
    when_imported("vllm_ascend._build_info", _follow_the_chip)
    when_imported("vllm_ascend.utils", _leave_cards_operators_unloaded)
    when_imported("vllm_ascend.vllm_ascend_C", _supply_lora, _finding_our_operators)
    when_imported("vllm_ascend.attention.attention_v1", _narrow_sliding_windows)
    when_imported("vllm_ascend.worker.worker", _spare_the_host)
    when_imported("vllm_ascend.worker.worker", _finish_each_step_on_a_310p)
    when_imported(
        "vllm_ascend.distributed.weight_transfer.npu_ipc_engine", _name_the_host_without_a_probe
    )
