"""Puts Uncanny in CANN's place for this process and its children."""

import os
import sys
import warnings
from pathlib import Path

from uncanny import (
    client_changes,
    eager_changes,
    explaining,
    settings,
    torchair_changes,
    triton_changes,
    vllm_changes,
)
from uncanny.errors import SettingError, UncannyError
from uncanny.tree import MODULE_FOLDER, Tree

DEVICE_FOLDER = Path("/dev")


def activate() -> Tree:
    """Sets the variables and loads the libraries, whatever else the machine has."""
    tree = Tree.find()
    tree.load_libraries()
    tree.export_to(os.environ)
    if (modules := str(tree.root / MODULE_FOLDER)) not in sys.path:
        sys.path.append(modules)
    explaining.explain_at_exit()
    client_changes.install()
    eager_changes.install()
    torchair_changes.install()
    triton_changes.install()
    vllm_changes.install()
    return tree


def reason_to_stand_aside(tree: Tree) -> str | None:
    """Why a client that is imported now should not get our libraries, if there is a reason."""
    if not settings.flag("UNCANNY_AUTOLOAD", default=True):
        return "UNCANNY_AUTOLOAD turns Uncanny off"
    asked_for = os.environ.get("ASCEND_HOME_PATH") == str(tree.root)
    card = next(DEVICE_FOLDER.glob("davinci[0-9]*"), None)
    if card and not asked_for:
        return f"this machine has a real card, {card}"
    return None


def autoload() -> None:
    """Activates unless there is a reason not to. A broken installation only warns."""
    try:
        if reason_to_stand_aside(Tree.find()) is None:
            activate()
    except SettingError:
        raise
    except UncannyError as error:
        warnings.warn(str(error), stacklevel=2)
