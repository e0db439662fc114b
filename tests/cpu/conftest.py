import pytest

from ms_cast_v3 import _cpu


@pytest.fixture
def each_variant():
    """`for _ in each_variant():` repeats its body on every variant that this processor runs."""

    def variants():
        for name in _cpu.variants():
            _cpu.set_variant(name)
            print(f"variant {name}")
            yield name

    before = _cpu.variant()
    yield variants
    _cpu.set_variant(before)


@pytest.fixture
def three_threads():
    """An odd split, whatever the machine's size."""
    _cpu.set_threads(3)
    yield
    _cpu.set_threads(0)
