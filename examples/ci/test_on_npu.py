"""A library's test that compares npu with cpu. Run it with pytest --npu."""

import pytest
import torch


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_a_layer_agrees_with_the_cpu(dtype):
    torch.manual_seed(0)
    layer, x = torch.nn.Linear(64, 8), torch.randn(4, 64)
    expected = layer(x).relu()
    found = layer.to("npu", dtype)(x.to("npu", dtype)).relu()
    torch.testing.assert_close(found.cpu().float(), expected, rtol=1e-2, atol=1e-2)
