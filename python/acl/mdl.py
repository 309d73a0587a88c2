"""Offline models. include/acl/acl_mdl.h documents the calls."""

import ctypes
import os
from typing import Any, NoReturn

from acl import _library as c
from uncanny.mistakes import EMPTY_OUTPUTS, HOST_POINTER

# A C structure, by the names of its members.
Fields = dict[str, Any]

_MOST = 128


class _Dims(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char * _MOST),
        ("count", ctypes.c_size_t),
        ("dims", ctypes.c_int64 * _MOST),
    )

    def fields(self) -> Fields:
        name = os.fsdecode(self.name)
        return {"name": name, "dimCount": self.count, "dims": self.dims[: self.count]}


class _Batches(ctypes.Structure):
    _fields_ = (("count", ctypes.c_size_t), ("values", ctypes.c_uint64 * _MOST))


class _Pairs(ctypes.Structure):
    _fields_ = (("count", ctypes.c_size_t), ("values", ctypes.c_int64 * 2 * _MOST))

    def pairs(self) -> list[list[int]]:
        return [list(pair) for pair in self.values[: self.count]]


def load_from_file(model_path: c.Path) -> tuple[int, int]:
    return c.fetch("aclmdlLoadFromFile", c.text(model_path), ctypes.c_uint32)


def load_from_mem(model: int, model_size: int) -> tuple[int, int]:
    return c.fetch("aclmdlLoadFromMem", c.pointer(model), c.size(model_size), ctypes.c_uint32)


def load_from_file_with_mem(
    model_path: c.Path, work_ptr: int, work_size: int, weight_ptr: int, weight_size: int
) -> tuple[int, int]:
    return c.fetch(
        "aclmdlLoadFromFileWithMem",
        c.text(model_path),
        ctypes.c_uint32,
        c.pointer(work_ptr),
        c.size(work_size),
        c.pointer(weight_ptr),
        c.size(weight_size),
    )


def load_from_mem_with_mem(
    model: int, model_size: int, work_ptr: int, work_size: int, weight_ptr: int, weight_size: int
) -> tuple[int, int]:
    return c.fetch(
        "aclmdlLoadFromMemWithMem",
        c.pointer(model),
        c.size(model_size),
        ctypes.c_uint32,
        c.pointer(work_ptr),
        c.size(work_size),
        c.pointer(weight_ptr),
        c.size(weight_size),
    )


def unload(model_id: int) -> int:
    return c.call("aclmdlUnload", model_id)


def execute(model_id: int, input: int, output: int) -> int:
    status = c.call("aclmdlExecute", model_id, c.pointer(input), c.pointer(output))
    return c.advise(status, {"has 0 buffers": EMPTY_OUTPUTS, "device memory": HOST_POINTER})


def execute_async(model_id: int, input: int, output: int, stream: int) -> int:
    return c.call(
        "aclmdlExecuteAsync", model_id, c.pointer(input), c.pointer(output), c.pointer(stream)
    )


def create_desc() -> int:
    return c.call_for_pointer("aclmdlCreateDesc")


def destroy_desc(model_desc: int) -> int:
    return c.call("aclmdlDestroyDesc", c.pointer(model_desc))


def get_desc(model_desc: int, model_id: int) -> int:
    return c.call("aclmdlGetDesc", c.pointer(model_desc), model_id)


def get_desc_from_file(model_desc: int, model_path: c.Path) -> int:
    return c.call("aclmdlGetDescFromFile", c.pointer(model_desc), c.text(model_path))


def get_num_inputs(model_desc: int) -> int:
    return c.call_for_size("aclmdlGetNumInputs", c.pointer(model_desc))


def get_input_size_by_index(model_desc: int, index: int) -> int:
    return c.call_for_size("aclmdlGetInputSizeByIndex", c.pointer(model_desc), c.size(index))


def get_input_name_by_index(model_desc: int, index: int) -> str:
    return c.call_for_text("aclmdlGetInputNameByIndex", c.pointer(model_desc), c.size(index))


def get_input_index_by_name(model_desc: int, name: str) -> tuple[int, int]:
    return c.fetch(
        "aclmdlGetInputIndexByName", c.pointer(model_desc), c.text(name), ctypes.c_size_t
    )


def get_input_data_type(model_desc: int, index: int) -> int:
    return c.call("aclmdlGetInputDataType", c.pointer(model_desc), c.size(index))


def get_input_format(model_desc: int, index: int) -> int:
    return c.call("aclmdlGetInputFormat", c.pointer(model_desc), c.size(index))


def get_num_outputs(model_desc: int) -> int:
    return c.call_for_size("aclmdlGetNumOutputs", c.pointer(model_desc))


def get_output_size_by_index(model_desc: int, index: int) -> int:
    return c.call_for_size("aclmdlGetOutputSizeByIndex", c.pointer(model_desc), c.size(index))


def get_output_name_by_index(model_desc: int, index: int) -> str:
    return c.call_for_text("aclmdlGetOutputNameByIndex", c.pointer(model_desc), c.size(index))


def get_output_index_by_name(model_desc: int, name: str) -> tuple[int, int]:
    return c.fetch(
        "aclmdlGetOutputIndexByName", c.pointer(model_desc), c.text(name), ctypes.c_size_t
    )


def get_output_data_type(model_desc: int, index: int) -> int:
    return c.call("aclmdlGetOutputDataType", c.pointer(model_desc), c.size(index))


def get_output_format(model_desc: int, index: int) -> int:
    return c.call("aclmdlGetOutputFormat", c.pointer(model_desc), c.size(index))


def get_input_dynamic_gear_count(model_desc: int, index: int) -> tuple[int, int]:
    return c.fetch(
        "aclmdlGetInputDynamicGearCount", c.pointer(model_desc), c.size(index), ctypes.c_size_t
    )


def create_dataset() -> int:
    return c.call_for_pointer("aclmdlCreateDataset")


def destroy_dataset(dataset: int) -> int:
    return c.call("aclmdlDestroyDataset", c.pointer(dataset))


def get_dataset_num_buffers(dataset: int) -> int:
    return c.call_for_size("aclmdlGetDatasetNumBuffers", c.pointer(dataset))


def get_dataset_buffer(dataset: int, index: int) -> int:
    return c.call_for_pointer("aclmdlGetDatasetBuffer", c.pointer(dataset), c.size(index))


def get_dataset_tensor_desc(dataset: int, index: int) -> int:
    return c.call_for_pointer("aclmdlGetDatasetTensorDesc", c.pointer(dataset), c.size(index))


def set_dynamic_batch_size(model_id: int, dataset: int, index: int, batch_size: int) -> int:
    return c.call(
        "aclmdlSetDynamicBatchSize", model_id, c.pointer(dataset), c.size(index), c.size(batch_size)
    )


def set_dynamic_hw_size(model_id: int, dataset: int, index: int, height: int, width: int) -> int:
    return c.call(
        "aclmdlSetDynamicHWSize",
        model_id,
        c.pointer(dataset),
        c.size(index),
        c.size(height),
        c.size(width),
    )


def add_dataset_buffer(dataset: int, data_buffer: int) -> tuple[int, int]:
    status = c.call("aclmdlAddDatasetBuffer", c.pointer(dataset), c.pointer(data_buffer))
    return dataset, c.advise(status, {"dataBuffer must be a live handle": HOST_POINTER})


def set_dataset_tensor_desc(dataset: int, tensor_desc: int, index: int) -> tuple[int, int]:
    arguments = c.pointer(dataset), c.pointer(tensor_desc), c.size(index)
    return dataset, c.call("aclmdlSetDatasetTensorDesc", *arguments)


def _query(name: str, *model: Any) -> tuple[int, int, int]:
    work, weights = ctypes.c_size_t(), ctypes.c_size_t()
    status = c.call(name, *model, ctypes.byref(work), ctypes.byref(weights))
    return work.value, weights.value, status


def query_size(file_name: c.Path) -> tuple[int, int, int]:
    return _query("aclmdlQuerySize", c.text(file_name))


def query_size_from_mem(model: int, model_size: int) -> tuple[int, int, int]:
    return _query("aclmdlQuerySizeFromMem", c.pointer(model), c.size(model_size))


def _get_dims(name: str, model_desc: int, index: int) -> tuple[Fields, int]:
    dims = _Dims()
    status = c.call(name, c.pointer(model_desc), c.size(index), ctypes.byref(dims))
    return dims.fields(), status


def get_input_dims(model_desc: int, index: int) -> tuple[Fields, int]:
    return _get_dims("aclmdlGetInputDims", model_desc, index)


def get_input_dims_v2(model_desc: int, index: int) -> tuple[Fields, int]:
    return _get_dims("aclmdlGetInputDimsV2", model_desc, index)


def get_output_dims(model_desc: int, index: int) -> tuple[Fields, int]:
    return _get_dims("aclmdlGetOutputDims", model_desc, index)


def get_cur_output_dims(model_desc: int, index: int) -> tuple[Fields, int]:
    return _get_dims("aclmdlGetCurOutputDims", model_desc, index)


def get_input_dims_range(model_desc: int, index: int) -> tuple[Fields, int]:
    ends = _Pairs()
    arguments = c.pointer(model_desc), c.size(index), ctypes.byref(ends)
    status = c.call("aclmdlGetInputDimsRange", *arguments)
    return {"rangeCount": ends.count, "range": ends.pairs()}, status


def get_dynamic_batch(model_desc: int) -> tuple[Fields, int]:
    gears = _Batches()
    status = c.call("aclmdlGetDynamicBatch", c.pointer(model_desc), ctypes.byref(gears))
    return {"batchCount": gears.count, "batch": gears.values[: gears.count]}, status


def get_dynamic_hw(model_desc: int, index: int) -> tuple[Fields, int]:
    gears = _Pairs()
    status = c.call("aclmdlGetDynamicHW", c.pointer(model_desc), c.size(index), ctypes.byref(gears))
    return {"hwCount": gears.count, "hw": gears.pairs()}, status


def get_input_dynamic_dims(
    model_desc: int, index: int, gear_count: int
) -> tuple[list[Fields], int]:
    gears = (_Dims * gear_count)()
    arguments = c.pointer(model_desc), c.size(index), gears, c.size(gear_count)
    status = c.call("aclmdlGetInputDynamicDims", *arguments)
    return [gear.fields() for gear in gears], status


def set_input_dynamic_dims(model_id: int, dataset: int, index: int, dims: Fields) -> int:
    given = _Dims(b"", len(dims["dims"]), tuple(dims["dims"]))
    arguments = c.pointer(dataset), c.size(index), ctypes.byref(given)
    return c.call("aclmdlSetInputDynamicDims", model_id, *arguments)


def create_aipp(batch_size: int) -> int:
    return c.call_for_pointer("aclmdlCreateAIPP", c.size(batch_size))


def destroy_aipp(aipp: int) -> int:
    return c.call("aclmdlDestroyAIPP", c.pointer(aipp))


def set_aipp_input_format(aipp: int, format: int) -> int:
    return c.call("aclmdlSetAIPPInputFormat", c.pointer(aipp), format)


def set_aipp_src_image_size(aipp: int, width: int, height: int) -> int:
    return c.call("aclmdlSetAIPPSrcImageSize", c.pointer(aipp), width, height)


def set_aipp_rbuv_swap_switch(aipp: int, on: int) -> int:
    return c.call("aclmdlSetAIPPRbuvSwapSwitch", c.pointer(aipp), on)


def set_aipp_ax_swap_switch(aipp: int, on: int) -> int:
    return c.call("aclmdlSetAIPPAxSwapSwitch", c.pointer(aipp), on)


def set_aipp_csc_params(aipp: int, on: int, *numbers: int) -> int:
    """The matrix by rows, three biases of the output, and three of the input."""
    if len(numbers) != 15:
        raise TypeError(f"expected 15 numbers after the switch, but got {len(numbers)}")
    return c.call("aclmdlSetAIPPCscParams", c.pointer(aipp), on, *numbers)


def set_aipp_scf_params(
    aipp: int,
    on: int,
    input_width: int,
    input_height: int,
    output_width: int,
    output_height: int,
    batch_index: int,
) -> int:
    return c.call(
        "aclmdlSetAIPPScfParams",
        c.pointer(aipp),
        on,
        input_width,
        input_height,
        output_width,
        output_height,
        c.size(batch_index),
    )


def set_aipp_crop_params(
    aipp: int, on: int, left: int, top: int, width: int, height: int, batch_index: int
) -> int:
    return c.call(
        "aclmdlSetAIPPCropParams",
        c.pointer(aipp),
        on,
        left,
        top,
        width,
        height,
        c.size(batch_index),
    )


def set_aipp_padding_params(
    aipp: int, on: int, top: int, bottom: int, left: int, right: int, batch_index: int
) -> int:
    return c.call(
        "aclmdlSetAIPPPaddingParams",
        c.pointer(aipp),
        on,
        top,
        bottom,
        left,
        right,
        c.size(batch_index),
    )


def set_aipp_dtc_pixel_mean(
    aipp: int, channel0: int, channel1: int, channel2: int, channel3: int, batch_index: int
) -> int:
    return c.call(
        "aclmdlSetAIPPDtcPixelMean",
        c.pointer(aipp),
        channel0,
        channel1,
        channel2,
        channel3,
        c.size(batch_index),
    )


def set_aipp_dtc_pixel_min(
    aipp: int, channel0: float, channel1: float, channel2: float, channel3: float, batch_index: int
) -> int:
    values = map(ctypes.c_float, (channel0, channel1, channel2, channel3))
    return c.call("aclmdlSetAIPPDtcPixelMin", c.pointer(aipp), *values, c.size(batch_index))


def set_aipp_pixel_var_reci(
    aipp: int, channel0: float, channel1: float, channel2: float, channel3: float, batch_index: int
) -> int:
    values = map(ctypes.c_float, (channel0, channel1, channel2, channel3))
    return c.call("aclmdlSetAIPPPixelVarReci", c.pointer(aipp), *values, c.size(batch_index))


def set_input_aipp(model_id: int, dataset: int, index: int, aipp: int) -> int:
    return c.call(
        "aclmdlSetInputAIPP", model_id, c.pointer(dataset), c.size(index), c.pointer(aipp)
    )


def set_aipp_by_input_index(model_id: int, dataset: int, index: int, aipp: int) -> int:
    return c.call(
        "aclmdlSetAIPPByInputIndex", model_id, c.pointer(dataset), c.size(index), c.pointer(aipp)
    )


def __getattr__(name: str) -> NoReturn:
    raise c.lacking(__name__, name)
