"""Seeded models of two layers, saved as vLLM loads them."""

import json

import torch
import transformers
from safetensors.torch import load_file, save_file

VOCABULARY = 512

# With the usual 0.02, attention is so even that a wrong one gives the same tokens.
COMMON = {
    "vocab_size": VOCABULARY,
    "hidden_size": 256,
    "intermediate_size": 512,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 512,
    "initializer_range": 0.1,
    "tie_word_embeddings": False,  # Tied, a random model only repeats its last token.
    "bos_token_id": 1,
    "eos_token_id": 2,
    "pad_token_id": 0,
}
EXPERTS = {"num_experts_per_tok": 2, "moe_intermediate_size": 128, "norm_topk_prob": True}
LATENT = EXPERTS | {
    "num_attention_heads": 8,
    "num_key_value_heads": 8,
    "n_routed_experts": 8,
    "n_shared_experts": 1,
    "first_k_dense_replace": 1,
    "n_group": 2,
    "topk_group": 1,
    # A card's attention takes only these widths.
    "kv_lora_rank": 512,
    "qk_nope_head_dim": 128,
    "qk_rope_head_dim": 64,
    "v_head_dim": 128,
    "q_lora_rank": 128,
    "initializer_range": 0.07,
}
OPTIONS = {
    "mistral": {"head_dim": 128, "sliding_window": 4},
    "qwen3": {"head_dim": 128},
    "qwen3_moe": EXPERTS | {"head_dim": 128, "num_experts": 8},
    "deepseek_v3": LATENT | {"topk_method": "noaux_tc", "scoring_func": "sigmoid"},
    "deepseek_v2": LATENT | {"q_lora_rank": None, "n_group": 1, "norm_topk_prob": False},
}


def make(kind, folder, dtype, seed=0, **options):
    """Saves the model, and returns it in float32. `kind` is any of transformers' model types."""
    torch.manual_seed(seed)
    config = transformers.AutoConfig.for_model(kind, **COMMON | OPTIONS.get(kind, {}) | options)
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            if "norm" in name or name.endswith("bias"):
                parameter += 0.1 * torch.randn_like(parameter)
    model.to(dtype).save_pretrained(folder)
    return load(folder)


def load(folder):
    return transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).eval()


def quantise(folder):
    """Rewrites the projections as W8A8 with a scale for each token, in ModelSlim's format.

    Returns the model that has those weights as real numbers.
    """
    path = folder / "model.safetensors"
    weights = load_file(path)
    stored, description = dict(weights), dict.fromkeys(weights, "FLOAT")
    for name, weight in weights.items():
        if name.endswith("proj.weight") and "kv_b_proj" not in name and "_a_proj" not in name:
            scale = (weight.abs().amax(1, keepdim=True) / 127).float()
            levels = (weight / scale).round().clamp(-127, 127)
            parts = {"": levels.to(torch.int8), "_scale": scale, "_offset": 0 * scale}
            stored |= {name + suffix: part for suffix, part in parts.items()}
            description |= {name + suffix: "W8A8_DYNAMIC" for suffix in parts}
            weights[name] = levels * scale
    save_file(weights, path, {"format": "pt"})
    real = load(folder)
    # It maps the file, which must stay as it is.
    path.unlink()
    save_file(stored, path, {"format": "pt"})
    (folder / "quant_model_description.json").write_text(json.dumps(description))
    return real
