"""vLLM and vllm-ascend, unmodified, in their own environment."""

import json
import re
from pathlib import Path

import pytest

from tests.client_environment import ClientEnvironment
from tests.models.agreement import from_hub
from uncanny.client_messages import fallbacks, findings

VLLM = ClientEnvironment("vllm")
ROOT = Path(__file__).parents[2]
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The tests share Triton's cache, which takes a minute to fill."""
    folder = tmp_path_factory.mktemp("vllm")
    caches = ("TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "VLLM_CACHE_ROOT", "VLLM_CONFIG_ROOT")
    shared = {name: folder / name for name in caches} | {"VLLM_DISABLE_COMPILE_CACHE": 1}
    shared["PYTHONPATH"] = f"{ROOT}:{VLLM.variables()['PYTHONPATH']}"

    def run(*words, **settings):
        return VLLM.run("python", "-m", *words, cwd=folder, **shared | settings)

    return run


def result_of(ended):
    return json.loads(ended.stdout.rsplit("result: ", 1)[1].splitlines()[0])


def generate(run, words, program="generate", **settings):
    settings = {"VLLM_ENABLE_V1_MULTIPROCESSING": 0, "HF_HUB_OFFLINE": 1} | settings
    ended = run(f"tests.vllm_client.{program}", *words.split(), **settings)
    result = result_of(ended)
    # These are in units of log-probability. A wrong attention is behind by more than 1.
    furthest, typical = (0.3, 0.08) if "--w8a8" in words else (0.15, 0.03)
    # A near tie in a router sends a token to another expert, and changes it altogether.
    excused = 2 if "moe" in words or "deepseek" in words else 0
    assert result["tokens"] == 48
    assert result["furthest_behind"][excused] < furthest
    assert result["median_error"] < typical
    assert fallbacks(ended.stderr) == []
    # vLLM's warm-up frees its tokens while they are downloaded, and never reads them.
    races = re.findall(r"check: two streams race\n.*copy to host", ended.stderr)
    assert len(findings(ended.stderr)) == len(races)
    return result


def test_a_captured_model_gives_transformers_tokens(run):
    libraries = " ".join(generate(run, "qwen3 --graph")["libraries"])
    assert "vllm_ascend_C" in libraries
    assert "_cann_ops_custom" not in libraries


slow = pytest.mark.slow(together="vllm")


@slow
def test_the_extensions_operators(run):
    options = ["-q", "--noconftest", "-p", "no:cacheprovider"]
    assert (
        " passed" in run("pytest", *options, Path(__file__).with_name("extension_cases.py")).stdout
    )


@slow
@pytest.mark.parametrize(
    "words", ["qwen3_moe --graph", "deepseek_v3 --graph --w8a8", "mistral --graph"]
)
def test_other_models(run, words):
    generate(run, words)


@slow
def test_two_cards_under_the_checker(run):
    generate(run, "deepseek_v3 --cards 2 --expert-parallel", UNCANNY_DEVICES=2, UNCANNY_CHECK=1)


@slow
def test_a_310p(run):
    generate(run, "qwen3 --graph --dtype float16", UNCANNY_SOC="310P3")


@slow
def test_a_950(run):
    generate(run, "qwen3 --graph", UNCANNY_SOC="Ascend950PR_9599")


@slow
def test_new_weights_come_from_another_process(run):
    apart = {"VLLM_ENABLE_V1_MULTIPROCESSING": 1, "VLLM_ALLOW_INSECURE_SERIALIZATION": 1}
    generate(run, "", "new_weights", **apart)


@slow
def test_a_server_streams_to_several_clients(run):
    result = result_of(from_hub(lambda _: run("tests.vllm_client.serve"), SMOLLM))
    assert "Paris" in result["answer"]
    assert result["tokens"] == 64 * 16
    assert result["furthest_behind"][0] < 0.5
    assert result["same"] > 0.95 * result["tokens"]
    assert set(result["statuses"]) == {400}
    assert result["cache_hits"] > 0
    assert result["resident_gib"] < 8
