"""Inputs that reach every path of the CPU kernels, with the reference's results."""

from functools import cache

import numpy as np

from ms_cast_v3._core.table import TYPES
from tests.support import inputs, reference

FLOAT64_PAIRS = [
    ("int64", "float64"),
    ("float32", "float64"),
    *(("float64", dst) for dst in ("float32", "float16", "bfloat16")),
]

# Shapes of x and the divisor. Between them: runs shorter and longer than a gather's piece and than
# a tile, tiles that end short, divisors shared by all tiles, and every axis alternating.
BROADCASTS = [
    ((), ()),
    ((9001,), ()),
    ((3001, 3), (3,)),
    ((3001, 3), (3001, 1)),
    ((301, 37), (37,)),
    ((301, 37), (301, 1)),
    ((2, 8200), (8200,)),
    ((2, 8200), (2, 1)),
    ((1700, 2, 3), (1700, 1, 3)),
    ((90, 5, 21), (90, 1, 21)),
    ((3, 1500, 3), (3, 1, 3)),
    ((3, 1500, 3), (1500, 1)),
    ((3, 2, 4, 3, 5, 2, 3, 4), (3, 1, 4, 1, 5, 1, 3, 1)),
    ((3, 2, 4, 3, 5, 2, 3, 4), (2, 1, 3, 1, 2, 1, 4)),
]


def by_magnitude(bits, dtype):
    """An order with like sizes side by side: the kernels choose shortcuts a vector at a time."""
    with np.errstate(invalid="ignore"):
        return np.argsort(np.abs(inputs.values_of(bits, dtype).astype(np.float64)), kind="stable")


@cache
def cast_patterns(src):
    """Every pattern of a narrow type; for a wide one, a mixed sample and the same in order."""
    x = inputs.patterns(src)
    return x if TYPES[src].bytes <= 2 else np.concatenate([x, x[by_magnitude(x, src)]])


def cast_expected(src, dst, mode=None, saturate=False):
    return reference.cast(cast_patterns(src), src, dst, mode, saturate)


@cache
def fmod_case(dtype):
    """(x, other, expected): a mixed sample, then in order of quotient, then of operand size."""
    x, other = inputs.fmod_operands(dtype)
    if TYPES[dtype].bytes > 1:
        with np.errstate(all="ignore"):
            a, b = (np.abs(inputs.values_of(each, dtype).astype(np.float64)) for each in (x, other))
            order = np.concatenate([np.arange(x.size), *map(np.argsort, (a / b, np.maximum(a, b)))])
        x, other = x[order], other[order]
    return x, other, reference.fmod(x, other, dtype)


def broadcast_case(dtype, shape, other_shape):
    """(x, other, expected), with divisors so varied that a misplaced one shows."""
    random = np.random.default_rng(0)
    x = inputs.bits_of(random.integers(64, 128, shape), dtype)
    other = inputs.bits_of(random.integers(2, 64, other_shape), dtype)
    x, other = np.asarray(x).reshape(shape), np.asarray(other).reshape(other_shape)
    return x, other, reference.fmod(x, other, dtype)
