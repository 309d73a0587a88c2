"""Prints, for each transform, how far its result on Ascend is from its CPU twin's."""

import io
import json

import mindspore
import numpy as np
from mindspore.dataset import vision as v
from PIL import Image

# Smooth, since OpenCV's warps round positions to a 32nd of a pixel.
coarse = np.random.default_rng(0).integers(30, 220, size=(5, 6, 3), dtype="uint8")
IMAGE = np.asarray(Image.fromarray(coarse).resize((91, 70), Image.BICUBIC))
CORNERS = [[0, 0], [90, 0], [90, 69], [0, 69]]
CASES = [
    (v.AdjustBrightness, 1.4),
    (v.AdjustContrast, 1.7),
    (v.AdjustHue, 0.25),
    (v.AdjustSaturation, 1.8),
    (v.AdjustSharpness, 3.0),
    (v.Affine, 20, [0.1, -0.1], 1.2, [5, 3], v.Inter.BILINEAR, 90),
    (v.AutoContrast, 4.0, [100]),
    (v.ConvertColor, v.ConvertMode.COLOR_BGR2GRAY),
    (v.ConvertColor, v.ConvertMode.COLOR_BGR2RGBA),
    (v.Crop, (3, 5), (40, 50)),
    (v.Decode,),
    (v.Equalize,),
    (v.Erase, 4, 9, 20, 30, (1, 2, 3)),
    (v.GaussianBlur, (3, 5), (0.8, 2.0)),
    (v.HorizontalFlip,),
    (v.Invert,),
    (v.Normalize, [100, 110, 120], [50, 60, 70]),
    (v.Pad, [1, 2, 3, 4], (9, 8, 7)),
    (v.Pad, [1, 2, 3, 4], 0, v.Border.REFLECT),
    (v.Perspective, CORNERS, [[-8, -3], [99, -9], [95, 80], [-4, 75]], v.Inter.BILINEAR),
    (v.Posterize, 3),
    (v.Resize, (50, 120), v.Inter.BILINEAR),
    (v.Resize, (50, 120), v.Inter.NEAREST),
    (v.Resize, (50, 120), v.Inter.BICUBIC),
    (v.ResizedCrop, 2, 7, 40, 60, (64, 32)),
    (v.Rotate, 25, v.Inter.BILINEAR, False, (30, 20), 90),
    # At other angles MindSpore itself gives the two devices different sizes and centres.
    (v.Rotate, 180, v.Inter.BILINEAR, True, None, 90),
    (v.Solarize, (100, 180)),
    (v.VerticalFlip,),
]

mindspore.set_device("Ascend")
file = io.BytesIO()
Image.fromarray(IMAGE).save(file, "JPEG")
errors = []
for kind, *arguments in CASES:
    data = np.frombuffer(file.getvalue(), "uint8") if kind is v.Decode else IMAGE
    actual, expected = kind(*arguments).device("Ascend")(data), kind(*arguments)(data)
    difference = actual.astype(float).reshape(expected.shape) - expected
    errors.append((kind.__name__, float(np.abs(difference).max())))
print(json.dumps(errors))
