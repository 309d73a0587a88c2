"""The GE type Range, whose bounds come rounded to float32."""

import pytest
import torch
from test_ge_types import execute


@pytest.mark.parametrize("bounds", [(0.5, 4, 0.7), (1, 1.3, 0.1), (4, 0.5, -0.7)])
def test_range_has_the_length_that_the_client_counted(bounds):
    expected = torch.arange(*bounds)
    inputs = [torch.tensor(float(bound)) for bound in bounds]
    torch.testing.assert_close(execute("Range", inputs, [torch.empty_like(expected)])[0], expected)
