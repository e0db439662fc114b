"""What the counting casts report, against counts made from the reference's results."""

import numpy as np
import pytest

from ms_cast_v3._core.losses import Losses, cast_counting, scaled_cast_counting
from tests.cpu import operands
from tests.support import inputs, reference
from tests.support.reference import assert_same_bits
from tests.support.spec import ALL_PAIRS, FLOATS, ROUND_MODES, TYPES

TOP_BINADE = {"float16": 2.0**15, "bfloat16": 2.0**127, "float32": 2.0**127, "float64": 2.0**1023}


def values(bits, dtype):
    return reference.cast(reference.cast(bits, dtype, "float32"), "float32", "float64").view("f8")


@np.errstate(all="ignore")
def expected_losses(x, src, y, dst, mode):
    before, after = (
        b.view("f8") if t == "float64" else values(b, t) for b, t in [(x, src), (y, dst)]
    )
    changed = (before != after) & ~np.isnan(before)
    # A value overflows if half of it still rounds into the top binade.
    large = before[changed & (np.abs(before) >= TOP_BINADE[dst])]
    halves = reference.cast((large / 2).view(np.uint64), "float64", dst, mode)
    halves = halves.view("f8") if dst == "float64" else values(halves, dst)
    overflowed, flushed = (np.abs(halves) >= TOP_BINADE[dst]).sum(), (changed & (after == 0)).sum()
    return Losses(
        overflowed=overflowed,
        flushed=flushed,
        rounded=changed.sum() - overflowed - flushed,
        nan=np.isnan(before).sum(),
        infinite=np.isinf(before).sum(),
        largest=np.abs(before).max(where=np.isfinite(before), initial=0),
    )


def around_overflow(dst):
    """Where each mode begins to overflow, in float64."""
    top, last_place = TOP_BINADE[dst], TOP_BINADE[dst] * 2.0 ** (1 - TYPES[dst].digits)
    places = 2 * top - last_place * np.array([1, 0.5, 0])
    return operands.beside([*places, *-places])


@pytest.mark.parametrize(
    ("src", "dst"), [pair for pair in ALL_PAIRS if all(TYPES[each].is_float for each in pair)]
)
def test_counts_of_every_pair_and_mode(src, dst, each_variant):
    x = operands.cast_patterns(src)[::7] if TYPES[src].bytes > 1 else inputs.patterns(src)
    if TYPES[src].bytes > 2 and dst in FLOATS:
        near = reference.cast(around_overflow(dst), "float64", src)
        x = np.concatenate([x, near - 1, near, near + 1])
    for mode, saturate in [(None, True), *((mode, False) for mode in ROUND_MODES)]:
        y = reference.cast(x, src, dst, mode, saturate)
        expected = expected_losses(x, src, y, dst, mode)
        for _ in each_variant():
            got, losses = cast_counting(x, src, dst, round_mode=mode, saturate=saturate)
            assert_same_bits(got, y, dst, x)
            assert losses == expected, (mode, saturate)


@pytest.mark.parametrize("mode", [None, "trunc"])
@pytest.mark.parametrize("dst", FLOATS)
@pytest.mark.parametrize("block", [(128, 128), (1, 16), (3, 5)], ids=str)
def test_a_scaled_cast_counts_what_its_products_lose(block, dst, mode, each_variant):
    random, src, shape = np.random.default_rng(0), "float8_e4m3fn", (130, 144)
    grid = [-(-length // step) for length, step in zip(shape, block)]
    x = random.integers(0, 256, shape, np.uint8)
    scale = np.resize(np.float32([0.3, 1e-7, 700, 1e37, 2]), grid).view(np.uint32)
    products = reference.scaled_cast(x, src, scale, "float32", block)
    y = reference.cast(products, "float32", dst, mode)
    for _ in each_variant():
        got, losses = scaled_cast_counting(x, src, scale, dst, block=block, round_mode=mode)
        assert_same_bits(got, y, dst, x)
        assert losses == expected_losses(products, "float32", y, dst, mode)


def test_counting_in_place_is_refused():
    x = np.zeros(4, np.uint16)
    with pytest.raises(ValueError, match="apart from the inputs"):
        cast_counting(x, "bfloat16", "float16", out=x)
