"""The settings that Python code reads. docs/reference/settings.md lists all of them."""

import os
from collections.abc import Mapping

from uncanny.errors import SettingError

_FLAG_VALUES = {
    **dict.fromkeys(("0", "off", "false", "no"), False),
    **dict.fromkeys(("1", "on", "true", "yes"), True),
}


def text(name: str, variables: Mapping[str, str] = os.environ) -> str:
    return variables.get(name, "").strip()


def flag(name: str, default: bool = False, variables: Mapping[str, str] = os.environ) -> bool:
    value = text(name, variables)
    if value and value.lower() not in _FLAG_VALUES:
        raise SettingError(f'{name} must be one of {", ".join(_FLAG_VALUES)}, but is "{value}"')
    return _FLAG_VALUES.get(value.lower(), default)
