"""Whole models through torch_npu: against PyTorch on the CPU, and half types against our fp32.

The weights are seeded, since their values do not change the time.
"""

from collections.abc import Callable, Iterator
from functools import partial

import torch
from torch import Tensor, nn

from bench.contest import Contest, Row
from bench.eager import NPU
from bench.networks import NETWORKS
from bench.workload import DTYPES, TOLERANCES, Workload, infer, train, vision

PROMPT_TOKENS, NEW_TOKENS = 16, 16


def decode(model: nn.Module, tokens: Tensor) -> Tensor:
    """A prompt, then one given token at a time, so that every side sees the same sequence."""
    import transformers

    cache = transformers.DynamicCache(config=model.config)
    with torch.no_grad():
        output = model(tokens[:, :PROMPT_TOKENS], cache=cache, logits_to_keep=1)
        for token in tokens[:, PROMPT_TOKENS:].split(1, dim=1):
            output = model(token, cache=cache)
    return output.logits


def clip_images(batch: int) -> Workload:
    import open_clip

    tower = open_clip.create_model("ViT-B-32").visual.eval()
    return Workload(tower, torch.randn(batch, 3, 224, 224), infer)


def bert_training() -> Workload:
    import transformers

    config = transformers.BertConfig(hidden_dropout_prob=0, attention_probs_dropout_prob=0)
    model = transformers.BertForSequenceClassification(config).train()
    return Workload(model, torch.randint(1, config.vocab_size, (8, 128)), train)


def smollm2() -> Workload:
    import transformers

    config = transformers.LlamaConfig(
        vocab_size=49152,
        hidden_size=576,
        intermediate_size=1536,
        num_hidden_layers=30,
        num_attention_heads=9,
        num_key_value_heads=3,
        tie_word_embeddings=True,
    )
    tokens = torch.randint(config.vocab_size, (1, PROMPT_TOKENS + NEW_TOKENS))
    return Workload(transformers.LlamaForCausalLM(config).eval(), tokens, decode)


def against_cpu(make: Callable[[], Workload], precision: str) -> Contest:
    work = make()
    ours, peers = work.side(NPU, precision), [work.side("cpu", precision)]
    if work.data.dim() == 4:
        peers.append(work.channels_last_side())
    if work.step is decode:
        weights = sum(p.numel() for p in work.model.parameters()) * DTYPES[precision].itemsize
        bound = {"bytes_moved": (1 + NEW_TOKENS) * weights}
    else:
        bound = {"flops": work.count_flops()}
    return Contest(ours, peers, tolerance=TOLERANCES[precision], **bound)


def against_our_fp32(make: Callable[[], Workload], precision: str) -> Contest:
    work = make()
    peer = work.side(NPU, "fp32", "our fp32")
    return Contest(work.side(NPU, precision), [peer], tolerance=TOLERANCES[precision])


def trained(name: str) -> Workload:
    work = NETWORKS[name](8)
    for module in work.model.modules():
        if "Drop" in type(module).__name__ or "Stochastic" in type(module).__name__:
            module.forward = nn.Identity().forward  # The two devices would draw differently.
    return Workload(work.model.train(), work.data, train)


def toy_training() -> Workload:
    """So small that the cost of each call decides."""
    import transformers

    sizes = {"hidden_size": 64, "intermediate_size": 256, "num_hidden_layers": 2}
    dropout = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
    config = transformers.BertConfig(vocab_size=1000, num_attention_heads=4, **sizes, **dropout)
    model = transformers.BertForSequenceClassification(config).train()
    return Workload(model, torch.randint(1, config.vocab_size, (8, 32)), train)


def eager_row(name: str, make: Callable[[], Workload], target: float = 1.1) -> Row:
    return Row(name, partial(against_cpu, make, "fp32"), target)


def half_rows(name: str, make: Callable[[], Workload]) -> Iterator[Row]:
    for half in ("fp16", "bf16"):
        yield Row(f"{half}-{name}", partial(against_our_fp32, make, half), 1 / 1.1)


ROWS = [
    *(
        eager_row(f"eager-{name}-b{batch}", partial(make, batch))
        for name, make in NETWORKS.items()
        for batch in (1, 8)
    ),
    *(
        eager_row(f"train-{name}-b8", partial(trained, name))
        for name in ("resnet18", "efficientnet", "convnext")
    ),
    eager_row("train-bert-b8", bert_training),
    eager_row("toy-transformer-step", toy_training, 0.6),
    eager_row("clip-b1", partial(clip_images, 1)),
    Row("smollm2-16-tokens", partial(against_cpu, smollm2, "bf16")),
    *half_rows("resnet50-b1", partial(vision, "resnet50", 1)),
    *half_rows("mobilenetv2-b1", partial(vision, "mobilenet_v2", 1)),
    *half_rows("clip-b1", partial(clip_images, 1)),
    *half_rows("train-resnet18-b8", partial(vision, "resnet18", 8, training=True)),
    *half_rows("smollm2-16-tokens", smollm2),
]
