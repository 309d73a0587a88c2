"""Products of 8-bit and 4-bit weights against our float32, and a QDQ model as an .om file."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import torch
import torch_npu

from bench.contest import Contest, Row
from bench.eager import NPU, eager_side
from bench.offline import export, om_side, onnxruntime_side
from bench.workload import TOLERANCES, vision

# Depth and columns of the linear layers of BERT, and of a Llama of 1 billion parameters.
LAYERS = [(768, 3072), (3072, 768), (2048, 2048), (2048, 8192)]
GROUP = 128


def product(kind: str, rows: int, depth: int, columns: int) -> Contest:
    levels = 8 if kind == "w4a16" else 128
    x = torch.randint(-128, 128, (rows, depth))
    weight = torch.randint(-levels, levels, (depth, columns))
    scales = torch.full((depth // GROUP, columns), 2.0**-12).to(NPU)
    if kind == "w8a8":
        operands = x.char().to(NPU), weight.char().to(NPU), scales[0]
        run = partial(torch_npu.npu_quant_matmul, *operands, output_dtype=torch.bfloat16)
    elif kind == "w8a16":
        operands = x.half().to(NPU), weight.char().to(NPU), scales[0].half()
        run = partial(torch_npu.npu_weight_quant_batchmatmul, *operands)
    else:
        packed = torch_npu.npu_convert_weight_to_int4pack(weight.int().to(NPU))
        operands = x.half().to(NPU), packed, scales.half()
        run = partial(torch_npu.npu_weight_quant_batchmatmul, *operands, antiquant_group_size=GROUP)
    real = x.float().to(NPU), (weight.T * 2.0**-12).contiguous().to(NPU)
    peer = eager_side(NPU, partial(torch.nn.functional.linear, *real), name="our fp32")
    return Contest(eager_side(NPU, run), [peer], tolerance=TOLERANCES["fp16"])


def products(kind: str, rows: int) -> list[Contest]:
    return [product(kind, rows, *layer) for layer in LAYERS]


def quantized_network(name: str, batch: int) -> Contest:
    import onnxruntime
    from onnxruntime import quantization

    errors_only = 3
    onnxruntime.set_default_logger_severity(errors_only)
    work = vision(name, batch)
    data = work.data.numpy()
    with tempfile.TemporaryDirectory() as folder:
        real, source = export(work.model, work.data, folder), Path(folder, "qdq.onnx")
        feed = {onnxruntime.InferenceSession(real).get_inputs()[0].name: data}

        class Reader:
            feeds = iter([feed])

            def get_next(self) -> Any:
                return next(self.feeds, None)

        # Unsigned activations are ONNX Runtime's fastest form on x86.
        unsigned = quantization.QuantType.QUInt8
        quantization.quantize_static(
            real, source, Reader(), per_channel=True, activation_type=unsigned
        )
        # Its own integer kernels saturate on AVX2, so the right values come from the plain graph.
        plain = onnxruntime.SessionOptions()
        plain.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        expected = onnxruntime.InferenceSession(source, plain).run(None, feed)[0]
        peers = [onnxruntime_side(source, data)]
        return Contest(om_side(source, data), peers, tolerance=3e-2, expected=expected)


ROWS = [
    *(
        Row(f"{kind}-{rows}-rows", partial(products, kind, rows), 1.3 if kind == "w8a8" else 0.9)
        for kind in ("w8a8", "w8a16", "w4a16")
        for rows in (1, 256)
    ),
    Row("int8-resnet50-b1", partial(quantized_network, "resnet50", 1), 0.9),
    Row("int8-mobilenetv2-b1", partial(quantized_network, "mobilenet_v2", 1), 0.9),
]
