"""Triton-Ascend, unmodified, in its own environment. The checks are in kernel_cases.py."""

from pathlib import Path

import pytest

from tests.client_environment import ClientEnvironment

TRITON = ClientEnvironment("triton")
EXAMPLES = Path(__file__).parents[2] / "examples"
KERNELS = Path(__file__).with_name("kernel_cases.py")
SYSTEM_COMPILER = Path("/usr/bin/g++")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The client takes half a minute to build its launcher's header, so the tests share a cache."""
    folder = tmp_path_factory.mktemp("triton")
    caches = {"TRITON_CACHE_DIR": folder / "triton", "TORCHINDUCTOR_CACHE_DIR": folder / "inductor"}

    def run(*arguments, **settings):
        settings |= caches | {"XDG_CACHE_HOME": folder}
        return TRITON.run("python", *arguments, cwd=folder, **settings)

    run.folder = folder
    return run


def check(run, names, **settings):
    options = ["-q", "--noconftest", "-p", "no:cacheprovider", "-k", names]
    return run("-m", "pytest", *options, KERNELS, **settings).stdout


def test_kernels_agree_with_pytorch_and_fail_as_on_a_card(run):
    assert " passed" in check(run, "not checker and not inductor and not 950", UNCANNY_DEVICES=2)


def test_a_950(run):
    assert "1 passed" in check(run, "950", UNCANNY_SOC="950PR")


def test_the_checker(run):
    growing = {"PYTORCH_NPU_ALLOC_CONF": "expandable_segments:True"}
    assert "2 passed" in check(run, "checker", UNCANNY_CHECK=1, **growing)


def test_plain_torch_compile(run):
    assert "2 passed" in check(run, "inductor")


def test_a_310p_is_refused(run):
    ended = run(EXAMPLES / "triton_softmax.py", UNCANNY_SOC="310P", status=1)
    assert "made for the 910B and later" in ended.stderr


def test_the_example_survives_a_damaged_cache(run):
    example = EXAMPLES / "triton_gated_layer_norm.py"
    assert "agrees with PyTorch: True" in run(example).stdout
    for library in run.folder.glob("uncanny/kernels/triton-*.so"):
        library.write_bytes(library.read_bytes()[:5000])
    assert "agrees with PyTorch: True" in run(example).stdout


@pytest.mark.skipif(not SYSTEM_COMPILER.exists(), reason="needs a g++ that is not conda's")
def test_the_systems_compiler_finds_the_headers_of_condas_pytorch(run):
    compiler = [str(SYSTEM_COMPILER), "-std=c++17", "-xc++", "-E", "-"]
    preprocess = f"subprocess.run({compiler}, input=b'#include <ATen/Config.h>', check=True)"
    assert "ATen/Config.h" in run("-c", f"import subprocess, triton, torch; {preprocess}").stdout


@pytest.mark.slow
@pytest.mark.parametrize("interprets", [0, 1])
def test_the_softmax_example(run, interprets):
    said = run(EXAMPLES / "triton_softmax.py", TRITON_INTERPRET=interprets).stdout
    assert "agrees with torch.softmax: True" in said


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "dtype"), [("resnet18", "float32"), ("bert", "bfloat16"), ("llama", "bfloat16")]
)
def test_a_compiled_model_trains_as_on_the_cpu(run, model, dtype):
    program = KERNELS.with_name("compiled_models.py")
    said = run(
        program, model, dtype, "training", FAST_RUN_WITH_MAX_TILING_NUM=1, HF_HUB_OFFLINE=1
    ).stdout
    assert said.count("on the cpu") == 2
