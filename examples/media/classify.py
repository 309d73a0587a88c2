"""Classifies a JPEG, or each frame of an H.264 clip: classify.py MODEL.om FILE.jpg|FILE.h264

DVPP decodes and resizes, and the model's AIPP does the rest. A clip's frames must have one slice.
"""

import re
import sys
import threading
from pathlib import Path

import numpy

import acl
from acl import media

HOST_TO_DEVICE, DEVICE_TO_HOST, NV12, H264_MAIN = 1, 2, 1, 2
SIDE, CLASSES = 224, 1000
LARGEST_FRAME = 1920 * 1088 * 3 // 2


def check(status):
    if status != 0:
        sys.exit(acl.get_recent_err_msg())


def checked(result):
    check(result[-1])
    return result[0]


def upload(data):
    memory = checked(media.dvpp_malloc(len(data)))
    check(acl.rt.memcpy(memory, len(data), acl.util.bytes_to_ptr(data), len(data), HOST_TO_DEVICE))
    return memory


def new_picture(size):
    """A decoder fills in the width, the height and the strides."""
    picture = media.dvpp_create_pic_desc()
    check(media.dvpp_set_pic_desc_data(picture, checked(media.dvpp_malloc(size))))
    check(media.dvpp_set_pic_desc_size(picture, size))
    check(media.dvpp_set_pic_desc_format(picture, NV12))
    return picture


def free_picture(picture):
    check(media.dvpp_free(media.dvpp_get_pic_desc_data(picture)))
    check(media.dvpp_destroy_pic_desc(picture))


def dataset_of(memory, size):
    dataset = acl.mdl.create_dataset()
    return checked(acl.mdl.add_dataset_buffer(dataset, acl.create_data_buffer(memory, size)))


def classify(picture):
    check(media.dvpp_vpc_resize_async(channel, picture, small, resizing, stream))
    check(acl.mdl.execute_async(model, inputs, outputs, stream))
    check(acl.rt.synchronize_stream(stream))
    size = scores.nbytes
    check(acl.rt.memcpy(acl.util.numpy_to_ptr(scores), size, result, size, DEVICE_TO_HOST))
    print(f"Class {scores.argmax()}")


def classify_jpeg(data):
    size = checked(media.dvpp_jpeg_predict_dec_size(acl.util.bytes_to_ptr(data), len(data), NV12))
    file, picture = upload(data), new_picture(size)
    check(media.dvpp_jpeg_decode_async(channel, file, len(data), picture, stream))
    check(acl.rt.synchronize_stream(stream))
    classify(picture)
    free_picture(picture)
    check(media.dvpp_free(file))


def packets_of(clip):
    """Each ends with a slice, whose type is 1 or 5, and has the parameter sets before that."""
    packet = b""
    for unit in re.split(b"\0\0\1", clip)[1:]:
        packet += b"\0\0\1" + unit
        if unit[0] & 31 in (1, 5):
            yield packet
            packet = b""


def on_frame(packet, picture, user_data):
    if media.dvpp_get_pic_desc_ret_code(picture) == 0:
        classify(picture)
    free_picture(picture)
    check(media.dvpp_free(media.dvpp_get_stream_desc_data(packet)))
    check(media.dvpp_destroy_stream_desc(packet))


def run_callbacks(done):
    check(acl.rt.set_context(context))
    while not done.is_set():
        acl.rt.process_report(100)


def classify_clip(clip):
    done = threading.Event()
    thread = checked(acl.util.start_thread(run_callbacks, done))
    decoder = media.vdec_create_channel_desc()
    check(media.vdec_set_channel_desc_thread_id(decoder, thread))
    check(media.vdec_set_channel_desc_callback(decoder, on_frame))
    check(media.vdec_set_channel_desc_entype(decoder, H264_MAIN))
    check(media.vdec_create_channel(decoder))
    for data in packets_of(clip):
        packet = media.dvpp_create_stream_desc()
        check(media.dvpp_set_stream_desc_data(packet, upload(data)))
        check(media.dvpp_set_stream_desc_size(packet, len(data)))
        check(media.vdec_send_frame(decoder, packet, new_picture(LARGEST_FRAME), 0, None))
    check(media.vdec_destroy_channel(decoder))  # This waits for the last callback.
    check(media.vdec_destroy_channel_desc(decoder))
    done.set()
    check(acl.util.stop_thread(thread))


if len(sys.argv) != 3:
    sys.exit(__doc__)
check(acl.init())
context = checked(acl.rt.create_context(0))
stream = checked(acl.rt.create_stream())
model = checked(acl.mdl.load_from_file(sys.argv[1]))
channel, resizing = media.dvpp_create_channel_desc(), media.dvpp_create_resize_config()
check(media.dvpp_create_channel(channel))

# The resized picture is the model's input. 224 is a multiple of 16, so its rows need no padding.
small = new_picture(SIDE * SIDE * 3 // 2)
check(media.dvpp_set_pic_desc_width(small, SIDE))
check(media.dvpp_set_pic_desc_height(small, SIDE))
check(media.dvpp_set_pic_desc_width_stride(small, SIDE))
check(media.dvpp_set_pic_desc_height_stride(small, SIDE))
inputs = dataset_of(media.dvpp_get_pic_desc_data(small), media.dvpp_get_pic_desc_size(small))
scores = numpy.empty(CLASSES, "float32")
result = checked(acl.rt.malloc(scores.nbytes, 0))
outputs = dataset_of(result, scores.nbytes)

path = Path(sys.argv[2])
(classify_clip if path.suffix == ".h264" else classify_jpeg)(path.read_bytes())

for dataset in (inputs, outputs):
    check(acl.destroy_data_buffer(acl.mdl.get_dataset_buffer(dataset, 0)))
    check(acl.mdl.destroy_dataset(dataset))
free_picture(small)
check(acl.rt.free(result))
check(media.dvpp_destroy_resize_config(resizing))
check(media.dvpp_destroy_channel(channel))
check(media.dvpp_destroy_channel_desc(channel))
check(acl.mdl.unload(model))
check(acl.rt.destroy_stream(stream))
check(acl.rt.destroy_context(context))
check(acl.finalize())
