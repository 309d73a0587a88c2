"""llama.cpp on a Llama with seeded 16-bit weights. It decodes once for each line that it reads.

python -m bench.llama_cpp_decoder CONFIG_AS_JSON TOKENS THREADS
"""

import json
import logging
import sys
import tempfile
from pathlib import Path
from typing import Any

import gguf
import llama_cpp
import numpy as np

from bench.answers import ANSWER


def write_model(config: dict[str, Any], path: Path) -> None:
    width, inner = config["hidden_size"], config["intermediate_size"]
    heads, key_heads = config["num_attention_heads"], config["num_key_value_heads"]
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(width)
    writer.add_feed_forward_length(inner)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(key_heads)
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_tokenizer_model("none")

    keys = width // heads * key_heads
    layer = {
        "attn_q": (width, width),
        "attn_k": (keys, width),
        "attn_v": (keys, width),
        "attn_output": (width, width),
        "ffn_gate": (inner, width),
        "ffn_up": (inner, width),
        "ffn_down": (width, inner),
    }
    matrices, norms = {"token_embd": (config["vocab_size"], width)}, ["output_norm"]
    for i in range(config["num_hidden_layers"]):
        matrices |= {f"blk.{i}.{name}": shape for name, shape in layer.items()}
        norms += [f"blk.{i}.attn_norm", f"blk.{i}.ffn_norm"]
    generator = np.random.default_rng(0)
    for name, shape in matrices.items():
        values = 0.02 * generator.standard_normal(shape, np.float32)
        writer.add_tensor(f"{name}.weight", values.astype(np.float16))
    for name in norms:
        writer.add_tensor(f"{name}.weight", np.ones(width, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main(config: str, tokens: str, threads: str) -> None:
    logging.getLogger("llama-cpp-python").setLevel(logging.ERROR)
    llama_cpp.llama_backend_init()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.gguf")
        write_model(json.loads(config), path)
        model = llama_cpp.llama_model_load_from_file(
            bytes(path), llama_cpp.llama_model_default_params()
        )
    settings = llama_cpp.llama_context_default_params()
    settings.n_threads = settings.n_threads_batch = int(threads)
    context = llama_cpp.llama_init_from_model(model, settings)
    for _ in sys.stdin:
        llama_cpp.llama_memory_clear(llama_cpp.llama_get_memory(context), False)
        for token in range(int(tokens)):
            one = (llama_cpp.llama_token * 1)(token)
            if llama_cpp.llama_decode(context, llama_cpp.llama_batch_get_one(one, 1)) != 0:
                raise RuntimeError("llama.cpp failed to decode")
            first_logit = llama_cpp.llama_get_logits(context)[0]
        print(f"{ANSWER}{first_logit}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
