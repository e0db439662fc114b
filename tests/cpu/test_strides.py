"""Sources of any strides give what their dense copies give."""

import numpy as np
import pytest

from ms_cast_v3._core import cpu
from tests.cpu import operands
from tests.support.reference import assert_same_bits

# One source of each size, to targets of each size.
PAIRS = [("int8", "int64"), ("int16", "float32"), ("int32", "int8"), ("int64", "int16")]


def numbers(shape, dtype):
    return np.random.default_rng(0).integers(-120, 120, shape).astype(dtype)


@pytest.mark.usefixtures("three_threads")
@pytest.mark.parametrize("name", operands.VIEWS)
def test_casts(name):
    shape, view = operands.VIEWS[name]
    for offset, (src, dst) in enumerate(PAIRS):
        x = view(numbers(shape, src))
        memory = np.full(x.size + 16, 121, dst)
        cpu.cast(x, src, dst, out=memory[offset:][: x.size])
        expected = np.concatenate([[121] * offset, x.ravel(), [121] * (16 - offset)])
        np.testing.assert_array_equal(memory, expected)


@pytest.mark.usefixtures("three_threads")
@pytest.mark.parametrize("name", operands.VIEWS)
def test_scaled_casts_and_remainders(name):
    shape, view = operands.VIEWS[name]
    x = view(numbers(shape, np.float32))
    for other_shape in [x.shape[-1:], (*x.shape[:-1], 1)]:
        other = np.random.default_rng(1).integers(2, 50, other_shape).astype(np.float32)
        got = cpu.scaled_cast(x, "float32", other, "float32")
        assert_same_bits(got, (x * other).view(np.uint32), "float32")
        x_whole, other_whole = view(numbers(shape, np.int16)), other.astype(np.int16)
        got = cpu.fmod(x_whole, other_whole, "int16")
        assert_same_bits(got, np.fmod(x_whole, other_whole).view(np.uint16), "int16")


def test_random_views():
    random = np.random.default_rng(0)
    for _ in range(300):
        rank = random.integers(1, 6)
        src, dst = PAIRS[random.integers(len(PAIRS))]
        x = numbers(random.integers(1, 2 * 20_000 ** (1 / rank), rank), src)
        x = x[tuple(slice(None, None, step) for step in random.choice([1, 1, 1, -1, 2], rank))]
        x = np.broadcast_to(x, (random.integers(1, 4), *x.shape))
        x = x.transpose(random.permutation(rank + 1))
        assert (cpu.cast(x, src, dst).view(dst) == x).all(), (x.shape, x.strides)


@pytest.mark.usefixtures("three_threads")
@pytest.mark.parametrize("view", [np.transpose, lambda x: x[:, :2048]], ids=["transpose", "rows"])
def test_outputs_large_enough_to_bypass_the_cache(view):
    x = view(np.arange(1408 * 2100, dtype=np.int32).reshape(1408, 2100))
    assert (cpu.cast(x, "int32", "int64").view(np.int64) == x).all()


def test_a_transposed_dividend_over_a_divisor_that_is_the_output():
    x, other = numbers((40, 40), np.int32).T, np.full((40, 40), 7, np.int32)
    cpu.fmod(x, other, "int32", out=other)
    np.testing.assert_array_equal(other, np.fmod(x, 7))


def test_a_transpose_onto_itself_is_refused():
    x = numbers((40, 40), np.int32)
    with pytest.raises(ValueError, match="overlaps"):
        cpu.cast(x.T, "int32", "float32", out=x)
