"""acl.media in terms of arrays. Its memory lasts until the process ends."""

import contextlib
import importlib.resources
import io
import threading

import cv2
import numpy as np
from PIL import Image

import acl
from acl import media

GREY, NV12, NV21, NV16, NV24, YUYV, RGB, BGR, RGBA, OWN = 0, 1, 2, 3, 5, 7, 12, 13, 16, 10000
H265, H264_BASELINE, H264_MAIN, H264_HIGH = range(4)
FIELDS = ("format", "width", "height", "width_stride", "height_stride")


class RefusedError(Exception):
    pass


def check(result):
    *values, status = result if isinstance(result, tuple) else [result]
    if status != 0:
        raise RefusedError(f"{status}: {acl.get_recent_err_msg()}")
    return values[0] if values else None


def photo(width, height, name="chelsea.png"):
    with Image.open(importlib.resources.files("skimage") / "data" / name) as image:
        return image.convert("RGB").resize((width, height), Image.BICUBIC)


def saved(image, kind="JPEG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def worst(actual, expected):
    assert actual.shape == np.shape(expected)
    return np.abs(actual.astype(float) - expected).max()


def upload(data):
    memory = check(media.dvpp_malloc(len(data)))
    check(acl.rt.memcpy(memory, len(data), acl.util.bytes_to_ptr(data), len(data), 1))
    return memory


def download(memory, size):
    array = np.empty(size, "uint8")
    check(acl.rt.memcpy(array.ctypes.data, size, memory, size, 2))
    return array


def get(picture, field):
    return getattr(media, f"dvpp_get_pic_desc_{field}")(picture)


def describe(data, *values, picture=None):
    """`values` are the first of FIELDS."""
    picture = picture or media.dvpp_create_pic_desc()
    for field, value in zip(("data", "size", *FIELDS), (upload(data), len(data), *values)):
        check(getattr(media, f"dvpp_set_pic_desc_{field}")(picture, value))
    return picture


def picture_of(planes, code, picture=None):
    """From [height, width, channels] arrays, with padding that no result may show."""
    height, width, channels = planes[0].shape
    stride = max(32, -(-width * channels // 16) * 16)
    rows = [
        np.hstack([p.reshape(len(p), -1), np.full((len(p), stride - p[0].size), 201, "uint8")])
        for p in planes
    ]
    return describe(np.vstack(rows).tobytes(), code, width, height, stride, height, picture=picture)


def blank(width, height, code=NV12, picture=None):
    channels = {RGB: 3, BGR: 3, RGBA: 4}.get(code, 1)
    planes = [np.zeros((height, width, channels), "uint8")]
    if code in (NV12, NV21):
        planes.append(np.zeros((height // 2, width // 2, 2), "uint8"))
    return picture_of(planes, code, picture)


def planes_of(picture):
    code, width, height, stride, rows = (get(picture, field) for field in FIELDS)
    data = download(get(picture, "data"), get(picture, "size"))

    def plane(start, stride, width, height, channels):
        padded = data[start : start + stride * height].reshape(height, stride)
        return padded[:, : width * channels].reshape(height, width, channels)

    planes = [plane(0, stride, width, height, {RGB: 3, BGR: 3, RGBA: 4}.get(code, 1))]
    if block := {NV12: (2, 2), NV21: (2, 2), NV16: (2, 1), NV24: (1, 1)}.get(code):
        size = -(-width // block[0]), -(-height // block[1])
        planes.append(plane(stride * rows, stride * 2 // block[0], *size, 2))
    return planes


def nv12(image):
    yuv = np.asarray(image.convert("YCbCr"))
    return [yuv[..., :1], cv2.resize(yuv[..., 1:], (image.width // 2, image.height // 2))]


def run(name, *arguments):
    """On a new channel and the default stream, to the end."""
    channel = media.dvpp_create_channel_desc()
    check(media.dvpp_create_channel(channel))
    check(getattr(media, f"dvpp_{name}_async")(channel, *arguments, 0))
    check(acl.rt.synchronize_stream(0))


def decode(file, code=NV12, kind="jpeg", size=None):
    predict = getattr(media, f"dvpp_{kind}_predict_dec_size")
    picture = describe(
        bytes(size or check(predict(acl.util.bytes_to_ptr(file), len(file), code))), code
    )
    run(f"{kind}_decode", upload(file), len(file), picture)
    return picture


@contextlib.contextmanager
def video_channel(kind, callback, **fields):
    done, context = threading.Event(), check(acl.rt.get_context())

    def serve(_):
        acl.rt.set_context(context)
        while not done.is_set():
            acl.rt.process_report(20)

    thread = check(acl.util.start_thread(serve, None))
    channel = getattr(media, f"{kind}_create_channel_desc")()
    try:
        for name, value in {"thread_id": thread, "callback": callback, **fields}.items():
            check(getattr(media, f"{kind}_set_channel_desc_{name}")(channel, value))
        check(getattr(media, f"{kind}_create_channel")(channel))
        yield channel
        check(getattr(media, f"{kind}_destroy_channel")(channel))
    finally:
        done.set()
        acl.util.stop_thread(thread)


def encode_video(frames, standard=H264_MAIN, **fields):
    packets, config = [], media.venc_create_frame_config()

    def keep(picture, packet, user_data):
        size = media.dvpp_get_stream_desc_size(packet)
        packets.append(download(media.dvpp_get_stream_desc_data(packet), size).tobytes())

    height, width, _ = frames[0][0].shape
    with video_channel(
        "venc", keep, entype=standard, pic_width=width, pic_height=height, **fields
    ) as channel:
        for planes in frames:
            check(media.venc_send_frame(channel, picture_of(planes, NV12), 0, config, None))
    return packets


def decode_video(packets, standard=H264_MAIN, size=1 << 18):
    """In the order of the callbacks: each packet's number, and its planes or None."""
    frames = []

    def keep(packet, picture, number):
        frames.append((number, None if get(picture, "ret_code") else planes_of(picture)))

    with video_channel("vdec", keep, entype=standard) as channel:
        for number, data in enumerate(packets):
            packet = media.dvpp_create_stream_desc()
            media.dvpp_set_stream_desc_data(packet, upload(data))
            media.dvpp_set_stream_desc_size(packet, len(data))
            check(media.vdec_send_frame(channel, packet, describe(bytes(size)), 0, number))
    return frames
