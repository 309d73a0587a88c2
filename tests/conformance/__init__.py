"""Compares npu with cpu over PyTorch's OpInfo database. See docs/internals/conformance.md."""
