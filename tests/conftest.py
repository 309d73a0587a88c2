import zlib

import pytest

from tests import rotation

# Without --all, a slow test runs in one turn of this many.
SLOW_TURNS = 8


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the tests marked slow")
    parser.addoption("--turn", type=int, help="also run this turn's share of the slow tests")
    parser.addoption("--wheel", help="the wheel that tests/install should test")


def pytest_configure(config):
    rotation.current = None if config.getoption("--all") else config.getoption("--turn") or 0


def pytest_collection_modifyitems(config, items):
    if config.getoption("--all"):
        return
    turn = config.getoption("--turn")

    def is_due(item):
        slow = item.get_closest_marker("slow")
        if not slow:
            return True
        # By name, so that a test keeps its turn whatever else is selected.
        name = slow.kwargs.get("together", item.nodeid)
        return turn is not None and (zlib.crc32(name.encode()) - turn) % SLOW_TURNS == 0

    config.hook.pytest_deselected(items=[item for item in items if not is_due(item)])
    items[:] = filter(is_due, items)


@pytest.fixture
def internal_formats():
    import torch  # Not at the top: the tests of other clients run without PyTorch.

    torch.npu.config.allow_internal_format = True
    yield
    torch.npu.config.allow_internal_format = False


@pytest.fixture(scope="module")
def without_chip_rules():
    from uncanny.tree import Tree

    rules_off = 2
    set_rules = Tree.find().load_core().uncanny_set_rules
    before = set_rules(rules_off)
    yield
    set_rules(before)
