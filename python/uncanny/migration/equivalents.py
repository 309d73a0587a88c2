"""What torch_npu calls each CUDA thing, and advice where it has none."""

VARIABLES = {
    "CUDA_LAUNCH_BLOCKING": "ASCEND_LAUNCH_BLOCKING",
    "CUDA_VISIBLE_DEVICES": "ASCEND_RT_VISIBLE_DEVICES",
    "NCCL_SOCKET_IFNAME": "HCCL_SOCKET_IFNAME",
    "PYTORCH_CUDA_ALLOC_CONF": "PYTORCH_NPU_ALLOC_CONF",
}

# Full name -> its new last part.
RENAMED = {
    "torch.cuda": "npu",
    "torch.cuda.CUDAGraph": "NPUGraph",
    "torch.cuda.graphs.CUDAGraph": "NPUGraph",
    "torch.Tensor.cuda": "npu",
    "torch.nn.Module.cuda": "npu",
    "torch.distributed.Backend.NCCL": "HCCL",
    "torch.distributed.is_nccl_available": "is_hccl_available",
}

# Their device is "cuda" unless one is given, and without CUDA they turn themselves off.
SCALERS = ("torch.GradScaler", "torch.amp.GradScaler", "torch.amp.grad_scaler.GradScaler")

# The public names and modules of torch.cuda that torch.npu lacks, as of 2.13.
_ONLY_ON_CUDA = """
    CUDAPluggableAllocator ComplexDoubleStorage ComplexFloatStorage CudaError DeferredCudaCallError
    GreenContext caching_allocator_disabled caching_allocator_enable check_error clock_rate
    comm cudaStatus cudart current_solver_handle device_memory_used gds get_arch_list
    get_gencode_flags get_stream_from_external green_contexts has_half has_magma is_tf32_supported
    jiterator list_gpu_processes memory_usage nccl nvtx power_draw profiler
    sparse temperature tunable
"""
ONLY_ON_CUDA = {f"torch.cuda.{name}" for name in _ONLY_ON_CUDA.split()}

FLOAT64 = "most npu operators lack float64; use float32, or keep this part on the CPU"
KERNELS = "CUDA kernels do not run on an npu; use PyTorch operators, or rewrite them in Ascend C"
_ATTENTION = (
    "use torch.nn.functional.scaled_dot_product_attention or torch_npu.npu_fusion_attention"
)
_DATA_PARALLEL = "use DistributedDataParallel, with one process for each npu"
_CHANNELS_LAST = "torch_npu refuses this memory format; remove it"

# Full name -> what to do about it.
ADVICE = {
    **dict.fromkeys(ONLY_ON_CUDA, "torch.npu has no equivalent; remove it"),
    "torch.cuda.nvtx": "use torch_npu.npu.mstx for ranges and marks",
    "torch.cuda.profiler": "use torch_npu.profiler",
    "torch.cuda.get_device_capability": "an npu has no compute capability, and gives None",
    "torch.version.cuda": "this is None beside torch_npu; test torch.npu.is_available()",
    "torch.profiler.ProfilerActivity.CUDA": "use torch_npu.profiler and its ProfilerActivity.NPU",
    "torch.compile": "the default back end needs triton-ascend; backend='npugraph_ex' does not",
    "torch.nn.DataParallel": _DATA_PARALLEL,
    "torch.nn.parallel.DataParallel": _DATA_PARALLEL,
    "torch.channels_last": _CHANNELS_LAST,
    "torch.channels_last_3d": _CHANNELS_LAST,
    "torch.double": FLOAT64,
    "torch.float64": FLOAT64,
    "torch.DoubleTensor": FLOAT64,
    "torch.cuda.DoubleTensor": FLOAT64,
    "torch.utils.cpp_extension.CUDAExtension": KERNELS,
    "torch.utils.cpp_extension.load": KERNELS,
    "torch.utils.cpp_extension.load_inline": KERNELS,
}

# Module -> what to do about an import of it.
MODULE_ADVICE = {
    "apex": "use torch.amp and the optimisers of torch_npu.optim",
    "bitsandbytes": "its CUDA kernels do not run on an npu; see torch_npu's quantised operators",
    "cupy": KERNELS,
    "flash_attn": _ATTENTION,
    "numba.cuda": KERNELS,
    "pycuda": KERNELS,
    "pynvml": "use torch.npu.mem_get_info or npu-smi",
    "tensorrt": "export to ONNX and convert that with atc",
    "triton": "install triton-ascend in its place; blocks must fit the Unified Buffer",
    "xformers": _ATTENTION,
}

# Program -> what to do about a command that runs it.
COMMAND_ADVICE = {"nvcc": KERNELS, "nvidia-smi": "use `npu-smi info`"}

# These take "cuda" as a device too, and do not know "npu".
OTHER_FRAMEWORKS = ("cupy", "faster_whisper", "jax", "lightgbm", "onnxruntime", "tvm", "xgboost")
