"""The help that MindSpore gets from Python. The toolkit's `te` module installs it.

docs/internals/clients.md lists all of the help. That with scheduling is in the library, which
MindSpore loads even where it cannot import this package.
"""

import os
import sys
from pathlib import Path
from types import TracebackType

from uncanny.tree import ALLOCATOR_HOOK

# By words of MindSpore's error, what asked for it.
REQUESTS = {
    "DVM EXCEPTION": 'jit_level="O1", whose fused kernels are machine code for a card',
    "Load backend failed": 'jit_level="O2" or backend="GE"',
}


def advice_on(error: BaseException) -> str | None:
    for words, request in REQUESTS.items():
        if words in str(error):
            return f'Uncanny does not support {request}. Use jit_level="O0", the default.'
    return None


def explain_other_compilers() -> None:
    """MindSpore's errors about them name no cause."""
    earlier = sys.excepthook
    if getattr(earlier, "__module__", None) == __name__:
        return

    def advise(
        kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        earlier(kind, error, trace)
        if advice := advice_on(error):
            print(advice, file=sys.stderr)

    sys.excepthook = advise


def remove_allocator_hook() -> None:
    """MindSpore reports a free to the checker before it has submitted the work on that memory."""
    entries = os.environ.get("LD_PRELOAD", "").split(os.pathsep)
    kept = [entry for entry in entries if Path(entry).name != ALLOCATOR_HOOK]
    if kept != entries:
        os.environ["LD_PRELOAD"] = os.pathsep.join(kept)


def install() -> None:
    explain_other_compilers()
    remove_allocator_hook()
