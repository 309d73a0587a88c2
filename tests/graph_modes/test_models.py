"""Whole models through torch.compile(model, backend="npu")."""

import copy
import subprocess
import sys

import pytest
import torch
import torchvision
from torch import nn

from tests.models.agreement import ROOT, TOLERANCE, on_npu, relative_error

from .compiled import compile_for_npu

slow = pytest.mark.slow


class Logits(nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, tokens):
        scores = self.model(tokens, attention_mask=tokens != 0).logits
        return scores if scores.dim() == 2 else scores[:, -1]


def small_network():
    layers = [nn.Conv2d(3, 32, 3, 2), nn.BatchNorm2d(32), nn.ReLU(), nn.MaxPool2d(3, 2)]
    layers += [nn.Conv2d(32, 32, 3), nn.BatchNorm2d(32), nn.AdaptiveAvgPool2d(1), nn.Flatten()]
    return nn.Sequential(*layers, nn.Linear(32, 10))


def language_model(name):
    import transformers

    shared = {"vocab_size": 100, "initializer_range": 0.1}
    shared |= {"num_hidden_layers": 2, "num_attention_heads": 4, "hidden_size": 64}
    if name == "bert":
        dropouts = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
        config = transformers.BertConfig(intermediate_size=128, num_labels=5, **shared, **dropouts)
        return transformers.BertForSequenceClassification(config)
    shared |= {"use_cache": False, "bos_token_id": 1, "eos_token_id": 1}
    if name == "gpt2":
        config = transformers.GPT2Config(resid_pdrop=0.0, embd_pdrop=0.0, attn_pdrop=0.0, **shared)
        return transformers.GPT2LMHeadModel(config)
    config = transformers.LlamaConfig(intermediate_size=128, num_key_value_heads=2, **shared)
    return transformers.LlamaForCausalLM(config)


def make(name):
    """A model, and a function that gives a batch for it."""
    if name in ("bert", "gpt2", "llama"):
        # The zeros are padding.
        return Logits(language_model(name)), lambda batch: torch.randint(1, 100, (batch, 12)).tril(
            9
        )
    options = {"dropout": 0} if name == "mobilenet_v2" else {}
    model = small_network() if name == "small" else torchvision.models.get_model(name, **options)
    with torch.no_grad():
        # Real statistics, and a bias that keeps rounding errors from growing through the ReLUs.
        for module in model.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.momentum = 0.9
                module.bias.uniform_(1, 2)
        model(torch.randn(4, 3, 64, 64))
    return model, lambda batch: torch.randn(batch, 3, 64, 64)


LARGE = ["resnet18", "resnet50", "mobilenet_v2", "bert", "gpt2", "llama"]
MODELS = ["small", *(pytest.param(name, marks=slow) for name in LARGE)]


@pytest.mark.parametrize("name", MODELS)
@torch.no_grad()
def test_inference_follows_the_batch_size_and_the_weights(name):
    model, batch_of = make(name)
    ours = on_npu(model.eval())
    compiled = compile_for_npu(ours)

    def assert_agrees(batch):
        data = batch_of(batch)
        assert relative_error(compiled(on_npu(data)), model(data)) <= TOLERANCE[torch.float32]

    # The first size gives a static graph and the others a dynamic one. Both have their weights
    # changed after three runs, by when those have been folded and packed.
    for sizes in ([2, 2, 2], [3, 5, 3]):
        for batch in sizes:
            assert_agrees(batch)
        for each in (model, ours):
            for tensor in each.state_dict().values():
                tensor.mul_(1.02 if tensor.is_floating_point() else 1)
        assert_agrees(sizes[0])


def compile_with_silu_gradient(model):
    """The manual's way round a converter that torchair lacks."""
    import torchair

    rules = torch._decomp.get_decompositions([torch.ops.aten.silu_backward])
    return torch.compile(model, backend=torchair.get_npu_backend(custom_decompositions=rules))


@pytest.mark.parametrize("name", MODELS)
def test_five_training_steps(name):
    model, batch_of = make(name)
    start = copy.deepcopy(model.train().state_dict())
    ours = on_npu(model)
    batches = [(batch_of(4), torch.randint(5, (4,))) for _ in range(5)]

    def train(run, parameters, place):
        optimizer = torch.optim.SGD(parameters, lr=1e-4, momentum=0.9)
        losses = []
        for data, labels in batches:
            optimizer.zero_grad()
            losses.append(nn.functional.cross_entropy(run(place(data)), place(labels)))
            losses[-1].backward()
            optimizer.step()
        return torch.stack(losses)

    def changes(trained, names):
        state = trained.state_dict()
        return torch.cat([(state[name].cpu() - start[name]).flatten() for name in names])

    expected = train(model, model.parameters(), lambda x: x)
    compiled = compile_with_silu_gradient(ours) if name == "llama" else compile_for_npu(ours)
    assert relative_error(train(compiled, ours.parameters(), on_npu), expected) <= 1e-3
    parameters = dict(model.named_parameters())
    assert relative_error(changes(ours, parameters), changes(model, parameters)) <= 2e-2
    if statistics := [name for name in start if "running" in name]:
        assert relative_error(changes(ours, statistics), changes(model, statistics)) <= 1e-3


@torch.no_grad()
def test_runs_agree_bit_for_bit_under_autocast_and_see_one_new_weight():
    model, batch_of = make("small")
    ours, data = on_npu(model.eval()), batch_of(2)
    compiled = compile_for_npu(ours)
    # More changes in a row than it takes for a weight to be folded no more.
    for _ in range(5):
        with torch.autocast("npu", torch.float16):
            first, *others = (compiled(on_npu(data)) for _ in range(3))
        assert all(torch.equal(first, other) for other in others)
        assert relative_error(first, model(data)) <= TOLERANCE[torch.float16]
        for each in (model, ours):
            each[4].weight.data = each[4].weight * -1.5


@torch.no_grad()
def test_an_input_that_looks_like_a_weight_may_change_on_every_run():
    compiled = compile_for_npu(lambda x, y: x @ y.half())
    x, y = torch.eye(4).half().npu(), torch.zeros(4, 4).npu()
    for value in range(6):
        assert compiled(x, y.fill_(value)).unique().tolist() == [value]


@slow
def test_the_default_backend_says_what_to_install():
    program = (
        "import uncanny.loader; uncanny.loader.activate()\n"
        "import torch, torch_npu\n"
        "print(torch.compile(lambda x: (x * 2 + 1).sum())(torch.ones(4).npu()).item())"
    )
    ended = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, timeout=300
    )
    assert "pip install triton-ascend" in ended.stderr


@slow
def test_the_example():
    ended = subprocess.run(
        [sys.executable, ROOT / "examples" / "graph_modes.py"],
        capture_output=True,
        text=True,
        check=True,
    )
    errors = [float(line.split()[-1]) for line in ended.stdout.splitlines() if "error" in line]
    assert len(errors) == 3
    assert max(errors) < 1e-4
