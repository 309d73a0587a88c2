"""A trial's verdict, reached in a process that runs the CPU back end."""

import re

from .calls import brief, repeat
from .examples import Trial, run_example
from .gradients import differentiable, gradient, jittered
from .lists import WRONG, worst
from .references import REFERENCES
from .subjects import is_random
from .values import difference, for_numpy

# On Ascend, MindSpore casts these layers' inputs down, and their results back up.
INNER_TYPES = {"nn.LSTM": "Float16", "nn.GRU": "Float16"}
# MindSpore's words for a function that has no gradient on any device.
NO_GRADIENT = re.compile("bprop|gradient|leaf", re.I)


def fails_on_the_cpu_too(name, error):
    """Whether the example is at fault, whatever the device."""
    if error.startswith(("NameError", "AttributeError", "SyntaxError", "IndentationError")):
        return True
    try:
        run_example(name, Trial())
    except Exception as on_cpu:
        return brief(on_cpu) == error
    return False


def reference_for(name, call):
    arguments, keywords, _ = for_numpy(call.construction or ((), {}, None))
    return REFERENCES[name](*arguments, **keywords)


def judge_result_by_reference(reference, call):
    arguments = for_numpy(call.arguments)
    ours = reference.comparable(for_numpy(call.result), *arguments)
    problem = difference(ours, reference.result(*arguments, **call.keywords))
    return (WRONG, f"against NumPy, {problem}") if problem else ("passes", "NumPy")


def judge_gradient_by_reference(reference, call):
    arguments = for_numpy(jittered(call))
    expected = [reference.gradient(at, *arguments, **call.keywords) for at in differentiable(call)]
    if problem := difference(call.gradient, expected):
        return WRONG, f"in the gradient, against NumPy, {problem}"
    return reference.gradient_fault and ("misleads", reference.gradient_fault)


def judge_result(name, call, trial):
    if name in REFERENCES:
        return judge_result_by_reference(reference_for(name, call), call)
    try:
        expected = repeat(name, call)
    except Exception:
        return judge_without_the_cpu(name, trial)
    if problem := difference(call.result, expected, is_random(name), INNER_TYPES.get(name)):
        return WRONG, f"against the CPU, {problem}"
    return "passes", "random" if is_random(name) else "CPU"


def judge_without_the_cpu(name, trial):
    if is_random(name):
        return "unchecked", ""
    if not trial.prints_alike:
        return WRONG, "the example prints other values"
    return ("passes", "example") if trial.prints_values else ("unchecked", "")


def judge_gradient(name, call, trial):
    """None if there is nothing against it."""
    ours = call.gradient
    if isinstance(ours, str):
        has_none = NO_GRADIENT.search(ours) or ours == gradient(name, call)
        return None if has_none else ("fails", f"gradient: {ours}")
    if name in REFERENCES:
        return judge_gradient_by_reference(reference_for(name, call), call)
    if isinstance(expected := gradient(name, call), str):
        disagrees = trial.slope_agrees is False
        return (WRONG, "the gradient differs from a central difference") if disagrees else None
    problem = difference(ours, expected, inner_type=INNER_TYPES.get(name))
    return problem and (WRONG, f"in the gradient, against the CPU, {problem}")


def judge(name, trial):
    """The worst of all that the trial shows, so that an error cannot hide a wrong value."""
    verdicts = [judge_result(name, call, trial) for call in trial.calls]
    verdicts += [
        judge_gradient(name, call, trial) for call in trial.calls if call.gradient is not None
    ]
    if trial.error and fails_on_the_cpu_too(name, trial.error):
        verdicts.append(("left_out", "its example is broken"))
    elif trial.error:
        verdicts.append(("fails", trial.error))
    elif not trial.calls:
        verdicts.append(("left_out", trial.why_no_call))
    return worst(filter(None, verdicts))
