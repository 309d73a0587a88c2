"""A recorded call of a subject, which any process can repeat on its own device."""

import re
from dataclasses import dataclass

from .subjects import resolve
from .values import freeze, thaw


@dataclass
class Call:
    """`construction` has the arguments and parameters of a class's instance."""

    construction: tuple | None
    arguments: tuple
    keywords: dict
    result: object = None
    gradient: object = None  # Or the text of an error.


def instance(name, call):
    subject = resolve(name)[2]
    if call.construction is None:
        return subject
    arguments, keywords, state = thaw(call.construction)
    made = subject(*arguments, **keywords)
    if state:
        made.set_train(state[0])
        for parameter, value in zip(made.get_parameters(), state[1]):
            parameter.set_data(value)
    return made


def repeat(name, call):
    return freeze(instance(name, call)(*thaw(call.arguments), **thaw(call.keywords)))


def brief(error):
    text = re.sub(r"Default/|-op\d+| on stream \d+ of device \d+", "", str(error))
    lines = [line.strip() for line in text.splitlines() if re.search(r"\w", line)]
    ours = [line for line in lines if re.match(r"E[A-Z]\d{4}", line)]
    return f"{type(error).__name__}: {(ours or lines or [''])[0]}"[:200]
