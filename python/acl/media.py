"""Pictures and video. include/acl/ops/acl_dvpp.h documents the calls."""

import ctypes
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from acl import _library as c

_ADDRESS, _NUMBER, _BYTE = ctypes.c_uint64, ctypes.c_uint32, ctypes.c_uint8


def _function(name: str, result: Any = ctypes.c_int, count: int = 0) -> Callable[..., int]:
    """For a function that takes only handles, addresses and whole numbers, a register each."""
    # Unless told, it is a description's own: a setter, its creation, a getter or its end.
    count = count or (2 if "Set" in name else 0 if "Create" in name else 1)

    def call(*arguments: int | None) -> int:
        if len(arguments) != count:
            raise TypeError(f"{name} takes {count} arguments, but got {len(arguments)}")
        return c.call(name, *map(c.pointer, arguments), result=result)

    return call


dvpp_create_pic_desc = _function("acldvppCreatePicDesc", _ADDRESS)
dvpp_destroy_pic_desc = _function("acldvppDestroyPicDesc")
dvpp_set_pic_desc_data = _function("acldvppSetPicDescData")
dvpp_get_pic_desc_data = _function("acldvppGetPicDescData", _ADDRESS)
dvpp_set_pic_desc_size = _function("acldvppSetPicDescSize")
dvpp_get_pic_desc_size = _function("acldvppGetPicDescSize", _NUMBER)
dvpp_set_pic_desc_format = _function("acldvppSetPicDescFormat")
dvpp_get_pic_desc_format = _function("acldvppGetPicDescFormat", _NUMBER)
dvpp_set_pic_desc_width = _function("acldvppSetPicDescWidth")
dvpp_get_pic_desc_width = _function("acldvppGetPicDescWidth", _NUMBER)
dvpp_set_pic_desc_height = _function("acldvppSetPicDescHeight")
dvpp_get_pic_desc_height = _function("acldvppGetPicDescHeight", _NUMBER)
dvpp_set_pic_desc_width_stride = _function("acldvppSetPicDescWidthStride")
dvpp_get_pic_desc_width_stride = _function("acldvppGetPicDescWidthStride", _NUMBER)
dvpp_set_pic_desc_height_stride = _function("acldvppSetPicDescHeightStride")
dvpp_get_pic_desc_height_stride = _function("acldvppGetPicDescHeightStride", _NUMBER)
dvpp_set_pic_desc_ret_code = _function("acldvppSetPicDescRetCode")
dvpp_get_pic_desc_ret_code = _function("acldvppGetPicDescRetCode", _NUMBER)

dvpp_create_stream_desc = _function("acldvppCreateStreamDesc", _ADDRESS)
dvpp_destroy_stream_desc = _function("acldvppDestroyStreamDesc")
dvpp_set_stream_desc_data = _function("acldvppSetStreamDescData")
dvpp_get_stream_desc_data = _function("acldvppGetStreamDescData", _ADDRESS)
dvpp_set_stream_desc_size = _function("acldvppSetStreamDescSize")
dvpp_get_stream_desc_size = _function("acldvppGetStreamDescSize", _NUMBER)
dvpp_set_stream_desc_format = _function("acldvppSetStreamDescFormat")
dvpp_get_stream_desc_format = _function("acldvppGetStreamDescFormat", _NUMBER)
dvpp_set_stream_desc_timestamp = _function("acldvppSetStreamDescTimestamp")
dvpp_get_stream_desc_timestamp = _function("acldvppGetStreamDescTimestamp", _ADDRESS)
dvpp_set_stream_desc_ret_code = _function("acldvppSetStreamDescRetCode")
dvpp_get_stream_desc_ret_code = _function("acldvppGetStreamDescRetCode", _NUMBER)
dvpp_set_stream_desc_eos = _function("acldvppSetStreamDescEos")
dvpp_get_stream_desc_eos = _function("acldvppGetStreamDescEos", _BYTE)

dvpp_create_resize_config = _function("acldvppCreateResizeConfig", _ADDRESS)
dvpp_destroy_resize_config = _function("acldvppDestroyResizeConfig")
dvpp_set_resize_config_interpolation = _function("acldvppSetResizeConfigInterpolation")
dvpp_get_resize_config_interpolation = _function("acldvppGetResizeConfigInterpolation", _NUMBER)

dvpp_create_jpege_config = _function("acldvppCreateJpegeConfig", _ADDRESS)
dvpp_destroy_jpege_config = _function("acldvppDestroyJpegeConfig")
dvpp_set_jpege_config_level = _function("acldvppSetJpegeConfigLevel")
dvpp_get_jpege_config_level = _function("acldvppGetJpegeConfigLevel", _NUMBER)

dvpp_create_border_config = _function("acldvppCreateBorderConfig", _ADDRESS)
dvpp_destroy_border_config = _function("acldvppDestroyBorderConfig")
dvpp_set_border_config_border_type = _function("acldvppSetBorderConfigBorderType")
dvpp_get_border_config_border_type = _function("acldvppGetBorderConfigBorderType", _NUMBER)
dvpp_set_border_config_top = _function("acldvppSetBorderConfigTop")
dvpp_get_border_config_top = _function("acldvppGetBorderConfigTop", _NUMBER)
dvpp_set_border_config_bottom = _function("acldvppSetBorderConfigBottom")
dvpp_get_border_config_bottom = _function("acldvppGetBorderConfigBottom", _NUMBER)
dvpp_set_border_config_left = _function("acldvppSetBorderConfigLeft")
dvpp_get_border_config_left = _function("acldvppGetBorderConfigLeft", _NUMBER)
dvpp_set_border_config_right = _function("acldvppSetBorderConfigRight")
dvpp_get_border_config_right = _function("acldvppGetBorderConfigRight", _NUMBER)

dvpp_create_channel_desc = _function("acldvppCreateChannelDesc", _ADDRESS)
dvpp_destroy_channel_desc = _function("acldvppDestroyChannelDesc")


vdec_create_channel_desc = _function("aclvdecCreateChannelDesc", _ADDRESS)
vdec_set_channel_desc_channel_id = _function("aclvdecSetChannelDescChannelId")
vdec_get_channel_desc_channel_id = _function("aclvdecGetChannelDescChannelId", _NUMBER)
vdec_set_channel_desc_thread_id = _function("aclvdecSetChannelDescThreadId")
vdec_get_channel_desc_thread_id = _function("aclvdecGetChannelDescThreadId", _ADDRESS)
vdec_set_channel_desc_entype = _function("aclvdecSetChannelDescEnType")
vdec_get_channel_desc_entype = _function("aclvdecGetChannelDescEnType", _NUMBER)
vdec_set_channel_desc_out_pic_format = _function("aclvdecSetChannelDescOutPicFormat")
vdec_get_channel_desc_out_pic_format = _function("aclvdecGetChannelDescOutPicFormat", _NUMBER)
vdec_set_channel_desc_out_pic_width = _function("aclvdecSetChannelDescOutPicWidth")
vdec_get_channel_desc_out_pic_width = _function("aclvdecGetChannelDescOutPicWidth", _NUMBER)
vdec_set_channel_desc_out_pic_height = _function("aclvdecSetChannelDescOutPicHeight")
vdec_get_channel_desc_out_pic_height = _function("aclvdecGetChannelDescOutPicHeight", _NUMBER)
vdec_set_channel_desc_ref_frame_num = _function("aclvdecSetChannelDescRefFrameNum")
vdec_get_channel_desc_ref_frame_num = _function("aclvdecGetChannelDescRefFrameNum", _NUMBER)
vdec_set_channel_desc_bit_depth = _function("aclvdecSetChannelDescBitDepth")
vdec_get_channel_desc_bit_depth = _function("aclvdecGetChannelDescBitDepth", _NUMBER)
vdec_set_channel_desc_out_mode = _function("aclvdecSetChannelDescOutMode")
vdec_get_channel_desc_out_mode = _function("aclvdecGetChannelDescOutMode", _NUMBER)

vdec_create_frame_config = _function("aclvdecCreateFrameConfig", _ADDRESS)
vdec_destroy_frame_config = _function("aclvdecDestroyFrameConfig")

venc_create_channel_desc = _function("aclvencCreateChannelDesc", _ADDRESS)
venc_set_channel_desc_thread_id = _function("aclvencSetChannelDescThreadId")
venc_get_channel_desc_thread_id = _function("aclvencGetChannelDescThreadId", _ADDRESS)
venc_set_channel_desc_entype = _function("aclvencSetChannelDescEnType")
venc_get_channel_desc_entype = _function("aclvencGetChannelDescEnType", _NUMBER)
venc_set_channel_desc_pic_format = _function("aclvencSetChannelDescPicFormat")
venc_get_channel_desc_pic_format = _function("aclvencGetChannelDescPicFormat", _NUMBER)
venc_set_channel_desc_pic_width = _function("aclvencSetChannelDescPicWidth")
venc_get_channel_desc_pic_width = _function("aclvencGetChannelDescPicWidth", _NUMBER)
venc_set_channel_desc_pic_height = _function("aclvencSetChannelDescPicHeight")
venc_get_channel_desc_pic_height = _function("aclvencGetChannelDescPicHeight", _NUMBER)
venc_set_channel_desc_key_frame_interval = _function("aclvencSetChannelDescKeyFrameInterval")
venc_get_channel_desc_key_frame_interval = _function(
    "aclvencGetChannelDescKeyFrameInterval", _NUMBER
)
venc_set_channel_desc_buf_addr = _function("aclvencSetChannelDescBufAddr")
venc_get_channel_desc_buf_addr = _function("aclvencGetChannelDescBufAddr", _ADDRESS)
venc_set_channel_desc_buf_size = _function("aclvencSetChannelDescBufSize")
venc_get_channel_desc_buf_size = _function("aclvencGetChannelDescBufSize", _NUMBER)
venc_set_channel_desc_rc_mode = _function("aclvencSetChannelDescRcMode")
venc_get_channel_desc_rc_mode = _function("aclvencGetChannelDescRcMode", _NUMBER)
venc_set_channel_desc_src_rate = _function("aclvencSetChannelDescSrcRate")
venc_get_channel_desc_src_rate = _function("aclvencGetChannelDescSrcRate", _NUMBER)
venc_set_channel_desc_max_bit_rate = _function("aclvencSetChannelDescMaxBitRate")
venc_get_channel_desc_max_bit_rate = _function("aclvencGetChannelDescMaxBitRate", _NUMBER)

venc_create_frame_config = _function("aclvencCreateFrameConfig", _ADDRESS)
venc_destroy_frame_config = _function("aclvencDestroyFrameConfig")
venc_set_frame_config_force_i_frame = _function("aclvencSetFrameConfigForceIFrame")
venc_get_frame_config_force_i_frame = _function("aclvencGetFrameConfigForceIFrame", _BYTE)
venc_set_frame_config_eos = _function("aclvencSetFrameConfigEos")
venc_get_frame_config_eos = _function("aclvencGetFrameConfigEos", _BYTE)

dvpp_free = _function("acldvppFree")
dvpp_set_channel_desc_mode = _function("acldvppSetChannelDescMode")
dvpp_get_channel_desc_channel_id = _function("acldvppGetChannelDescChannelId", _ADDRESS)
dvpp_destroy_roi_config = _function("acldvppDestroyRoiConfig")
dvpp_destroy_batch_pic_desc = _function("acldvppDestroyBatchPicDesc")
dvpp_create_channel = _function("acldvppCreateChannel", count=1)
dvpp_destroy_channel = _function("acldvppDestroyChannel", count=1)
vdec_create_channel = _function("aclvdecCreateChannel", count=1)
vdec_destroy_channel = _function("aclvdecDestroyChannel", count=1)
venc_create_channel = _function("aclvencCreateChannel", count=1)
venc_destroy_channel = _function("aclvencDestroyChannel", count=1)
dvpp_create_roi_config = _function("acldvppCreateRoiConfig", _ADDRESS, count=4)
dvpp_set_roi_config = _function("acldvppSetRoiConfig", count=5)
dvpp_set_roi_config_left = _function("acldvppSetRoiConfigLeft", count=2)
dvpp_set_roi_config_right = _function("acldvppSetRoiConfigRight", count=2)
dvpp_set_roi_config_top = _function("acldvppSetRoiConfigTop", count=2)
dvpp_set_roi_config_bottom = _function("acldvppSetRoiConfigBottom", count=2)
dvpp_create_batch_pic_desc = _function("acldvppCreateBatchPicDesc", _ADDRESS, count=1)
dvpp_get_pic_desc = _function("acldvppGetPicDesc", _ADDRESS, count=2)
dvpp_jpeg_decode_async = _function("acldvppJpegDecodeAsync", count=5)
dvpp_png_decode_async = _function("acldvppPngDecodeAsync", count=5)
dvpp_jpeg_encode_async = _function("acldvppJpegEncodeAsync", count=6)
dvpp_vpc_resize_async = _function("acldvppVpcResizeAsync", count=5)
dvpp_vpc_crop_async = _function("acldvppVpcCropAsync", count=5)
dvpp_vpc_crop_resize_async = _function("acldvppVpcCropResizeAsync", count=6)
dvpp_vpc_crop_and_paste_async = _function("acldvppVpcCropAndPasteAsync", count=6)
dvpp_vpc_crop_resize_paste_async = _function("acldvppVpcCropResizePasteAsync", count=7)
dvpp_vpc_convert_color_async = _function("acldvppVpcConvertColorAsync", count=4)
dvpp_vpc_make_border_async = _function("acldvppVpcMakeBorderAsync", count=5)
dvpp_vpc_pyr_down_async = _function("acldvppVpcPyrDownAsync", count=5)


def dvpp_malloc(size: int) -> tuple[int, int]:
    return c.fetch("acldvppMalloc", ctypes.c_void_p, c.size(size))


def dvpp_set_border_config_value(config: int, index: int, value: float) -> int:
    return c.call("acldvppSetBorderConfigValue", c.pointer(config), index, ctypes.c_double(value))


def _image_info(name: str, data: int, size: int, count: int) -> tuple[int, ...]:
    facts = [ctypes.c_uint32() for _ in range(count)]
    status = c.call(name, c.pointer(data), c.size(size), *map(ctypes.byref, facts))
    return *(fact.value for fact in facts), status


def dvpp_jpeg_get_image_info(data: int, size: int) -> tuple[int, ...]:
    """The width, the height, the number of components and the status."""
    return _image_info("acldvppJpegGetImageInfo", data, size, 3)


def dvpp_jpeg_get_image_info_v2(data: int, size: int) -> tuple[int, ...]:
    """The same, with the sampling of chroma before the status."""
    return _image_info("acldvppJpegGetImageInfoV2", data, size, 4)


def dvpp_png_get_image_info(data: int, size: int) -> tuple[int, ...]:
    return _image_info("acldvppPngGetImageInfo", data, size, 3)


def dvpp_jpeg_predict_dec_size(data: int, size: int, format: int) -> tuple[int, int]:
    return c.fetch("acldvppJpegPredictDecSize", c.pointer(data), c.size(size), format, _NUMBER)


def dvpp_png_predict_dec_size(data: int, size: int, format: int) -> tuple[int, int]:
    return c.fetch("acldvppPngPredictDecSize", c.pointer(data), c.size(size), format, _NUMBER)


def dvpp_jpeg_predict_enc_size(input: int, config: int) -> tuple[int, int]:
    return c.fetch("acldvppJpegPredictEncSize", c.pointer(input), c.pointer(config), _NUMBER)


def _batch_function(name: str, lists: int, has_config: bool) -> Callable[..., tuple[int, int]]:
    """It takes `lists` lists with a handle for each output, and returns the outputs too."""

    def call(
        channel: int, inputs: int, roi_nums: Sequence[int], outputs: int, *rest: Any
    ) -> tuple[int, int]:
        if len(rest) != lists + has_config + 1 or any(
            len(each) < sum(roi_nums) for each in rest[:lists]
        ):
            raise TypeError(f"{name} takes {lists} lists of {sum(roi_nums)} handles after outputs")
        counts = (ctypes.c_uint32 * len(roi_nums))(*roi_nums)
        arrays = [(ctypes.c_void_p * len(each))(*each) for each in rest[:lists]]
        batches = c.pointer(channel), c.pointer(inputs), counts, len(counts), c.pointer(outputs)
        return outputs, c.call(name, *batches, *arrays, *map(c.pointer, rest[lists:]))

    return call


dvpp_vpc_batch_crop_async = _batch_function("acldvppVpcBatchCropAsync", 1, False)
dvpp_vpc_batch_crop_resize_async = _batch_function("acldvppVpcBatchCropResizeAsync", 1, True)
dvpp_vpc_batch_crop_and_paste_async = _batch_function("acldvppVpcBatchCropAndPasteAsync", 2, False)
dvpp_vpc_batch_crop_resize_paste_async = _batch_function(
    "acldvppVpcBatchCropResizePasteAsync", 2, True
)
dvpp_vpc_batch_crop_resize_make_border_async = _batch_function(
    "acldvppVpcBatchCropResizeMakeBorderAsync", 2, True
)

FrameCallback = Callable[[int, int, Any], object]

_callbacks: dict[int, FrameCallback] = {}  # By channel.
_waiting: dict[int, tuple[FrameCallback, Any]] = {}  # By ticket, which stands for the user's data.
_tickets = itertools.count(1)


def _call_back(input: int, output: int, ticket: int) -> None:
    function, user_data = _waiting.pop(ticket)
    function(input, output, user_data)


_CALL_BACK = ctypes.CFUNCTYPE(None, _ADDRESS, _ADDRESS, _ADDRESS)(_call_back)


def _set_callback(name: str, channel: int, callback: FrameCallback) -> int:
    _callbacks[channel] = callback
    return c.call(name, c.pointer(channel), _CALL_BACK)


def _send(name: str, channel: int, handles: Sequence[int], user_data: Any, is_last: bool) -> int:
    ticket = next(_tickets)
    if channel in _callbacks:
        _waiting[ticket] = _callbacks[channel], user_data
    status = c.call(name, *map(c.pointer, (channel, *handles, ticket)))
    if status != 0 or is_last:
        _waiting.pop(ticket, None)
    return status


def vdec_set_channel_desc_callback(channel: int, callback: FrameCallback) -> int:
    return _set_callback("aclvdecSetChannelDescCallback", channel, callback)


def venc_set_channel_desc_callback(channel: int, callback: FrameCallback) -> int:
    return _set_callback("aclvencSetChannelDescCallback", channel, callback)


def vdec_destroy_channel_desc(channel: int) -> int:
    _callbacks.pop(channel, None)
    return c.call("aclvdecDestroyChannelDesc", c.pointer(channel))


def venc_destroy_channel_desc(channel: int) -> int:
    _callbacks.pop(channel, None)
    return c.call("aclvencDestroyChannelDesc", c.pointer(channel))


def vdec_send_frame(channel: int, input: int, output: int, config: int, user_data: Any) -> int:
    is_last = bool(dvpp_get_stream_desc_eos(input))
    return _send("aclvdecSendFrame", channel, (input, output, config), user_data, is_last)


def vdec_send_skipped_frame(channel: int, input: int, config: int, user_data: Any) -> int:
    is_last = bool(dvpp_get_stream_desc_eos(input))
    return _send("aclvdecSendSkippedFrame", channel, (input, config), user_data, is_last)


def venc_send_frame(channel: int, input: int, reserve: int, config: int, user_data: Any) -> int:
    is_last = bool(venc_get_frame_config_eos(config))
    return _send("aclvencSendFrame", channel, (input, reserve, config), user_data, is_last)


def __getattr__(name: str) -> NoReturn:
    raise c.lacking(__name__, name)
