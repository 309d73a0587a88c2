"""Builds operator projects: msopgen, op_build and opc. See docs/reference/operator-projects.md."""
