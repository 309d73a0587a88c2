"""A process is one chip, so the 950's kernels are tested in processes of their own."""

import sys
from pathlib import Path

import pytest

from tests.runtime.programs import run
from uncanny.ascendc import driver
from uncanny.ascendc.options import parse

FOLDER = Path(__file__).parent / "ascend950"


@pytest.mark.parametrize("model", ["simt", "registers", "tiles"])
def test_kernels_without_the_checks_and_with_them(model, tmp_path):
    command = [sys.executable, "-m", "pytest", "-q", str(FOLDER / f"{model}.py")]
    for checks in 0, 1:
        result = run(command, UNCANNY_SOC="950", UNCANNY_CHECK=checks, XDG_CACHE_HOME=tmp_path)
        assert " passed" in result.stdout


@pytest.mark.parametrize(
    "code",
    ["__simt_vf__ void f() {}", "using namespace MicroAPI;", '#include "simt_api/asc_simt.h"'],
)
def test_another_chip_says_why_it_cannot_compile(code, tmp_path):
    source = tmp_path / "kernel.asc"
    source.write_text(code + "\n")
    with pytest.raises(driver.CompilationError, match="only the Ascend 950 has"):
        driver.build(parse(["--npu-arch=dav-2201", "-fsyntax-only", str(source)]))


def test_the_macros_that_clients_test(tmp_path):
    source = tmp_path / "kernel.asc"
    source.write_text(
        "static_assert(__CCE_AICORE__ == 310 && __NPU_ARCH__ == 3510 && __DAV_C310__);\n"
        "int vector_half = __DAV_VEC__ + __DAV_C310_VEC__;\n"
    )
    texts = driver.preprocess(parse(["--cce-aicore-arch=dav-c310-vec", str(source)]), source)
    assert all("310 == 310 && 3510 == 3510 && 1" in text for text in texts.values())
    assert sum("vector_half = 1 + 1" in text for text in texts.values()) == 1
