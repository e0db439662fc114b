"""Keeps amp's tests from changing how later ones launch their operators."""

import pytest

from ms_cast_v3._mindspore import internals


@pytest.fixture(autouse=True)
def _launches_as_before():
    """A backward pass that raises leaves launches blocking."""
    before = internals.launches_block()
    yield
    internals.set_launches_block(before)
