"""examples/media, with a pretrained ResNet-18, under the checker."""

import sys

import pytest

from tests.graph.in_process import atc
from tests.install.test_c_programs import STRICT, TREE
from tests.models.agreement import ROOT, from_hub
from tests.runtime.programs import run

from . import dvpp

EXAMPLES = ROOT / "examples" / "media"
CAT, ESPRESSO = "Class 285", "Class 967"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    import timm
    import torch

    folder = tmp_path_factory.mktemp("media")
    model = from_hub(
        lambda name: timm.create_model(f"hf-hub:{name}", pretrained=True), "timm/resnet18.a1_in1k"
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        torch.onnx.export(model.eval(), torch.zeros(1, 3, 224, 224), "model.onnx", dynamo=False)
        status, said = atc(
            "--model=model.onnx", "--output=model", f"--insert_op_conf={EXAMPLES}/aipp.cfg"
        )
    assert status == 0, said
    dvpp.photo(451, 300).save(folder / "cat.jpg", quality=95)
    frames = [dvpp.nv12(dvpp.photo(450, 300, name)) for name in ("chelsea.png", "coffee.png")]
    (folder / "clip.h264").write_bytes(b"".join(dvpp.encode_video(frames * 2, max_bit_rate=20000)))
    libraries = [f"-L{TREE.root}/lib64", "-lacl_dvpp", "-lascendcl", "-pthread"]
    run(["g++", EXAMPLES / "classify.cpp", *STRICT, *libraries, "-o", folder / "classify"])
    return folder


@pytest.mark.parametrize("language", ["C++", "Python"])
@pytest.mark.parametrize(
    ("file", "classes"), [("cat.jpg", [CAT]), ("clip.h264", [CAT, ESPRESSO] * 2)]
)
def test_it_finds_the_right_classes(folder, language, file, classes):
    program = (
        [folder / "classify"] if language == "C++" else [sys.executable, EXAMPLES / "classify.py"]
    )
    result = run([*program, folder / "model.om", folder / file], UNCANNY_CHECK=1)
    assert (result.stdout.splitlines(), result.stderr) == (classes, "")
