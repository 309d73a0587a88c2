"""Stands where the toolkit has its TBE kernel compiler, which Uncanny lacks.

MindSpore logs errors unless it can read this version, yet it imports its own TBE kernels if the
import succeeds in _quant_ops. So each import is judged anew. The build fills in the version.
"""

import contextlib
import sys
import types

# This is the one module of ours that MindSpore imports, however it found the toolkit.
with contextlib.suppress(ImportError):
    import uncanny.mindspore_help

    uncanny.mindspore_help.install()

_asker = sys.modules.get("mindspore.ops.operations._quant_ops")
if _asker is not None and not hasattr(_asker, "__all__"):
    raise ImportError("Uncanny has no TBE kernel compiler")


def __getattr__(name: str) -> types.SimpleNamespace:
    if name != "version":
        raise AttributeError(f"Uncanny has no TBE kernel compiler, and so no te.{name}")
    sys.modules.pop(__name__, None)
    return types.SimpleNamespace(version="@CANN_VERSION@")
