"""Bad files, flags and buffers get a clear error, and harm nothing."""

import os
import random
import resource
from pathlib import Path

import in_process
import numpy as np
import onnx
import pytest
import xxhash
from onnx_models import FP32, convert, normal, refusal, run, save, save_network

import acl
from uncanny.errors import UncannyError
from uncanny.offline import Model

SIGNATURE = "g (float[2] x) => (float[2] y)"
AIPP = b"aipp_op { aipp_mode: static input_format: RGB888_U8 crop: true src_image_size_w: 12 }"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{ a = Add(x, y)  y = Relu(a) }", ["E13005", "cycle"]),
        ("{ y = Add(x, nothing) }", ['"nothing" is used but never defined']),
        ("{ y = Expand(x, huge) }", ["at most 1 TiB"]),
        ("{ y = MatMul(x, x)  y = Relu(x) }", ["defined twice"]),
        ("{ y = Transpose<perm = [0, 1]>(x) }", ["E10042", '"Transpose_0"']),
        (
            '{ y = local.f(x) } <domain: "local", opset_import: ["" : 17]>'
            "f (a) => (b) { b = local.f(a) }",
            ["nest at most 32 deep"],
        ),
    ],
)
def test_bad_graphs(text, words):
    save(f"{SIGNATURE} {text}", huge=np.array([2**30, 2**30, 2]))
    said = refusal()
    assert all(word in said for word in words), said


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("--framework=3", "TensorFlow) is not supported"),
        ("--singleop=op.json", "--singleop and --model cannot both be given"),
        ("--no_such_flag=1", "--no_such_flag"),
        ("--soc_version=Ascend1", "--soc_version"),
        ("--model=missing.onnx", "E13001"),
        ("--input_shape=x:1,3,8,8;z:1", "E10016"),
        ("--input_shape=x:1,3,8,eight", '"eight"'),
        ("--input_shape=x:1,3,2000000000,2000000000", "at most 1 TiB"),
        ("--dynamic_dims=1;2", "needs a -1"),
        ("--precision_mode=fp8", "force_fp16"),
        ("--insert_op_conf=dynamic.cfg", "max_src_image_size must be"),
        ("--insert_op_conf=misspelt.cfg", '"corp" is not a setting'),
    ],
)
def test_bad_flags(flag, words):
    save_network()
    Path("dynamic.cfg").write_bytes(AIPP.replace(b"static", b"dynamic"))
    Path("misspelt.cfg").write_bytes(AIPP.replace(b"src_image_size_w", b"corp"))
    assert words in refusal(flag)


def model_with_data_at(location):
    model = save(f"{SIGNATURE} {{ y = Add(x, w) }}", w=normal(2))
    weights = model.graph.initializer[0]
    weights.ClearField("raw_data")
    weights.data_location = onnx.TensorProto.EXTERNAL
    weights.external_data.add(key="location", value=location)
    return model.SerializeToString()


@pytest.mark.parametrize("location", ["../outside", "link", "ABSOLUTE"])
def test_external_data_stays_in_the_folder(location):
    outside = Path("outside").resolve()
    outside.write_bytes(bytes(8))
    Path("inner").mkdir()
    Path("inner/link").symlink_to(outside)
    model = model_with_data_at(location.replace("ABSOLUTE", str(outside)))
    Path("inner/model.onnx").write_bytes(model)
    assert "within the model's folder" in refusal("--model=inner/model.onnx")


def cache_model(location, blob, folder="snapshots/main"):
    """Lays out links as Hugging Face's cache does. Returns the flag that names the model."""
    files = {"model.onnx": ("blobs/a1", model_with_data_at(location))}
    files["model.onnx_data"] = blob, np.float32([10, 20]).tobytes()
    Path(folder).mkdir(parents=True)
    for name, (target, contents) in files.items():
        Path(target).parent.mkdir(parents=True, exist_ok=True)
        Path(target).write_bytes(contents)
        Path(folder, name).symlink_to(os.path.relpath(target, folder))
    return f"--model={folder}/model.onnx"


@pytest.mark.parametrize("folder", ["snapshots/main", "snapshots/main/onnx"])
def test_external_data_in_hugging_face_s_cache(folder):
    convert(cache_model("model.onnx_data", "blobs/b2", folder))
    assert run(np.float32([1, 2]))[0].tolist() == [11, 22]


@pytest.mark.parametrize(
    ("location", "blob"),
    [
        ("model.onnx_data", "private/b2"),
        ("model.onnx_data", "blobs/deeper/b2"),
        ("../../blobs/b2", "blobs/b2"),
    ],
)
def test_a_linked_model_opens_no_other_way_out(location, blob):
    assert "within the model's folder" in refusal(cache_model(location, blob))


def test_a_write_that_fails_leaves_the_old_model():
    save_network()
    said = refusal(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert "E13004" in said


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda data: data[:-1], "truncated"),
        (lambda data: data[:-1] + b"\1", "checksum"),
        (lambda data: data[:120] + bytes(32) + data[152:], "Huawei's atc.*convert the ONNX file"),
        (lambda data: data[:128] + b"\3" + data[129:], "format version 3"),
        (lambda data: b"", "not an .om file"),
    ],
)
def test_bad_om_files(damage, words):
    save_network()
    convert()
    Path("model.om").write_bytes(damage(Path("model.om").read_bytes()))
    with pytest.raises(UncannyError, match=words):
        run()


def test_a_model_for_another_chip(monkeypatch):
    save_network()
    convert("--soc_version=Ascend310P3")
    assert run(normal(1, 3, 8, 8))[0].shape == (1, 5)
    monkeypatch.setenv("UNCANNY_SOC", acl.get_soc_name())
    with pytest.raises(UncannyError, match='built for "Ascend310P3"'):
        run()


@pytest.mark.parametrize(
    ("body", "flags", "culprit"),
    [
        ("half = Cast<to = 16>(x)  y = Cast<to = 1>(half)", [], 'the node "Cast_0"'),
        ("y = Relu(x)", ["--output_type=BF16"], "Relu_0:0:y"),
        ("y = Relu(x)", ["--precision_mode_v2=mixed_bfloat16"], "the precision mode"),
    ],
)
@pytest.mark.parametrize("chip", ["Ascend310P3", "Ascend910A"])
def test_bfloat16_needs_a_chip_that_has_it(chip, body, flags, culprit):
    save(f"{SIGNATURE} {{ {body} }}")
    said = refusal(f"--soc_version={chip}", *flags)
    assert culprit in said and f"an {chip}" in said and "bfloat16" in said.lower()
    convert(*flags)


def test_bfloat16_is_only_warned_of_if_the_rules_say_so(monkeypatch):
    save(f"{SIGNATURE} {{ half = Cast<to = 16>(x)  y = Cast<to = 1>(half) }}")
    monkeypatch.setenv("UNCANNY_RULES", "warn")
    assert "not implemented for DT_BFLOAT16" in convert(FP32, "--soc_version=Ascend310P3")
    assert run(np.float32([1, 257]))[0].tolist() == [1, 256]


@pytest.mark.parametrize(
    ("kind", "body", "words"),
    [
        ("int64", "y = MatMul(x, x)", "DT_INT64"),
        ("int64", 'y = Einsum<equation = "abij,abjk->abik">(x, x)', "DT_INT64"),
        ("double", "y = MatMul(x, x)", "DT_DOUBLE"),
        ("double", "y = Conv(x, x)", "DT_DOUBLE"),
        ("double", "y = ConvTranspose(x, x)", "DT_DOUBLE"),
        ("float", "y = MaxPool<kernel_shape = [2, 2], dilations = [2, 2]>(x)", "dilation must"),
    ],
)
def test_chip_rules_hold_when_converting_and_not_when_loading(kind, body, words, monkeypatch):
    save(f"g ({kind}[1, 1, 3, 3] x) => ({kind}[a, b, c, d] y) {{ {body} }}")
    said = refusal()
    assert "E10042" in said and words in said and "UNCANNY_RULES=warn" in said
    monkeypatch.setenv("UNCANNY_RULES", "warn")
    assert words in convert()
    assert run(np.ones((1, 1, 3, 3), {"float": "float32"}.get(kind, kind)))[0].min() >= 1


def test_bfloat16_constants_that_fold_away_suit_any_chip():
    save(
        f"{SIGNATURE} {{ a = Cast<to = 16>(w)  b = Cast<to = 1>(a)  y = Add(x, b) }}",
        w=np.float32(257),
    )
    convert(FP32, "--soc_version=Ascend310P3")
    assert run(np.float32([0, 1]))[0].tolist() == [256, 257]


def test_wrong_buffers():
    save_network()
    convert()
    x = normal(1, 3, 8, 8)
    with Model("model.om") as model, model.prepared([x]) as (inputs, outputs):
        assert acl.mdl.execute(model.id + 1, inputs, outputs) == 100011
        buffer = acl.mdl.get_dataset_buffer(inputs, 0)
        address = acl.get_data_buffer_addr(buffer)
        for wrong in (address, 100), (address + 4, x.nbytes), (x.ctypes.data, x.nbytes):
            acl.update_data_buffer(buffer, *wrong)
            assert acl.mdl.execute(model.id, inputs, outputs) == 100017
        acl.update_data_buffer(buffer, address, x.nbytes)
        acl.update_data_buffer(acl.mdl.get_dataset_buffer(outputs, 0), acl.rt.malloc(8, 0)[0], 8)
        assert acl.mdl.execute(model.id, inputs, outputs) == 100018
        assert "takes 20 bytes, but its buffer has 8" in acl.get_recent_err_msg()


def mutations(data, count, start=0, end=None):
    generator = random.Random(0)
    for _ in range(count):
        changed = bytearray(data)
        for _ in range(generator.randint(1, 3)):
            place = generator.randrange(start, end or len(data))
            changed[place] = generator.choice([0, 1, 2, 3, 127, 255, generator.randrange(256)])
        yield bytes(changed)


@pytest.mark.parametrize("name", ["model.onnx", "aipp.cfg"])
def test_fuzzed_sources(name):
    graph_bytes = sum(node.ByteSize() + 2 for node in save_network().graph.node)
    Path("aipp.cfg").write_bytes(AIPP)
    statuses = set()
    for data in mutations(Path(name).read_bytes(), 200, end=None if "cfg" in name else graph_bytes):
        Path(name).write_bytes(data)
        status, said = in_process.atc("--model=model.onnx", "--insert_op_conf=aipp.cfg", "--mode=3")
        assert "E19999" not in said
        statuses.add(status)
    assert 255 in statuses and statuses <= {0, 255}


def test_fuzzed_om_files_with_right_checksums():
    save_network()
    convert()
    original = Path("model.om").read_bytes()
    definition_end = 312 + int.from_bytes(original[280:288], "little")
    ran = 0
    for data in mutations(original, 600, 256, definition_end):
        checksum = xxhash.xxh64_intdigest(data[20:]).to_bytes(8, "little")
        Path("model.om").write_bytes(data[:12] + checksum + data[20:])
        try:
            run(normal(1, 3, 8, 8))
            ran += 1
        except UncannyError as error:
            assert "bug in Uncanny" not in str(error) and "checksum" not in str(error)
    assert 0 < ran < 600
