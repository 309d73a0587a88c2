"""Exports a pretrained ResNet-18 from npu:0 to resnet18.onnx, and a photo to classify with it."""

import importlib.resources

import numpy
import timm
import torch
import torch_npu  # noqa: F401 (registers the device)
from PIL import Image, ImageOps

model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
config = timm.data.resolve_model_data_config(model)

with Image.open(importlib.resources.files("skimage") / "data" / "chelsea.png") as photo:
    pixels = numpy.asarray(ImageOps.fit(photo.convert("RGB"), (224, 224)))
    photo.convert("RGB").save("cat.jpg", quality=95)  # For examples/media.
normalised = ((pixels / 255 - config["mean"]) / config["std"]).astype("float32")
pixels.tofile("cat.rgb")  # For a model with AIPP.
normalised.transpose(2, 0, 1).tofile("cat.bin")

sample = torch.zeros(1, 3, 224, 224).npu()
torch.onnx.export(model.npu(), sample, "resnet18.onnx", dynamo=False, input_names=["input"])
