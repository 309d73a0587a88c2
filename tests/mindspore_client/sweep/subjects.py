"""The public functions and layers that MindSpore documents for Ascend."""

import importlib
import inspect
import re

import mindspore as ms

FUNCTIONS = ("ops", "mint", "mint.linalg", "mint.nn.functional", "mint.special")
CLASSES = ("nn", "mint.nn", "ops")
NOT_LAYERS = (ms.nn.Optimizer, ms.nn.TrainOneStepCell, ms.nn.GraphCell)
NEEDS_RANKS = re.compile(r"msrun|communication")
RANDOM = re.compile(
    r"rand|normal$|normal_|uniform|bernoulli|multinomial|poisson$|^gamma$|laplace|dropout|shuffle"
    r"|gumbel|rrelu|empty|sampler|fractional|cauchy",
    re.I,
)


def resolve(name):
    path, _, member = name.rpartition(".")
    module = importlib.import_module(f"mindspore.{path}")
    return module, member, getattr(module, member)


def is_public(member):
    return not member.startswith("_")


def is_subject(value, classes):
    text = inspect.getdoc(value) or ""
    platforms = re.search(r"Supported Platforms:\s*(.*)", text)
    if not platforms or "Ascend" not in platforms[1] or ">>>" not in text:
        return False
    if NEEDS_RANKS.search(text.partition("Examples:")[2]):
        return False
    if not inspect.isclass(value):
        return callable(value) and not classes
    wanted = issubclass(value, (ms.nn.Cell, ms.ops.Primitive)) and not issubclass(value, NOT_LAYERS)
    return classes and wanted


def subjects():
    for paths, classes in ((FUNCTIONS, False), (CLASSES, True)):
        for path in paths:
            module = importlib.import_module(f"mindspore.{path}")
            for member in sorted(filter(is_public, set(module.__all__))):
                if is_subject(getattr(module, member, None), classes):
                    yield f"{path}.{member}"


def is_random(name):
    return bool(RANDOM.search(name.rpartition(".")[2]))
