"""A subject's trial on Ascend."""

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


def breaks_process(name, trial):
    """Whether the next trial needs a new process."""
    # After a failed operator, each of MindSpore's threads may still have an error to report.
    errors = [trial.error, *(call.gradient for call in trial.calls)]
    has_failed = any(isinstance(each, str) and each.startswith("RuntimeError") for each in errors)
    # Dumps are numbered by process, and each example expects its own to be the first.
    return has_failed or "dump" in name.lower()
