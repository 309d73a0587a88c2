"""Decoding and resizing a 1080p JPEG, against OpenCV. Each side has one thread."""

import importlib.resources
from typing import Any

from bench.contest import Contest, Row, Side

SIDE, NV12, BGR = 640, 1, 13
HOST_TO_DEVICE, DEVICE_TO_HOST = 1, 2


def contest() -> Contest:
    import cv2
    import numpy

    import acl
    from acl import media

    cv2.setNumThreads(1)
    photo = cv2.imread(str(importlib.resources.files("skimage") / "data" / "coffee.png"))
    file = cv2.imencode(".jpg", cv2.resize(photo, (1920, 1080)), [cv2.IMWRITE_JPEG_QUALITY, 90])[1]

    def new_picture(size: int, **fields: int) -> int:
        picture = media.dvpp_create_pic_desc()
        for name, value in {"data": media.dvpp_malloc(size)[0], "size": size, **fields}.items():
            getattr(media, f"dvpp_set_pic_desc_{name}")(picture, value)
        return picture

    acl.rt.set_device(0)
    channel, config = media.dvpp_create_channel_desc(), media.dvpp_create_resize_config()
    media.dvpp_create_channel(channel)
    result, memory = numpy.zeros((SIDE, SIDE, 3), "uint8"), media.dvpp_malloc(file.size)[0]
    decoded = new_picture(
        media.dvpp_jpeg_predict_dec_size(file.ctypes.data, file.size, NV12)[0], format=NV12
    )
    resized = new_picture(
        result.size, format=BGR, width=SIDE, height=SIDE, width_stride=3 * SIDE, height_stride=SIDE
    )
    pixels = media.dvpp_get_pic_desc_data(resized)

    def with_dvpp() -> Any:
        acl.rt.memcpy(memory, file.size, file.ctypes.data, file.size, HOST_TO_DEVICE)
        media.dvpp_jpeg_decode_async(channel, memory, file.size, decoded, 0)
        acl.rt.synchronize_stream(0)
        media.dvpp_vpc_resize_async(channel, decoded, resized, config, 0)
        acl.rt.synchronize_stream(0)
        acl.rt.memcpy(result.ctypes.data, result.size, pixels, result.size, DEVICE_TO_HOST)
        return result

    def with_opencv() -> Any:
        return cv2.resize(cv2.imdecode(file, cv2.IMREAD_COLOR), (SIDE, SIDE))

    # DVPP resizes chroma at half the resolution, so colours differ a little at edges.
    return Contest(Side("DVPP", with_dvpp), [Side("OpenCV", with_opencv)], tolerance=3e-2)


ROWS = [Row("jpeg-decode-resize-1080p", contest)]
