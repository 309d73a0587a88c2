"""Networks of many families, with seeded weights. None has a kernel written for it."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from bench.detector import Detector
from bench.workload import Workload, calibrated, infer, vision


class HiddenStates(nn.Module):  # type: ignore[misc]
    def __init__(self, encoder: nn.Module) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, data: Tensor) -> Tensor:
        return self.encoder(data).last_hidden_state


def timm_model(name: str, batch: int) -> Workload:
    import timm

    images = torch.randn(batch, 3, 224, 224)
    return Workload(calibrated(timm.create_model(name), images), images, infer)


def detector(batch: int) -> Workload:
    images = torch.randn(batch, 3, 640, 640)
    return Workload(calibrated(Detector(), images), images, infer)


def bert(batch: int) -> Workload:
    import transformers

    config = transformers.BertConfig()
    model = HiddenStates(transformers.BertModel(config, add_pooling_layer=False)).eval()
    return Workload(model, torch.randint(1, config.vocab_size, (batch, 128)), infer)


def whisper(batch: int) -> Workload:
    """The encoder of Whisper tiny, on ten seconds of speech."""
    import transformers

    config = transformers.WhisperConfig(max_source_positions=500, decoder_layers=1)
    model = HiddenStates(transformers.WhisperModel(config).encoder).eval()
    return Workload(model, torch.randn(batch, config.num_mel_bins, 1000), infer)


# Each takes the size of the batch.
NETWORKS: dict[str, Callable[[int], Workload]] = {
    "resnet18": partial(vision, "resnet18"),
    "resnet50": partial(vision, "resnet50"),
    "mobilenetv2": partial(vision, "mobilenet_v2"),
    "mobilenetv3": partial(vision, "mobilenet_v3_large"),
    "efficientnet": partial(vision, "efficientnet_b0"),
    "regnety": partial(vision, "regnet_y_800mf"),
    "densenet": partial(vision, "densenet121"),
    "convnext": partial(timm_model, "convnext_tiny"),
    "vit": partial(timm_model, "vit_base_patch32_224"),
    "swin": partial(timm_model, "swin_tiny_patch4_window7_224"),
    "yolov5s": detector,
    "bert": bert,
    "whisper": whisper,
}
