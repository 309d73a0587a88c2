"""Runs the example in a subject's docstring, and records its calls of the subject."""

import contextlib
import doctest
import inspect
import io
import re
from dataclasses import dataclass, field

import mindspore as ms
import numpy as np

from .calls import Call
from .subjects import resolve
from .values import NotPlainError, freeze, leaves, prints_alike

MOST_CALLS = 6
MOST_ELEMENTS = 500_000


class TooLargeError(Exception):
    pass


@dataclass
class Trial:
    calls: list = field(default_factory=list)
    error: str | None = None
    why_no_call: str = "its example does not call it on values"
    prints_values: bool = False
    prints_alike: bool = True
    slope_agrees: bool | None = None


@contextlib.contextmanager
def recording(name, trial):
    """Appends each outermost call of the subject to the trial."""
    module, member, subject = resolve(name)
    depth = 0

    def record(function, construction, arguments, keywords):
        nonlocal depth
        call = None
        given = leaves((construction, arguments))
        if depth == 0 and sum(x.size for x in given if isinstance(x, ms.Tensor)) > MOST_ELEMENTS:
            raise TooLargeError
        if depth == 0 and len(trial.calls) < MOST_CALLS:
            try:
                call = Call(freeze(construction), freeze(arguments), freeze(keywords))
            except NotPlainError:
                trial.why_no_call = "it takes or gives more than plain tensors"
        depth += 1
        try:
            result = function(*arguments, **keywords)
        finally:
            depth -= 1
        if call:
            try:
                call.result = freeze(result)
                trial.calls.append(call)
            except NotPlainError:
                trial.why_no_call = "it takes or gives more than plain tensors"
        return result

    if not inspect.isclass(subject):
        setattr(module, member, lambda *a, **k: record(subject, None, a, k))
        try:
            yield
        finally:
            setattr(module, member, subject)
        return

    construct, run, made = subject.__init__, subject.__call__, {}

    def construct_anew(self, *arguments, **keywords):
        made[id(self)] = arguments, keywords
        construct(self, *arguments, **keywords)

    def run_anew(self, *arguments, **keywords):
        if id(self) not in made:
            return run(self, *arguments, **keywords)
        state = None
        if isinstance(self, ms.nn.Cell):
            state = self.training, list(self.get_parameters())
        bound = run.__get__(self)
        return record(bound, (*made[id(self)], state), arguments, keywords)

    subject.__init__, subject.__call__ = construct_anew, run_anew
    try:
        yield
    finally:
        subject.__init__, subject.__call__ = construct, run


def as_calls_of(name, source):
    """Many examples call the subject by the name that it has inside MindSpore."""
    _, member, subject = resolve(name)
    names = "|".join({re.escape(member), re.escape(getattr(subject, "__name__", member))})
    call = rf"\b(?:(?:mindspore|ms)\.)?(?:ops|nn)(?:\.\w+)*\.(?:{names})(?:_ext|Ext)?\("
    return re.sub(call, f"mindspore.{name}(", source)


def run_example(name, trial):
    examples = doctest.DocTestParser().get_examples(inspect.getdoc(resolve(name)[2]))
    sources = [as_calls_of(name, example.source) for example in examples]
    scope = {"__name__": "example", "mindspore": ms, "ms": ms, "np": np, "Tensor": ms.Tensor}
    scope |= {"ops": ms.ops, "P": ms.ops, "nn": ms.nn, "mint": ms.mint, "mstype": ms.dtype}
    uses_random_inputs = any("np.random" in source for source in sources)
    np.random.seed(0)
    with recording(name, trial):
        for source, example in zip(sources, examples):
            if re.search(r"set_context|set_device", source):
                continue
            printed = io.StringIO()
            with contextlib.redirect_stdout(printed):
                exec(compile(source, name, "single"), scope)
            if example.want and trial.calls and not uses_random_inputs:
                trial.prints_values |= not re.search(r"\.(shape|dtype)\)", source)
                trial.prints_alike &= prints_alike(printed.getvalue(), example.want)
