"""What MindSpore's transforms do not reach: NCHW floats, and the operators that it never calls."""

import ctypes
import io

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.transforms import functional

import acl
from tests.install.shell import run
from tests.install.test_c_programs import STRICT, TREE

from .dvpp import RefusedError, check, download, photo, saved, upload, worst

CORE = TREE.load_core()
PIXELS = np.asarray(photo(40, 30)).transpose(2, 0, 1)[None].copy()
FLOATS = (PIXELS / 255).astype("float32")


def tensor_of(array):
    memory, shape = upload(array.tobytes()), (ctypes.c_int64 * array.ndim)(*array.shape)
    create = CORE["aclCreateTensor"]
    create.restype = ctypes.c_void_p
    rank, dtype = ctypes.c_uint64(array.ndim), 4 if array.dtype == "uint8" else 0
    layout, offset = 0 if array.ndim == 4 else 2, ctypes.c_int64(0)
    handle = create(shape, rank, dtype, None, offset, layout, shape, rank, ctypes.c_void_p(memory))
    return ctypes.c_void_p(handle), memory


def call(name, image, like, *arguments):
    (out, memory), size, executor = (
        tensor_of(np.zeros_like(like)),
        ctypes.c_uint64(),
        ctypes.c_void_p(),
    )
    plan = CORE[f"acldvpp{name}GetWorkspaceSize"]
    check(plan(tensor_of(image)[0], *arguments, out, ctypes.byref(size), ctypes.byref(executor)))
    check(CORE[f"acldvpp{name}"](None, size, executor, None))
    check(acl.rt.synchronize_stream(0))
    return download(memory, like.nbytes).view(like.dtype).reshape(like.shape)


@pytest.mark.parametrize(
    ("name", "factor"),
    [("Brightness", 1.6), ("Contrast", 2.5), ("Saturation", 0.3), ("Sharpness", 4), ("Hue", -0.4)],
)
def test_adjustments_of_floats(name, factor):
    expected = getattr(functional, f"adjust_{name.lower()}")(torch.tensor(FLOATS), factor)
    assert (
        worst(call(f"Adjust{name}", FLOATS, FLOATS, ctypes.c_float(factor)), expected.numpy())
        < 1e-3
    )


def test_bytes_become_floats_and_grey():
    assert worst(call("ImgToTensor", PIXELS, FLOATS), FLOATS) < 1e-6
    assert worst(call("RgbToGrayscale", PIXELS, PIXELS, 3)[0, 2], photo(40, 30).convert("L")) <= 1


def test_a_jpeg_is_pillows():
    file = call("EncodeJpeg", PIXELS, np.zeros(9000, "uint8"), 80)
    expected = np.asarray(Image.open(io.BytesIO(saved(photo(40, 30), quality=80))))
    assert worst(call("DecodeJpeg", file, PIXELS, 3, 0)[0].transpose(1, 2, 0), expected) == 0


def test_an_image_that_a_card_does_not_take():
    with pytest.raises(RefusedError, match="6 to 4096 wide, but is 30 high and 5 wide"):
        call("Invert", PIXELS[..., :5], PIXELS[..., :5])


def test_the_headers_compile_as_c(tmp_path):
    headers = ("acl/ops/acl_dvpp.h", "acl/dvpp/hi_dvpp.h", "acldvppop/acldvpp_warp_affine.h")
    (tmp_path / "all.c").write_text("".join(f"#include <{name}>\n" for name in headers))
    assert run("gcc", "-fsyntax-only", *STRICT, tmp_path / "all.c").stderr == ""
