"""Arguments that reach every path of the CPU's NarrowOperand and WidenProduct."""

import itertools

import numpy as np

from tests.support import inputs
from tests.support.product_reference import LEAST_UNIT, NOT_FINITE, POISONED, REACH

# Lines shorter than a step, whole steps, an overlapping last step, and a last strip of each kind.
SHAPES = [(1, 1, 1), (2, 5, 3), (3, 17, 16), (2, 16, 45), (1, 33, 261), (2, 3, 552)]
NARROWED_TYPES = ["float32", "bfloat16"]
WIDENED_PAIRS = list(itertools.product(["float32", "float16"], NARROWED_TYPES))

_LIMITS = [REACH - 1, REACH, REACH + 1, REACH // 2, POISONED - 1, -LEAST_UNIT, 2**31 - 1]
EDGE_EXPONENTS = np.int32([0, POISONED, NOT_FINITE, -(2**31), *_LIMITS, *np.negative(_LIMITS)])


def landmarks(dtype):
    """Zero, each end of the subnormal and normal values, ties in float16, infinity and NaN."""
    small = [0, 2.0**-149, 2.0**-133, 2.0**-127, 2.0**-126, 2.0**-29, 2.0**-28, 2.0**-24]
    near_one = [1 - 2.0**-24, 1 - 2.0**-12, 1, 1 + 2.0**-11, 1 + 3 * 2.0**-11]
    values = np.array([*small, *near_one, 65504, 3.38e38, np.finfo("f").max, np.inf, np.nan])
    return np.unique(inputs.bits_of([values, -values], dtype))


def spread_values(random, dtype, shape, axis):
    """Each line along `axis` has a size of its own, and values down to those that are flushed."""
    lines = [1 if i == axis else length for i, length in enumerate(shape)]
    exponents = random.integers(-150, 127, lines) - random.integers(0, 33, shape)
    values = np.ldexp(random.uniform(-2, 2, shape), exponents) * (random.random(shape) > 0.1)
    return (values.astype(np.float32).view(np.uint32) >> 16 * (dtype == "bfloat16")).astype(
        np.uint16 if dtype == "bfloat16" else np.uint32
    )


def exponents(random, shape, span):
    """Within `span` of zero, but for a few at the limits."""
    usual = random.integers(-span, span + 1, shape, np.int32)
    rare = random.random(shape) < 0.3 / max(shape[-1], 3)
    return np.where(rare, random.choice(EDGE_EXPONENTS, shape), usual)


def narrow_cases(dtype, by_columns):
    """The arguments of `narrow`."""
    random = np.random.default_rng(0)
    for shape in SHAPES:
        batches, lines, length = (shape[0], shape[2], shape[1]) if by_columns else shape
        x = spread_values(random, dtype, shape, 1 if by_columns else 2)
        yield x, dtype, 0, LEAST_UNIT, by_columns, 1
        for shifts, least, span in [
            ((batches, length), (1, 1), 20),
            ((1, length), (batches, lines), 300),
            ((batches, 1), (1, lines), 100),
        ]:
            tables = exponents(random, shifts, span), exponents(random, least, 100) // 2 - 80
            yield x, dtype, *tables, by_columns, 16
    edges, count = landmarks(dtype), len(EDGE_EXPONENTS)
    pairs = np.stack(np.meshgrid(edges, edges), -1).reshape(1, -1, 2)
    repeated = np.tile(edges[:, None], (count**2, 1, 2))
    shifts, least = (each.reshape(-1, 1) for each in np.meshgrid(EDGE_EXPONENTS, EDGE_EXPONENTS))
    for x, tables in [
        (inputs.edges(dtype).reshape(1, -1, 1), (0, LEAST_UNIT)),
        (pairs, (0, LEAST_UNIT)),
        (pairs, ([0, 1], LEAST_UNIT)),
        (repeated, (shifts, least)),
        (repeated, (np.hstack([shifts, shifts // 2]), least)),
    ]:
        yield x.swapaxes(1, 2).copy() if by_columns else x, dtype, *tables, by_columns, 1


def widen_cases(src, dst):
    """The arguments of `widen`."""
    random = np.random.default_rng(0)
    for batches, rows, columns in SHAPES:
        for row_units, column_units, bias, span, padding in [
            ((batches, rows), (batches, columns), (1, columns), 20, 0),
            ((1, rows), (batches, 1), (rows, 1), 80, 3),
            ((batches, 1), (1, columns), (1, 1), 160, 16),
        ]:
            x = inputs.bits_of(
                random.normal(size=(batches, rows + padding, columns + padding)), src
            )
            units = exponents(random, row_units, span), exponents(random, column_units, span)
            yield x, src, *units, np.float32(random.normal(size=bias)), (rows, columns), dst
    # Every exponent from those that leave nothing to those that always overflow.
    row = np.concatenate([landmarks(src), inputs.draws(src, 0, 40)])
    units = np.arange(-290, 291, dtype=np.int32)
    x = np.tile(row, (1, units.size, 1))
    yield x, src, units - 7, 7, np.float32(-0.0), x.shape[1:], dst
    x = np.tile(row[:, None], (1, 1, units.size))
    yield x, src, -7, units + 7, np.float32(0), x.shape[1:], dst
    biases = landmarks("float32").view(np.float32)[:, None]
    x = np.tile(row, (1, biases.size, 1))
    yield x, src, 0, 0, biases, x.shape[1:], dst
    x = inputs.edges(src).reshape(1, 1, -1)
    yield x, src, 0, 0, np.float32(0), x.shape[1:], dst
    count = len(EDGE_EXPONENTS)
    x = inputs.bits_of(np.full((count, count, 16), 1.5), src)
    yield x, src, EDGE_EXPONENTS, EDGE_EXPONENTS[:, None], np.float32(1), (count, 16), dst


def large_narrow_case(shape, by_columns):
    random = np.random.default_rng(0)
    x = spread_values(random, "float32", shape, 1 if by_columns else 2)
    return x, "float32", random.integers(-9, 9, (shape[0], 1)), LEAST_UNIT, by_columns, 16


def large_widen_case(batches, rows, columns):
    random = np.random.default_rng(0)
    x = random.random((batches, rows + 1, columns + 16), np.float32).view(np.uint32)
    units = (random.integers(-70, 70, (batches, length)) for length in (rows, columns))
    bias = random.random((rows, 1), np.float32) * np.float32(1e-38)
    return x, "float32", *units, bias, (rows, columns), "float32"
