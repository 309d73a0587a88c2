"""Runs on the CPU, but has two faults on a card. `uncanny report` finds both."""

import torch

scores = torch.full((1024, 1024), 12.0, device="npu")
weights = scores.half().exp()
growth = torch.ones(8, dtype=torch.float64).npu().expm1()
print(weights.max().item(), growth.sum().item())
