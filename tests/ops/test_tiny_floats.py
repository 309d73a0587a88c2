"""The floating types of 8 and 4 bits, which only a 950 has."""

import sys
from pathlib import Path

from tests.runtime.programs import run, run_torch


def test_a_950_computes_them():
    cases = sorted(map(str, Path(__file__).parent.glob("tiny_float*_on_a_950.py")))
    assert cases
    run([sys.executable, "-m", "pytest", "-q", *cases], UNCANNY_SOC="Ascend950PR_9599")


def test_the_checker_takes_only_what_is_not_finite_for_an_overflow():
    body = """
    x = torch.full((2, 64), 1e5).npu()
    torch_npu.npu_dynamic_quant(x.bfloat16(), dst_type=torch.float8_e4m3fn)[0].cpu()
    torch_npu.npu_dynamic_mx_quant(x.bfloat16())[0].cpu()
    x.to(torch.float8_e5m2).cpu()
    """
    warnings = run_torch(body, UNCANNY_SOC="950", UNCANNY_CHECK=1).stderr
    assert warnings.count("[uncanny] overflow") == 1
    assert "a result in DT_FLOAT8_E5M2" in warnings


def test_an_older_chip_refuses_them():
    body = """
    import pytest
    x = torch.ones(2, 64).half().npu()
    for call, name in [
        (lambda: x.to(torch.float8_e5m2), "DT_FLOAT8_E5M2"),
        (lambda: torch_npu.npu_dynamic_quant(x, dst_type=torch_npu.hifloat8), "DT_HIFLOAT8"),
        (lambda: torch_npu.npu_dynamic_mx_quant(x), "DT_FLOAT4_E2M1"),
    ]:
        with pytest.raises(RuntimeError, match=f"not implemented for {name}.*lacks the type"):
            call()
            torch.npu.synchronize()
    """
    run_torch(body, UNCANNY_SOC="910B")
