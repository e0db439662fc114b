import pytest

from ms_cast_v3._core import cpu


@pytest.fixture
def each_variant():
    """`for _ in each_variant():` repeats its body on every variant that this processor runs."""

    def variants():
        for name in cpu.variants():
            cpu.set_variant(name)
            print(f"variant {name}")
            yield name

    before = cpu.variant()
    yield variants
    cpu.set_variant(before)


@pytest.fixture
def three_threads():
    """An odd split, whatever the machine's size."""
    cpu.set_threads(3)
    yield
    cpu.set_threads(0)
