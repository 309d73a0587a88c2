from pathlib import Path

from tests.client_environment import ClientEnvironment

EXAMPLE = Path(__file__).parents[2] / "examples" / "triton_softmax.py"


def test_a_kernel_runs_on_npu_tensors_through_the_interpreter(tmp_path):
    result = ClientEnvironment("triton").run("python", EXAMPLE, cwd=tmp_path, TRITON_INTERPRET=1)
    assert "agrees with torch.softmax: True" in result.stdout
