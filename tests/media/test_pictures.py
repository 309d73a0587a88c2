"""Operations on pictures, against OpenCV and Pillow."""

import sys

import cv2
import numpy as np
import pytest
from PIL import Image

from acl import media
from tests.install.shell import ROOT
from tests.runtime.programs import run as run_program

from .dvpp import (
    BGR,
    GREY,
    NV12,
    NV21,
    RGB,
    RefusedError,
    blank,
    describe,
    picture_of,
    planes_of,
    run,
    worst,
)


def noise(random, width, height):
    return [
        random.integers(256, size=shape, dtype="uint8")
        for shape in [(height, width, 1), (height // 2, width // 2, 2)]
    ]


def area(left, top, width, height):
    return media.dvpp_create_roi_config(left, left + width - 1, top, top + height - 1)


def part(planes, left, top, width, height):
    return [
        p[top // k : (top + height) // k, left // k : (left + width) // k]
        for p, k in zip(planes, (1, 2))
    ]


@pytest.mark.parametrize(("code", "method"), [(0, cv2.INTER_LINEAR), (2, cv2.INTER_NEAREST)])
def test_any_area_is_stretched_over_any_other(code, method):
    random, config = np.random.default_rng(code), media.dvpp_create_resize_config()
    media.dvpp_set_resize_config_interpolation(config, code)
    for _ in range(40):
        crop, paste = (2 * random.integers([0, 0, 5, 3], [20, 20, 130, 80]) for _ in range(2))
        source, target = noise(random, 300, 200), blank(300, 200)
        run(
            "vpc_crop_resize_paste",
            picture_of(source, NV12),
            target,
            area(*crop),
            area(*paste),
            config,
        )
        expected = [np.zeros_like(plane) for plane in source]
        for old, new in zip(part(source, *crop), part(expected, *paste)):
            new[:] = cv2.resize(old, new.shape[1::-1], interpolation=method).reshape(new.shape)
        assert max(map(worst, planes_of(target), expected)) <= 1


def test_a_batch_takes_its_crops_in_order():
    sources = [noise(np.random.default_rng(i), 64, 48) for i in range(2)]
    inputs, outputs = media.dvpp_create_batch_pic_desc(2), media.dvpp_create_batch_pic_desc(3)
    for i, planes in enumerate(sources):
        picture_of(planes, NV12, media.dvpp_get_pic_desc(inputs, i))
    targets = [blank(20, 10, picture=media.dvpp_get_pic_desc(outputs, i)) for i in range(3)]
    run("vpc_batch_crop", inputs, [2, 1], outputs, [area(2 * i, 4, 20, 10) for i in range(3)])
    for i, target in enumerate(targets):
        assert max(map(worst, planes_of(target), part(sources[i // 2], 2 * i, 4, 20, 10))) == 0


@pytest.mark.parametrize("width", [50, 128, 150])  # Less than a vector, whole ones, and both.
def test_colours(width):
    random = np.random.default_rng(0)
    (y, uv), target = noise(random, width, 30), blank(width, 30, BGR)
    run("vpc_convert_color", picture_of([y, uv[..., ::-1]], NV21), target)
    yuv = np.dstack([y, uv.repeat(2, 0).repeat(2, 1)])
    assert worst(planes_of(target)[0], cv2.cvtColor(yuv[..., [0, 2, 1]], cv2.COLOR_YCrCb2BGR)) <= 1
    rgb, target = random.integers(256, size=(30, width, 3), dtype="uint8"), describe(bytes(8192))
    run("vpc_convert_color", picture_of([rgb], RGB), target)
    expected = Image.fromarray(rgb).convert("YCbCr")
    assert worst(planes_of(target)[0], np.asarray(expected)[..., :1]) <= 1
    assert worst(planes_of(target)[1], np.asarray(expected.reduce(2))[..., 1:]) <= 2


@pytest.mark.parametrize(
    ("code", "kind"),
    list(
        enumerate(
            [cv2.BORDER_CONSTANT, cv2.BORDER_REPLICATE, cv2.BORDER_REFLECT, cv2.BORDER_REFLECT_101]
        )
    ),
)
def test_borders(code, kind):
    rgb = np.random.default_rng(0).integers(256, size=(10, 20, 3), dtype="uint8")
    config, target = media.dvpp_create_border_config(), blank(50, 40, RGB)
    for name, value in {
        "border_type": code,
        "top": 25,
        "bottom": 5,
        "left": 3,
        "right": 27,
    }.items():
        getattr(media, f"dvpp_set_border_config_{name}")(config, value)
    media.dvpp_set_border_config_value(config, 1, 77)
    run("vpc_make_border", picture_of([rgb], RGB), target, config)
    assert (
        worst(planes_of(target)[0], cv2.copyMakeBorder(rgb, 25, 5, 3, 27, kind, value=(0, 77, 0)))
        == 0
    )


def test_a_pyramid_level():
    luma, target = noise(np.random.default_rng(0), 62, 40)[0], blank(31, 20, GREY)
    run("vpc_pyr_down", picture_of([luma], GREY), target, 0)
    assert worst(planes_of(target)[0][..., 0], cv2.pyrDown(luma)) == 0


@pytest.mark.parametrize(
    ("size", "fields", "crop", "words"),
    [
        (9000, (100, 50, 100, 50), (0, 0, 20, 20), "multiple of 16 bytes from 112"),
        (9000, (100, 50, 112, 51), (0, 0, 20, 20), "even number from 50"),
        (7500, (100, 50, 112, 50), (0, 0, 20, 20), "at least 8400 bytes"),
        (9000, (100, 50, 112, 50), (1, 0, 21, 20), "even left and top"),
        (9000, (100, 50, 112, 50), (0, 40, 20, 20), "must lie within"),
        (9000, (100, 50, 112, 50), (0, 0, 8, 20), "from 10 x 6"),
    ],
)
def test_a_breach_names_what_was_expected(size, fields, crop, words):
    with pytest.raises(RefusedError, match=words):
        run("vpc_crop", describe(bytes(size), NV12, *fields), blank(32, 32), area(*crop))


ON_A_CHIP = f"""
import sys; sys.path.append({str(ROOT)!r})
from tests.media.dvpp import *
acl.rt.set_device(0)
picture, config = decode(saved(photo(131, 45))), media.dvpp_create_resize_config()
print(*(get(picture, field) for field in FIELDS[1:]))
plain = blank(32, 32)
media.dvpp_set_pic_desc_data(plain, acl.rt.malloc(4096, 0)[0])
pairs = [(picture, blank(32, 32, RGB)), (blank(10, 6), blank(200, 32)), (plain, picture)]
for source, target in pairs:
    try:
        run("vpc_resize", source, target, config)
    except RefusedError as error:
        print(error)
"""


@pytest.mark.parametrize(
    ("chip", "layout", "refusals"),
    [
        (
            "Ascend310",
            "131 45 256 48",
            ["YUV_SEMIPLANAR_420 or", "1/32 to 16", "from acldvppMalloc"],
        ),
        ("Ascend310P3", "132 46 192 48", ["from acldvppMalloc"]),
    ],
)
def test_each_chip_has_its_rules(chip, layout, refusals):
    result = run_program([sys.executable, "-c", ON_A_CHIP], UNCANNY_SOC=chip, UNCANNY_CHECK=0)
    first, *rest = result.stdout.splitlines()
    assert first == layout
    assert all(words in line for words, line in zip(refusals, rest, strict=True))
