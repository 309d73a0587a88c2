"""Runs a layer of diffusers on the CPU, although torch_npu is installed."""

import diffusers.utils.import_utils
import torch
from diffusers.models.attention import FeedForward

diffusers.utils.import_utils._torch_npu_available = False

print("diffusers ran on", FeedForward(8)(torch.ones(1, 8)).device)
