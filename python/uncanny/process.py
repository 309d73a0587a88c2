"""Starting other programs."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import NoReturn

from uncanny.errors import UncannyError


@contextlib.contextmanager
def failures_to_start(program: str) -> Iterator[None]:
    """Gives them a shell's words and exit statuses."""
    try:
        yield
    except (FileNotFoundError, ValueError):
        raise UncannyError(f"{program}: command not found", status=127) from None
    except OSError as error:
        raise UncannyError(f"{program}: {error.strerror}", status=126) from None


def replace_process(command: Sequence[str], variables: Mapping[str, str]) -> NoReturn:
    """Becomes `command`, so that its signals and exit status are the caller's own."""
    sys.stdout.flush()
    # Python ignores these two, and a program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    with failures_to_start(command[0]):
        os.execvpe(command[0], list(command), variables)
