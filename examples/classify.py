"""Classifies a photo with a pretrained network on npu:0, and compares that with the CPU."""

import argparse
import importlib.resources
import sys
import time

import timm
import torch
import torch_npu  # noqa: F401 (registers the device)
from PIL import Image, ImageOps

CAT = importlib.resources.files("skimage") / "data" / "chelsea.png"


def read_picture(path):
    try:
        with Image.open(path) as picture:
            return ImageOps.exif_transpose(picture).convert("RGB")
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        sys.exit(f"cannot read {path} as a picture: {getattr(error, 'strerror', None) or error}")


def load_model(name):
    try:
        return timm.create_model(name, pretrained=True).eval()
    except Exception as error:  # Each layer of the hub's client has errors of its own.
        print(f"The model hub did not give timm/{name} ({type(error).__name__}).")
        print("Running on seeded weights instead, so the classes mean nothing.\n")
        torch.manual_seed(0)
        return timm.create_model(name).eval()


@torch.no_grad()
def classify(model, batch, device):
    """The scores, and the best time of several runs in milliseconds."""
    model, batch = model.to(device), batch.to(device)
    times = []
    for _ in range(8):
        start = time.perf_counter()
        scores = model(batch).cpu()  # The copy waits for the device.
        times.append(time.perf_counter() - start)
    return scores[0], 1000 * min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", nargs="?", default=CAT, help="default: scikit-image's cat")
    parser.add_argument("--model", default="resnet18.a1_in1k", help="one of timm's, for ImageNet")
    arguments = parser.parse_args()
    if not timm.is_model(arguments.model):
        parser.error(f"timm has no model {arguments.model}")
    picture = read_picture(arguments.picture)
    model = load_model(arguments.model)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    batch = transform(picture).unsqueeze(0)

    expected, cpu_time = classify(model, batch, "cpu")
    scores, npu_time = classify(model, batch, "npu:0")

    print(f"{arguments.model} on npu:0 ({torch.npu.get_device_name(0)}):")
    labels = timm.data.ImageNetInfo()
    best = scores.softmax(0).topk(5)
    for probability, index in zip(best.values.tolist(), best.indices.tolist()):
        print(f"  {probability:6.1%}  {labels.index_to_description(index)}")
    difference = (scores - expected).norm() / expected.norm()
    print(f"Difference from cpu: {difference:.1e} (relative L2)")
    print(f"Time: {npu_time:.1f} ms on npu:0, {cpu_time:.1f} ms on cpu")


if __name__ == "__main__":
    main()
