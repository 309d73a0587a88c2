from pathlib import Path

import numpy as np
import onnx.parser
import pytest

import acl
from acl import mdl
from tests.graph.conftest import own_folder as own_folder
from tests.graph.in_process import atc

from .dvpp import RefusedError, check, download, upload

MODEL = """<ir_version: 8, opset_import: ["": 17]>
g (float[2, 3, 4, 6] x) => (float[2, 3, 4, 6] y) { y = Neg(x) }"""
MATRIX = np.array([[256, 0, 359], [256, -88, -183], [256, 454, 0]])


def dataset_of(*contents):
    dataset, places = mdl.create_dataset(), list(map(upload, contents))
    for place, data in zip(places, contents):
        check(mdl.add_dataset_buffer(dataset, acl.create_data_buffer(place, len(data))))
    return dataset, places[0]


def test_settings_change_between_runs_and_between_pictures():
    onnx.save(onnx.parser.parse_model(MODEL), "model.onnx")
    Path("aipp.cfg").write_text("aipp_op { aipp_mode: dynamic max_src_image_size: 1000 }")
    status, said = atc("--model=model.onnx", "--output=model", "--insert_op_conf=aipp.cfg")
    assert status == 0, said
    model, desc = check(mdl.load_from_file("model.om")), mdl.create_desc()
    check(mdl.get_desc(desc, model))
    index = check(mdl.get_input_index_by_name(desc, "ascend_dynamic_aipp_data"))
    assert (mdl.get_input_size_by_index(desc, 0), mdl.get_output_size_by_index(desc, 0)) == (
        1000,
        576,
    )
    raw = np.random.default_rng(0).integers(256, size=(2, 12, 10), dtype="uint8")
    inputs, _ = dataset_of(raw.tobytes(), bytes(mdl.get_input_size_by_index(desc, index)))
    outputs, place = dataset_of(bytes(576))
    with pytest.raises(RefusedError, match="aclmdlSetInputAIPP was not called"):
        check(mdl.execute(model, inputs, outputs))

    def pictures_after(aipp):
        check(mdl.set_input_aipp(model, inputs, index, aipp))
        check(mdl.execute(model, inputs, outputs))
        return -download(place, 576).view("float32").reshape(2, 3, 4, 6).transpose(0, 2, 3, 1)

    aipp = mdl.create_aipp(2)
    mdl.set_aipp_input_format(aipp, 1)
    mdl.set_aipp_src_image_size(aipp, 10, 8)
    with pytest.raises(RefusedError, match=r"the model takes \[4, 6\]"):
        pictures_after(aipp)
    mdl.set_aipp_csc_params(aipp, 1, *MATRIX.ravel().tolist(), 0, 0, 0, 0, 128, 128)
    mdl.set_aipp_crop_params(aipp, 1, 4, 2, 6, 4, 0)
    mdl.set_aipp_crop_params(aipp, 1, 0, 0, 4, 3, 1)
    mdl.set_aipp_padding_params(aipp, 1, 1, 0, 0, 2, 1)
    mdl.set_aipp_dtc_pixel_mean(aipp, 100, 0, 0, 0, 0)
    mdl.set_aipp_dtc_pixel_min(aipp, 0, 3.5, 0, 0, 0)
    mdl.set_aipp_pixel_var_reci(aipp, 1, 1, 0.25, 1, 0)
    chroma = raw[:, 8:].reshape(2, 4, 5, 2).repeat(2, 1).repeat(2, 2).astype(int) - 128
    rgb = (np.concatenate([raw[:, :8, :, None], chroma], 3) @ MATRIX.T >> 8).clip(0, 255)
    first, second = pictures_after(aipp)
    assert (first == (rgb[0, 2:6, 4:] - [100, 3.5, 0]) * [1, 1, 0.25]).all()
    assert (second == np.pad(rgb[1, :3, :4], [(1, 0), (0, 2), (0, 0)])).all()

    aipp = mdl.create_aipp(2)
    mdl.set_aipp_input_format(aipp, 3)
    mdl.set_aipp_src_image_size(aipp, 6, 4)
    mdl.set_aipp_rbuv_swap_switch(aipp, 1)
    assert (pictures_after(aipp) == raw.ravel()[:144].reshape(2, 4, 6, 3)[..., ::-1]).all()
