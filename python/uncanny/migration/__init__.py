"""ms-migration: rewrites programs from CUDA to torch_npu. See docs/reference/migration.md."""
