"""pyACL: AscendCL from Python.

Handles and addresses are integers. A function returns its status, 0 for success, after any
results; `get_recent_err_msg` then gives the cause of a failure.
"""

import ctypes
from collections.abc import Sequence
from typing import NoReturn

from acl import _library as c
from acl import mdl as mdl
from acl import media as media
from acl import op as op
from acl import rt as rt
from acl import util as util
from uncanny.mistakes import SECOND_INIT


def init(config_path: c.Path = "") -> int:
    return c.advise(c.call("aclInit", c.text(config_path)), {"already called": SECOND_INIT})


def finalize() -> int:
    return c.call("aclFinalize")


def get_recent_err_msg() -> str | None:
    return c.take_error_message() or None


def get_soc_name() -> str:
    return c.call_for_text("aclrtGetSocName")


def get_version() -> tuple[int, int, int, int]:
    major, minor, patch = ctypes.c_int32(), ctypes.c_int32(), ctypes.c_int32()
    status = c.call("aclrtGetVersion", *map(ctypes.byref, (major, minor, patch)))
    return major.value, minor.value, patch.value, status


def app_log(log_level: int, message: str) -> None:
    c.call("aclAppLog", log_level, b"", b"", 0, b"%s", c.text(message), result=None)


def data_type_size(data_type: int) -> int:
    return c.call_for_size("aclDataTypeSize", data_type)


def create_data_buffer(data: int, size: int) -> int:
    return c.call_for_pointer("aclCreateDataBuffer", c.pointer(data), c.size(size))


def update_data_buffer(data_buffer: int, data: int, size: int) -> int:
    return c.call("aclUpdateDataBuffer", c.pointer(data_buffer), c.pointer(data), c.size(size))


def destroy_data_buffer(data_buffer: int) -> int:
    return c.call("aclDestroyDataBuffer", c.pointer(data_buffer))


def get_data_buffer_addr(data_buffer: int) -> int:
    return c.call_for_pointer("aclGetDataBufferAddr", c.pointer(data_buffer))


def get_data_buffer_size_v2(data_buffer: int) -> int:
    return c.call_for_size("aclGetDataBufferSizeV2", c.pointer(data_buffer))


get_data_buffer_size = get_data_buffer_size_v2


def create_tensor_desc(data_type: int, dims: Sequence[int], format: int) -> int:
    lengths = (ctypes.c_int64 * len(dims))(*dims)
    return c.call_for_pointer("aclCreateTensorDesc", data_type, len(dims), lengths, format)


def destroy_tensor_desc(desc: int) -> None:
    c.call("aclDestroyTensorDesc", c.pointer(desc), result=None)


def get_tensor_desc_type(desc: int) -> int:
    return c.call("aclGetTensorDescType", c.pointer(desc))


def get_tensor_desc_format(desc: int) -> int:
    return c.call("aclGetTensorDescFormat", c.pointer(desc))


def get_tensor_desc_size(desc: int) -> int:
    return c.call_for_size("aclGetTensorDescSize", c.pointer(desc))


def get_tensor_desc_element_count(desc: int) -> int:
    return c.call_for_size("aclGetTensorDescElementCount", c.pointer(desc))


def get_tensor_desc_num_dims(desc: int) -> int:
    return c.call_for_size("aclGetTensorDescNumDims", c.pointer(desc))


def get_tensor_desc_dim_v2(desc: int, index: int) -> tuple[int, int]:
    return c.fetch("aclGetTensorDescDimV2", c.pointer(desc), c.size(index), ctypes.c_int64)


def get_tensor_desc_dim(desc: int, index: int) -> int:
    return c.call("aclGetTensorDescDim", c.pointer(desc), c.size(index), result=ctypes.c_int64)


def set_tensor_desc_name(desc: int, name: str) -> None:
    c.call("aclSetTensorDescName", c.pointer(desc), c.text(name), result=None)


def get_tensor_desc_name(desc: int) -> str:
    return c.call_for_text("aclGetTensorDescName", c.pointer(desc))


def set_tensor_const(desc: int, data: int, length: int) -> int:
    return c.call("aclSetTensorConst", c.pointer(desc), c.pointer(data), c.size(length))


def __getattr__(name: str) -> NoReturn:
    if name == "himpi":
        raise AttributeError("acl.himpi is not supported: use acl.media, or hi_mpi from C")
    raise c.lacking(__name__, name)
