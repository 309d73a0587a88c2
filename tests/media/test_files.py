"""JPEG and PNG, against Pillow."""

import contextlib
import io
import struct

import cv2
import numpy as np
import pytest
from PIL import Image

from acl import media
from tests.runtime.programs import command, run

from . import dvpp
from .dvpp import NV12, RefusedError, decode, get, photo, planes_of, saved, worst


def stored_yuv(file):
    image = Image.open(io.BytesIO(file))
    image.draft("YCbCr", image.size)
    return np.asarray(image.convert("YCbCr"))


def turned():
    exif = Image.Exif()
    exif[0x0112] = 6
    return exif


@pytest.mark.parametrize("size", [(320, 240), (333, 201), (33, 47)])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"subsampling": "4:2:2"},
        {"subsampling": "4:4:4"},
        {"exif": turned(), "icc_profile": bytes(70000)},
        {"restart_marker_blocks": 3, "optimize": True},
    ],
)
def test_jpeg_as_cameras_and_editors_save_it(size, options):
    # Chroma that is smooth, since Pillow interpolates it and a card does not.
    luma = photo(*size).convert("L")
    ramp = Image.linear_gradient("L").point(lambda v: 112 + v // 8)
    image = Image.merge("YCbCr", [luma, ramp.resize(size), ramp.rotate(90).resize(size)])
    file = saved(image, quality=95, **options)
    (y, uv), expected = planes_of(decode(file)), stored_yuv(file)
    assert worst(y, expected[..., :1]) == 0
    assert worst(uv, expected[::2, ::2, 1:]) <= 2


def test_jpeg_in_its_own_sampling_and_in_grey():
    file = saved(photo(75, 51), subsampling="4:4:4")
    assert worst(np.dstack(planes_of(decode(file, dvpp.OWN))), stored_yuv(file)) == 0
    file = saved(photo(75, 51).convert("L"))
    assert worst(np.dstack([planes_of(decode(file))[0]]), stored_yuv(file)[..., :1]) == 0
    assert (planes_of(decode(file))[1] == 128).all()


def test_padding_holds_garbage():
    picture = decode(saved(Image.new("RGB", (100, 50))))
    assert (get(picture, "width_stride"), get(picture, "height_stride")) == (128, 64)
    rows = dvpp.download(get(picture, "data"), 128 * 64).reshape(64, 128)
    assert rows[:50, :100].max() == 0
    assert rows[:50, 100:].std() > 30 < rows[50:].std()


def huge():
    file = saved(photo(64, 64))
    at = file.index(b"\xff\xc0") + 5
    return file[:at] + struct.pack(">HH", 60000, 60000) + file[at + 4 :]


@pytest.mark.parametrize(
    ("file", "words"),
    [
        (saved(photo(64, 64), progressive=True), "progressive"),
        (saved(photo(64, 64).convert("CMYK")), "CMYK"),
        (saved(photo(64, 64))[:-300], "Premature end"),
        (saved(photo(64, 64), "PNG"), "Not a JPEG"),
        (saved(photo(20, 64)), "from 32 x 32"),
        (huge(), "8192 x 8192 pixels, but is 60000"),
        (saved(photo(300, 300)), "at least 175104 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_jpeg_is_refused_and_the_next_decodes(file, words):
    with pytest.raises(RefusedError, match=f"507018.*{words}"):
        decode(file, size=20000)
    assert get(decode(saved(photo(64, 64))), "ret_code") == 0


@pytest.mark.parametrize(("kind", "code"), [("jpeg", NV12), ("png", dvpp.RGB)])
def test_damage_anywhere_gives_a_picture_or_an_error(kind, code):
    random, file = np.random.default_rng(0), saved(photo(48, 40), kind)
    decoded = 0
    for _ in range(150):
        damaged = np.frombuffer(file, "uint8").copy()
        damaged[random.integers(len(file), size=3)] = random.integers(256, size=3)
        with contextlib.suppress(RefusedError):
            decoded += get(decode(damaged.tobytes(), code, kind, size=1 << 16), "width") > 0
    assert decoded < 150


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "LA", "P", "1"])
@pytest.mark.parametrize(("code", "result"), [(dvpp.RGB, "RGB"), (dvpp.RGBA, "RGBA")])
def test_png(mode, code, result):
    image = photo(131, 45).convert(mode)
    if "A" in mode:
        image.putalpha(photo(131, 45, "coffee.png").convert("L"))
    picture = decode(saved(image, "PNG"), code, "png")
    assert get(picture, "width_stride") == 256 * len(result)
    assert worst(planes_of(picture)[0], np.asarray(image.convert(result))) == 0


def test_jpeg_encoding():
    planes, config = dvpp.nv12(photo(150, 90)), media.dvpp_create_jpege_config()
    picture = dvpp.picture_of(planes, NV12)
    size = np.uint32([dvpp.check(media.dvpp_jpeg_predict_enc_size(picture, config))])
    memory = dvpp.upload(bytes(int(size[0])))
    dvpp.run("jpeg_encode", picture, memory, size.ctypes.data, config)
    file = dvpp.download(memory, int(size[0])).tobytes()
    assert worst(stored_yuv(file)[..., :1], planes[0]) <= 2
    assert worst(planes_of(decode(file))[1], planes[1]) <= 2
    size[0] = 100
    with pytest.raises(RefusedError, match="the output has only 100"):
        dvpp.run("jpeg_encode", picture, memory, size.ctypes.data, config)


def test_a_png_of_16_bits_keeps_its_high_bytes():
    deep = np.random.default_rng(0).integers(65536, size=(40, 50, 3), dtype="uint16")
    picture = decode(cv2.imencode(".png", deep)[1].tobytes(), dvpp.RGB, "png")
    assert worst(planes_of(picture)[0], deep[..., ::-1] >> 8) == 0


@pytest.mark.parametrize(
    ("rules", "stride", "warns"),
    [("refuse", 208, True), ("refuse", 256, False), ("off", 208, False)],
)
def test_other_strides_than_the_decoders_are_warned_of(rules, stride, warns):
    body = f"""
        import acl
        from tests.media import dvpp
        acl.rt.set_device(0)
        file = dvpp.saved(dvpp.photo(200, 160), "jpeg")
        picture = dvpp.describe(bytes(256 * 160 * 3 // 2), dvpp.NV12, 200, 160, {stride}, 160)
        dvpp.run("jpeg_decode", dvpp.upload(file), len(file), picture)
        assert dvpp.get(picture, "width_stride") == 256
    """
    assert ("[strides:" in run(command(body), UNCANNY_RULES=rules).stderr) == warns
