import pytest


@pytest.fixture(autouse=True, scope="module")
def _arithmetic_alone(without_chip_rules):
    """These tests are about arithmetic, in every type that an operator can compute."""
