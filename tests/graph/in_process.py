"""atc without a process of its own, for tests that convert thousands of models."""

import contextlib
import ctypes
import os
import tempfile

from uncanny.tree import Tree

_CORE = Tree.find().load_core()


def onnx_operators():
    """The types that each operator may become."""
    _CORE.uncanny_list_onnx_operators.restype = ctypes.c_char_p
    types = {}
    for line in _CORE.uncanny_list_onnx_operators().decode().splitlines():
        name, type_name = line.split()
        types.setdefault(name, []).append(type_name)
    return types


@contextlib.contextmanager
def rules_only_warn():
    """As UNCANNY_RULES=warn, which the library reads only once."""
    warn = 1
    before = _CORE.uncanny_set_rules(warn)
    try:
        yield
    finally:
        _CORE.uncanny_set_rules(before)


def atc(*flags):
    """The exit status, and what it printed."""
    words = [b"atc", b"--framework=5", b"--soc_version=Ascend910B4", *map(os.fsencode, flags)]
    terminal = os.dup(1)
    with tempfile.TemporaryFile() as output:
        os.dup2(output.fileno(), 1)
        try:
            status = _CORE.uncanny_atc(len(words), (ctypes.c_char_p * len(words))(*words))
        finally:
            os.dup2(terminal, 1)
            os.close(terminal)
        output.seek(0)
        return status, output.read().decode(errors="replace")
