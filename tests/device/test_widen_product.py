"""The AscendC WidenProduct gives the reference's bits, on both simulated chips.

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
from tests.support.device_product import LENGTHS, both_chips, widen_on
from tests.support.product_reference import LEAST_UNIT, NOT_FINITE, POISONED, REACH

PAIRS = [(src, dst) for src in ("float16", "float32") for dst in ("bfloat16", "float32")]
SMALL_BUFFER = 40 << 10
EDGE_UNITS = (
    *(-(2**31), -REACH - 1, -REACH, 2 - REACH, LEAST_UNIT, -150, -126, 0, 127, 128, REACH - 1),
    *(REACH, REACH + 1, POISONED - 1, POISONED, NOT_FINITE, 2**31 - 1),
)
EDGE_BIASES = (0.0, -0.0, 1e-45, -(2.0**-126), 2.0**-102, 1.0, -3.4e38, np.inf, -np.inf, np.nan)
each_pair = pytest.mark.parametrize(("src", "dst"), PAIRS)


def check(chips, product, src, row_units, column_units, bias, dst, shape=None, offsets=None):
    call = product, src, row_units, column_units, bias, shape or product.shape[1:], dst
    expected = reference.widen(*call)
    for chip in chips:
        result = widen_on(chip, *call, offsets)
        np.testing.assert_array_equal(result.bits, expected)
    return result


def draw(generator, shape, dtype):
    values = generator.standard_normal(shape) * 1000
    values[generator.random(shape) < 0.1] = 0
    values[generator.random(shape) < 0.002] = np.inf
    return inputs.bits_of(values, dtype)


@each_pair
def test_every_kind_of_product_scaled_to_every_size(src, dst):
    patterns = inputs.patterns(src, count=1 << 13)
    generator = np.random.default_rng(0)
    product = np.resize(generator.permutation(patterns), (1, 300, 256))
    rows, columns = generator.integers(-150, 150, 300), generator.integers(-20, 20, 256)
    check(both_chips(), product, src, rows, columns, 0, dst)


@each_pair
def test_sums_that_cancel_underflow_or_overflow(src, dst):
    generator = np.random.default_rng(0)
    units = np.r_[-152:-96, -2:2, 122:130]
    near_one = 1 + generator.integers(-4, 5, (1, units.size, 64)) * 2.0**-10
    values = near_one * generator.choice([-2, -1, 1, 2**-12, 2**-24, 0], near_one.shape)
    with np.errstate(over="ignore"):
        bias = np.ldexp(1 + generator.integers(0, 3, units.size) * 2.0**-23, units).astype("f4")
    product = inputs.bits_of(values, src)
    check(both_chips(), product, src, units, 0, bias[:, None], dst)
    check(both_chips(), product.swapaxes(1, 2).copy(), src, 0, units, bias, dst)


@each_pair
def test_units_and_biases_at_their_limits(src, dst):
    values = [0.0, -0.0, 1.0, -65504.0, 2.0**-24, np.inf, np.nan]
    sides = len(EDGE_UNITS), len(EDGE_UNITS)
    product = inputs.bits_of(np.multiply.outer(values, np.ones(sides)), src)
    for bias in EDGE_BIASES:
        check([Chip()], product, src, EDGE_UNITS, EDGE_UNITS, bias, dst)
    for unit in EDGE_UNITS:
        check([Chip()], product, src, unit, EDGE_UNITS, np.resize(EDGE_BIASES, sides[1]), dst)


@each_pair
def test_every_short_length_with_and_without_padding(src, dst):
    generator = np.random.default_rng(0)
    for columns in range(1, 35):
        for batches, rows, pad_to in (1, 1, 16), (1, 1, 1), (2, 37, 16), (3, 5, 1):
            stored = batches, rows + -rows % pad_to, columns + -columns % pad_to
            units = generator.integers(-30, 30, (batches, rows + columns))
            bias = generator.standard_normal(columns)
            product = draw(generator, stored, src)
            sides = units[:, :rows], units[:, rows:], bias
            check([Chip()], product, src, *sides, dst, (rows, columns))


@each_pair
@pytest.mark.parametrize("shape", [(1, 70001), (3, 20000), (2100, 24), (70, 1040)], ids=str)
def test_matrices_that_exceed_the_buffer(shape, src, dst):
    generator = np.random.default_rng(0)
    product = draw(generator, (1, shape[0], shape[1] + -shape[1] % 16), src)
    rows, columns = (generator.integers(-30, 30, length) for length in shape)
    bias = generator.standard_normal(shape[1])
    check(both_chips(cores=2), product, src, rows, columns, bias, dst, shape)


@settings(max_examples=250)
@given(st.data())
def test_any_shape_sides_and_addresses(data):
    choose = lambda *options: data.draw(st.sampled_from(options))  # noqa: E731
    generator = np.random.default_rng(data.draw(st.integers(0, 99)))
    rows, columns = data.draw(st.tuples(LENGTHS, LENGTHS).filter(lambda s: s[0] * s[1] < 50000))
    batches = choose(1, 2, 3, 35) if rows * columns < 2000 else choose(1, 2)
    (src, dst), pad_to = choose(*PAIRS), choose(1, 16)
    check(
        [Chip(choose(*SOCS), cores=choose(2, 8), ub_bytes=choose(SMALL_BUFFER, None))],
        draw(generator, (batches, rows + -rows % pad_to, columns + -columns % pad_to), src),
        src,
        generator.integers(-20, 20, (choose(1, batches), choose(1, rows))),
        generator.integers(-20, 20, (choose(1, batches), choose(1, columns))),
        generator.standard_normal(choose((1, 1), (rows, 1), (1, columns))) * choose(0, 1),
        dst,
        (rows, columns),
        choose(None, generator.integers(0, 33, 5).tolist(), [3, 1, 5, 7, 0]),
    )


@pytest.mark.parametrize("shape", [(1, 1, 32768), (1, 512, 64)], ids=str)
def test_cores_share_one_row_as_they_do_many(shape):
    product = draw(np.random.default_rng(0), shape, "float32")
    result = check([Chip()], product, "float32", 3, 0, 0, "float32")
    assert result.core_bytes_written == [product.nbytes // 8] * 8


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"product": ((2, 16, 16), "bfloat16")}, "float32 or float16"),
        ({"product": ((2, 16, 4), "float32")}, "first rows and columns"),
        ({"product": ((16, 16), "float32")}, "three axes"),
        ({"row_units": ((2, 5), "int32")}, "must broadcast"),
        ({"column_units": ((3, 5), "int32")}, "must broadcast"),
        ({"bias": ((3, 5), "float32")}, "bias must be"),
        ({"rows": 4}, "those of y"),
    ],
)
def test_tiling_says_why_it_refuses(change, reason, capfd):
    call = {
        "product": ((2, 16, 16), "float32"),
        "row_units": ((), "int32"),
        "column_units": ((), "int32"),
        "bias": ((), "float32"),
        "rows": 3,
    }
    *tensors, rows = (call | change).values()
    with pytest.raises(TilingError):
        Chip().tile("WidenProduct", tensors, ((2, 3, 5), "float32"), {"rows": rows, "columns": 5})
    assert reason in capfd.readouterr().err
