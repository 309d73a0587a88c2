"""One AdamW step of a Llama. By default it has 7 billion parameters: run it with --dry.

llama_step.py [WIDTH INNER LAYERS HEADS WORDS]
"""

import sys

import torch
import transformers

width, inner, layers, heads, words = map(int, sys.argv[1:] or (4096, 11008, 32, 32, 32000))
config = transformers.LlamaConfig(
    hidden_size=width,
    intermediate_size=inner,
    num_hidden_layers=layers,
    num_attention_heads=heads,
    vocab_size=words,
)
with torch.device("npu"):
    model = transformers.LlamaForCausalLM(config)
optimizer = torch.optim.AdamW(model.parameters())
tokens = torch.randint(words, (1, 512)).npu()
loss = model(tokens, labels=tokens).loss
loss.backward()
optimizer.step()
print(loss.item())
