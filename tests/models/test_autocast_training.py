"""Training in mixed precision. The older chips run this too, where it goes through aclop."""

import pytest
import torch
import torchvision
import transformers as hf
from torch import nn

from .agreement import NPU, all_gradients, on_npu, relative_error
from .test_transformers_models import NO_DROPOUT, TINY, padded_batch
from .test_vision_models import without_randomness

STEPS = 3


def keep_off_the_corner(module, inputs):
    """On its aclop path, torch_npu overwrites Hardswish's gradient with 1 wherever the input is
    exactly 3, whatever the gradient from above. It does so for a card too."""
    return inputs[0] + (inputs[0] == 3).to(inputs[0].dtype) / 256


def image_task(model):
    for module in model.modules():
        if isinstance(module, nn.Hardswish):
            module.register_forward_pre_hook(keep_off_the_corner)
    inputs = {"images": torch.randn(8, 3, 64, 64), "labels": torch.randint(10, (8,))}
    return model, inputs, lambda m, images, labels: nn.functional.cross_entropy(m(images), labels)


def block(activation):
    layers = nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), activation, nn.AdaptiveAvgPool2d(2)
    return image_task(nn.Sequential(*layers, nn.Flatten(), nn.Linear(64, 10)))


def vision_model(name):
    return image_task(without_randomness(torchvision.models.get_model(name, num_classes=10)))


def bert():
    model = hf.BertForSequenceClassification(hf.BertConfig(**TINY, **NO_DROPOUT))
    return model, padded_batch() | {"labels": torch.tensor([0, 1])}, lambda m, **x: m(**x).loss


def llama():
    model = hf.LlamaForCausalLM(hf.LlamaConfig(**TINY, num_key_value_heads=2))
    tokens = torch.randint(3, 100, (2, 9))
    return model, {"input_ids": tokens, "labels": tokens}, lambda m, **x: m(**x).loss


ACTIVATIONS = nn.SiLU, nn.ReLU6, nn.LeakyReLU, nn.Hardswish, nn.Hardsigmoid, nn.ELU, nn.PReLU
TASKS = {
    **{each.__name__: lambda each=each: block(each()) for each in ACTIVATIONS},
    "resnet18": lambda: vision_model("resnet18"),
    "mobilenet_v3_small": lambda: vision_model("mobilenet_v3_small"),
    "bert": bert,
    "llama": llama,
}


def train(model, inputs, loss_of, mixed):
    """The losses, and the gradients of the first step."""
    optimizer, losses = torch.optim.SGD(model.parameters(), lr=1e-3), []
    scaler = torch.npu.amp.GradScaler(init_scale=128.0, enabled=mixed)
    for step in range(STEPS):
        optimizer.zero_grad()
        with torch.autocast("npu", torch.float16, enabled=mixed):
            loss = loss_of(model, **inputs)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        losses.append(loss.item())
        if step == 0:
            gradients = all_gradients(model)
    return losses, gradients


@pytest.mark.parametrize("name", TASKS)
def test_losses_follow_the_cpu(name):
    model, inputs, loss_of = TASKS[name]()
    on_device = {key: value.to(NPU) for key, value in inputs.items()}
    losses, gradients = train(on_npu(model.train()), on_device, loss_of, mixed=True)
    expected_losses, expected_gradients = train(model, inputs, loss_of, mixed=False)
    assert losses == pytest.approx(expected_losses, rel=3e-2)
    assert losses[-1] < losses[0]
    # In a deep network, rounding to float16 moves many activations across a kink.
    assert relative_error(gradients, expected_gradients) <= (0.25 if "net" in name else 2e-2)


def test_dropout_follows_batch_norm():
    model, inputs, _ = block(nn.Dropout(0.25))
    with torch.autocast("npu", torch.float16):
        dropped = on_npu(model[:3])(inputs["images"].to(NPU))
    dropped.float().sum().backward()
    kept = dropped.cpu() != 0
    assert float(kept.float().mean()) == pytest.approx(0.75, abs=0.01)
    assert relative_error(dropped, model[:2](inputs["images"]) * kept / 0.75) <= 1e-2
