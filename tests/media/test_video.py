"""Video channels, against the FFmpeg in OpenCV."""

import cv2
import numpy as np
import pytest

from . import dvpp
from .dvpp import RefusedError, decode_video, encode_video, worst

SCENE = dvpp.photo(260, 150)
FRAMES = [dvpp.nv12(SCENE.crop((4 * i, 0, 4 * i + 200, 150))) for i in range(8)]


def lumas_by_opencv(path):
    clip = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_CONVERT_RGB, 0])
    while (frame := clip.read()[1]) is not None:
        yield frame[:150, :, None]


@pytest.mark.parametrize(
    "standard", [dvpp.H264_BASELINE, dvpp.H264_MAIN, dvpp.H264_HIGH, dvpp.H265]
)
def test_a_clip_comes_back_as_another_decoder_sees_it(standard, tmp_path):
    try:
        packets = encode_video(FRAMES, standard)
    except RefusedError as error:
        assert standard == dvpp.H265
        assert "H.265 needs FFmpeg" in str(error)
        pytest.skip("this machine has no FFmpeg with libx265")
    path = tmp_path / ("clip.hevc" if standard == dvpp.H265 else "clip.h264")
    path.write_bytes(b"".join(packets))
    numbers, decoded = zip(*decode_video(packets, standard))
    assert numbers == tuple(range(8))
    for planes, luma, original in zip(decoded, lumas_by_opencv(path), FRAMES, strict=True):
        assert worst(planes[0], luma) == 0
        assert all(np.abs(a.astype(int) - b).mean() < 4 for a, b in zip(planes, original))


def test_a_damaged_frame_fails_and_the_next_key_frame_decodes(capfd):
    packets = encode_video(FRAMES, key_frame_interval=4)
    packets[2] = packets[2][: len(packets[2]) // 2]
    good = {number: planes is not None for number, planes in decode_video([b"junk", *packets])}
    assert sorted(good) == list(range(9))
    assert [good[number] for number in (0, 1, 2, 3, 5, 8)] == [False, True, True, False, True, True]
    assert "packet 4: the H.264 frame" in capfd.readouterr().err


def test_a_buffer_that_ignores_the_strides_is_too_small(capfd):
    assert decode_video(encode_video(FRAMES[:1]), size=200 * 150 * 3 // 2) == [(0, None)]
    assert "at least 46800 bytes" in capfd.readouterr().err


def test_a_small_video_is_refused():
    with pytest.raises(RefusedError, match="from 128 x 128"):
        encode_video([dvpp.nv12(dvpp.photo(64, 64))])
