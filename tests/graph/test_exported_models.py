"""Networks from PyTorch's exporters, with seeded weights, against ONNX Runtime."""

import numpy as np
import pytest
from onnx_models import FP32, assert_close, convert, normal, reference, run

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]


@pytest.fixture
def torch():
    import torch

    torch.manual_seed(0)
    return torch


def check_both_precisions(cases, *flags):
    for precision, tolerance in (FP32, 1e-4), ("--precision_mode=force_fp16", 1e-2):
        said = convert(precision, *flags)
        for arrays in cases:
            assert_close(run(*arrays), reference(*arrays), tolerance)
    return said


@pytest.mark.parametrize("name", ["resnet50", "mobilenet_v2", "vit_b_32"])
def test_classifiers(torch, name):
    import torchvision

    model = torchvision.models.get_model(name).eval()
    for layer in model.modules():
        # As initialised, the first overflows float16, the second fades, and the third gives zeros.
        if isinstance(layer, torch.nn.Conv2d):
            torch.nn.init.kaiming_normal_(layer.weight)
            layer.weight.data *= 0.85
        elif isinstance(layer, torch.nn.Linear):
            torch.nn.init.normal_(layer.weight, std=0.02)
    x = normal(1, 3, 224, 224)
    torch.onnx.export(model, torch.from_numpy(x), "model.onnx", dynamo=False, opset_version=14)
    check_both_precisions([[x]])


def test_bert_with_a_dynamic_length(torch):
    import transformers

    class Encoder(transformers.BertModel):
        def forward(self, ids, mask):
            return super().forward(input_ids=ids, attention_mask=mask)[0]

    def sentence(length):
        return [np.arange(length)[None] * 7, (np.arange(length)[None] < length - 2).astype("int64")]

    torch.onnx.export(
        Encoder(transformers.BertConfig(num_hidden_layers=2, vocab_size=1000)).eval(),
        tuple(map(torch.from_numpy, sentence(9))),
        "model.onnx",
        dynamo=False,
        opset_version=14,
        input_names=["ids", "mask"],
        dynamic_axes={"ids": {1: "n"}, "mask": {1: "n"}},
    )
    said = check_both_precisions([sentence(5), sentence(70)], "--input_shape=ids:1,-1;mask:1,-1")
    assert "AttentionFusionPass x 2" in said and "GeluFusionPass x 2" in said


@pytest.mark.parametrize("dynamo", [False, True])
def test_no_chip_rule_refuses_a_language_model_s_masks_and_indices(torch, dynamo):
    import transformers

    sizes = {"hidden_size": 32, "intermediate_size": 64, "vocab_size": 100, "num_hidden_layers": 1}
    config = transformers.LlamaConfig(num_attention_heads=4, num_key_value_heads=2, **sizes)

    class Decoder(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = transformers.LlamaForCausalLM(config)

        def forward(self, ids, mask):
            places = (mask.cumsum(-1) - 1).clamp(min=0)
            logits = self.model(ids, mask, places, use_cache=False).logits
            return logits, logits[torch.arange(1), mask.sum(-1) - 1].argmax(-1)

    inputs = np.arange(7)[None] * 3, np.int64([[1] * 5 + [0] * 2])
    tensors = tuple(map(torch.from_numpy, inputs))
    torch.onnx.export(Decoder().eval(), tensors, "model.onnx", dynamo=dynamo)
    # A 310P rounds the inputs of products to float16.
    for chip, tolerance in ("Ascend310P3", 2e-3), ("Ascend910B4", 1e-4):
        convert(FP32, f"--soc_version={chip}")
        assert_close(run(*inputs), reference(*inputs), tolerance)


def test_a_detector_shaped_like_yolov5(torch):
    import torchvision

    nn, functional = torch.nn, torch.nn.functional

    def block(before, after, stride):
        return nn.Sequential(
            nn.Conv2d(before, after, 3, stride, 1), nn.BatchNorm2d(after), nn.SiLU()
        )

    class Detector(nn.Module):
        def __init__(self):
            super().__init__()
            self.stem, self.inner, self.down = block(3, 16, 4), block(16, 16, 1), block(16, 16, 2)
            self.head = nn.Conv2d(48, 3 * 5, 1)

        def forward(self, x):
            fine = self.stem(x)
            fine = fine + self.inner(fine)
            coarse = self.down(fine)
            coarse = torch.cat([coarse, functional.max_pool2d(coarse, 5, 1, 2)], 1)
            both = torch.cat([functional.interpolate(coarse, scale_factor=2), fine], 1)
            cells = self.head(both).view(3, 5, 16, 16).permute(0, 2, 3, 1).sigmoid()
            grid = torch.stack(torch.meshgrid(torch.arange(16), torch.arange(16), indexing="xy"), 2)
            centres, halves = (cells[..., :2] * 2 + grid) * 4, (cells[..., 2:4] * 2) ** 2 * 8
            boxes = torch.cat([centres - halves, centres + halves], 3).reshape(-1, 4)
            return boxes, boxes[torchvision.ops.nms(boxes, cells[..., 4].flatten(), 0.3)]

    x = normal(1, 3, 64, 64) * 4
    torch.onnx.export(Detector().eval(), torch.from_numpy(x), "model.onnx", dynamo=False)
    convert(FP32)
    assert_close(run(x), reference(x), 1e-4)
    # In float16, close scores may swap, and with them the boxes that survive.
    convert()
    assert_close(run(x)[:1], reference(x)[:1], 1e-2)


def test_the_default_exporter_s_baked_batch(torch):
    nn = torch.nn
    layers = nn.Conv2d(3, 8, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 4)
    torch.onnx.export(nn.Sequential(*layers).eval(), (torch.zeros(1, 3, 9, 9),), "model.onnx")
    convert(FP32, "--dynamic_batch_size=1,2,4,8,16")
    for batch in 1, 2, 4, 8, 16:
        x = normal(batch, 3, 9, 9)
        assert_close(run(x), [np.concatenate([reference(row[None])[0] for row in x])])
