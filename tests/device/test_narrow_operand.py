"""The AscendC NarrowOperand gives the reference's bits, on both simulated chips.

The simulator fails on an access outside a tensor, a missing event, or a line with two writers.
"""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simulator import Chip, TilingError
from tests.support import inputs
from tests.support import product_reference as reference
from tests.support.device import SOCS
from tests.support.device_product import LENGTHS, both_chips, narrow_on
from tests.support.product_reference import LEAST_UNIT, NOT_FINITE, POISONED, REACH

SOURCES = ("bfloat16", "float32")
SMALL_BUFFER = 48 << 10
EDGE_EXPONENTS = (
    *(-(2**31), -REACH - 1, -REACH, LEAST_UNIT, -300, -1, 0, 1, 300, REACH, REACH + 1),
    *(POISONED - 1, POISONED, NOT_FINITE, 2**31 - 1),
)
either_way = pytest.mark.parametrize("by_columns", [False, True], ids=["rows", "columns"])


def check(chips, x, dtype, offsets=None, **options):
    y, units = reference.narrow(x, dtype, **options)
    for chip in chips:
        result = narrow_on(chip, x, dtype, offsets=offsets, **options)
        np.testing.assert_array_equal(result.outputs[1].view(np.int32), units)
        np.testing.assert_array_equal(result.bits, y)
    return result


def as_lines(lines, by_columns):
    """From [batches, lines, length]."""
    return np.ascontiguousarray(lines.swapaxes(1, 2)) if by_columns else lines


def draw(generator, shape, dtype):
    """Values of many sizes, so that each line has its own unit and loses some to zero."""
    exponents = generator.integers(-18, 18, shape) + generator.integers(-40, 40, (*shape[:2], 1))
    values = np.ldexp(generator.standard_normal(shape), exponents)
    values[generator.random(shape) < 0.1] = 0
    values[generator.random(shape[:2]) < 0.05] = 0
    values[generator.random(shape) < 0.05 / shape[2]] = np.nan
    return inputs.bits_of(values, dtype)


@either_way
@pytest.mark.parametrize("dtype", SOURCES)
def test_every_kind_of_value_alone_and_beside_others(dtype, by_columns):
    patterns = inputs.patterns(dtype, count=1 << 14)
    generator = np.random.default_rng(0)
    lines = np.zeros((3, patterns.size, 2), patterns.dtype)
    lines[:, :, 0] = patterns
    lines[1, :, 1] = generator.permutation(patterns)
    # A neighbour 28 to 30 binades up puts a value on either side of float16's least normal one.
    binade = 1 << (8 * patterns.itemsize - 9)
    lines[2, :, 1] = patterns + generator.integers(28, 31, patterns.size) * binade
    check(both_chips(), as_lines(lines, by_columns), dtype, by_columns=by_columns, pad_to=16)


@pytest.mark.parametrize("dtype", SOURCES)
def test_ties_go_to_even_and_the_top_may_round_up(dtype):
    values = [
        2047,
        1024.5,
        1025.5,
        2047.5,
        1024.5 + 2**-12,
        2**-18,
        2**-18 - 2**-42,
        -(2**-19),
        -0.0,
    ]
    check(both_chips(), inputs.bits_of(np.array([[values]]), dtype), dtype)


@either_way
@pytest.mark.parametrize("dtype", SOURCES)
def test_shifts_and_least_units_at_their_limits(dtype, by_columns):
    tiny, huge = (2.0**-133, 3.38e38) if dtype == "bfloat16" else (2.0**-149, 3.4e38)
    values = [0, tiny, -1.5, huge, np.inf, np.nan]
    pairs = np.array(np.meshgrid(values, values)).reshape(2, -1).T
    shifts = np.array(np.meshgrid(EDGE_EXPONENTS, EDGE_EXPONENTS)).reshape(2, -1).T
    x = as_lines(inputs.bits_of(np.tile(pairs, (len(shifts), 1, 1)), dtype), by_columns)
    least = np.random.default_rng(0).choice(EDGE_EXPONENTS, (len(shifts), len(pairs)))
    chip = [Chip()]
    check(chip, x, dtype, shifts=shifts, by_columns=by_columns)
    check(chip, x, dtype, shifts=shifts, least=least, by_columns=by_columns)
    check(chip, x, dtype, shifts=shifts[:, :1], least=shifts[:, 1:], by_columns=by_columns)


@either_way
@pytest.mark.parametrize("pad_to", [1, 16])
@pytest.mark.parametrize("dtype", SOURCES)
def test_every_short_length(dtype, pad_to, by_columns):
    generator = np.random.default_rng(0)
    for length in range(1, 35):
        for batches, lines in (1, 1), (2, 37):
            x = as_lines(draw(generator, (batches, lines, length), dtype), by_columns)
            check([Chip()], x, dtype, by_columns=by_columns, pad_to=pad_to)


@either_way
@pytest.mark.parametrize("dtype", SOURCES)
@pytest.mark.parametrize(
    "shape", [(1, 1, 4096), (1, 2, 70001), (1, 1100, 64), (2, 40, 1536), (1, 9, 4113)], ids=str
)
def test_lines_that_fill_the_buffer_or_exceed_it(shape, dtype, by_columns):
    generator = np.random.default_rng(0)
    x = as_lines(draw(generator, shape, dtype), by_columns)
    shifts = generator.integers(-9, 9, (1, shape[2]))
    first, second = both_chips(cores=1)
    check([first], x, dtype, by_columns=by_columns, pad_to=16)
    check([second], x, dtype, by_columns=by_columns, shifts=shifts)


@settings(max_examples=250)
@given(st.data())
def test_any_shape_sides_and_addresses(data):
    choose = lambda *options: data.draw(st.sampled_from(options))  # noqa: E731
    generator = np.random.default_rng(data.draw(st.integers(0, 99)))
    lines, length = data.draw(st.tuples(LENGTHS, LENGTHS).filter(lambda s: s[0] * s[1] < 50000))
    batches = choose(1, 2, 3, 35) if lines * length < 2000 else choose(1, 2)
    dtype, by_columns = choose(*SOURCES), choose(False, True)
    x = as_lines(draw(generator, (batches, lines, length), dtype), by_columns)
    check(
        [Chip(choose(*SOCS), cores=choose(2, 8), ub_bytes=choose(SMALL_BUFFER, None))],
        x,
        dtype,
        offsets=choose(None, generator.integers(0, 33, 5).tolist(), [3, 1, 5, 0, 0]),
        shifts=generator.integers(-20, 20, (choose(1, batches), choose(1, length))),
        least=generator.integers(-90, 30, (choose(1, batches), choose(1, lines))),
        by_columns=by_columns,
        pad_to=choose(1, 16),
    )


@either_way
def test_cores_share_the_lines_and_read_each_once(by_columns):
    x = draw(np.random.default_rng(0), (1, 256, 256), "bfloat16")
    result = check([Chip()], x, "bfloat16", by_columns=by_columns)
    assert result.core_bytes_written == [32 * (256 * 2 + 4)] * 8
    assert result.cost.bytes_read == x.nbytes + 8 * 2 * 4


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"x": ((2, 3, 5), "float16")}, "float32 or bfloat16"),
        ({"x": ((3, 5), "float32")}, "three known axes"),
        ({"x": ((2, 0, 5), "float32")}, "none empty"),
        ({"shifts": ((2, 3), "int32")}, "must broadcast"),
        ({"least": ((3, 3), "int32")}, "must broadcast"),
        ({"y": ((2, 16, 16), "float16")}, "with its padding"),
        ({"units": ((2, 5), "int32")}, "one for each line"),
        ({"pad_to": 8}, "1 or 16"),
    ],
)
def test_tiling_says_why_it_refuses(change, reason, capfd):
    call = {
        "x": ((2, 3, 5), "float32"),
        "shifts": ((), "int32"),
        "least": ((), "int32"),
        "y": ((2, 3, 5), "float16"),
        "units": ((2, 3), "int32"),
        "pad_to": 1,
    }
    *tensors, pad_to = (call | change).values()
    with pytest.raises(TilingError):
        Chip().tile("NarrowOperand", tensors[:3], tensors[3:], {"pad_to": pad_to})
    assert reason in capfd.readouterr().err
