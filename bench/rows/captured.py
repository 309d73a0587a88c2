"""Decoding with transformers' own Llama, one captured step for each token, against llama.cpp."""

import copy
from collections.abc import Callable

import torch
from torch import Tensor, nn

from bench.answers import start_in
from bench.contest import Contest, Row, Side
from bench.eager import NPU, eager_side
from bench.rows.models import smollm2
from bench.workload import TOLERANCES, infer


def captured_decoder(model: nn.Module, tokens: Tensor) -> Callable[[], Tensor]:
    """Decodes the tokens from an empty cache, and returns the last logits."""
    import transformers

    cache = transformers.StaticCache(config=model.config, max_cache_len=tokens.shape[1])
    token, graph = tokens[:, :1].clone(), torch.npu.NPUGraph()
    with torch.no_grad():
        model(token, past_key_values=cache)
        with torch.npu.graph(graph):
            logits = model(token, past_key_values=cache).logits

    def decode() -> Tensor:
        cache.reset()
        for given in tokens.split(1, dim=1):
            token.copy_(given)
            graph.replay()
            torch.npu.synchronize()  # A sampler would read the logits here.
        return logits

    return decode


def contest() -> Contest:
    work = smollm2()
    model, length = copy.deepcopy(work.model).half().to(NPU), work.data.shape[1]
    config = work.model.config.to_json_string(use_diff=False)
    return Contest(
        eager_side(NPU, captured_decoder(model, work.data.to(NPU))),
        [Side("llama.cpp", start_in("llama-cpp", "bench.llama_cpp_decoder", config, length))],
        bytes_moved=length * sum(p.nbytes for p in model.parameters()),
        tolerance=TOLERANCES["fp16"],
        expected=infer(work.model, work.data).logits[:, -1:],
    )


ROWS = [Row("smollm2-captured", contest, 0.9)]
