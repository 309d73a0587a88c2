"""A subject's trial on Ascend."""

import contextlib

import mindspore as ms

from .calls import brief
from .examples import TooLargeError, Trial, run_example
from .gradients import gradient, has_gradient, slope_agrees


def try_subject(name):
    trial = Trial()
    try:
        run_example(name, trial)
        if call := next((call for call in trial.calls if has_gradient(name, call)), None):
            call.gradient = gradient(name, call)
            if not isinstance(call.gradient, str):
                trial.slope_agrees = slope_agrees(name, call)
    except TooLargeError:
        trial.why_no_call = "its example is too large"
    except Exception as error:
        trial.error = brief(error)
    return trial


def spoils_process(name):
    """Whether the next trial needs a new process."""
    # Dumps are numbered by process, and each example expects its own to be the first.
    return "dump" in name.lower() or not is_healthy()


def is_healthy():
    """A failed operator can leave MindSpore's queues in disorder."""
    for _ in range(3):
        with contextlib.suppress(Exception):
            ms.runtime.synchronize()
            return float(ms.Tensor(1.0) + ms.Tensor(2.0)) == 3
    return False
