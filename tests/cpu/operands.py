"""Inputs that reach every path of the CPU kernels, with the reference's results."""

from functools import cache

import numpy as np

from tests.support import inputs, reference
from tests.support.spec import ALL_PAIRS, FLOATS, TYPES

# With the one that only fmod uses.
CAST_PAIRS = [*ALL_PAIRS, ("int64", "float64")]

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

# Shapes of x and the scale, and the block. Between them: scales read in place and gathered, rows
# and blocks that are whole steps of 16 or not, ragged edges, and outer axes that broadcast.
SCALINGS = [
    ((), (), None),
    ((2501,), (), None),
    ((2501,), (2501,), None),
    ((7, 192), (192,), None),
    ((7, 192), (7, 1), None),
    ((3, 1100), (1100,), None),
    ((3, 1100), (3, 1), None),
    ((701, 3), (3,), None),
    ((701, 3), (701, 1), None),
    ((5, 4, 80), (5, 1, 80), None),
    ((3, 2, 4, 3, 2, 2, 3, 4), (3, 1, 4, 1, 2, 1, 3, 1), None),
    ((3, 2, 4, 3, 2, 2, 3, 4), (2, 1, 3, 1, 2, 1, 4), None),
    ((9, 96), (9, 6), (1, 16)),
    ((9, 80), (9, 3), (1, 32)),
    ((9, 75), (9, 3), (1, 32)),
    ((130, 272), (2, 3), (128, 128)),
    ((129, 129), (2, 2), (128, 128)),
    ((11, 64), (3, 64), (4, 1)),
    ((11, 64), (3, 1), (4, 64)),
    ((11, 23), (4, 5), (3, 5)),
    ((5, 7), (1, 1), (2**62, 2**63 - 1)),
    ((3, 2, 10, 64), (2, 3, 2), (4, 32)),
    ((3, 2, 10, 64), (3, 1, 3, 1), (4, 128)),
    ((3, 2, 8, 64), (3, 2, 2, 2), (4, 32)),
]

# A dense shape and a view of it. Between them: rows read in place and gathered, whole and ragged
# tiles of a transpose, and strides that are negative or zero.
VIEWS = {
    "every other": ((9001,), lambda x: x[::2]),
    "reversed": ((9001,), lambda x: x[::-1]),
    "rows of whole blocks": ((700, 300), lambda x: x[:, 5:261]),
    "long rows": ((70, 3000), lambda x: x[::-1, :2051]),
    "short rows": ((3000, 9), lambda x: x[:, :3]),
    "transpose": ((1100, 301), np.transpose),
    "narrow transpose": ((19, 3001), np.transpose),
    "transpose with gaps": ((300, 301), lambda x: x[::-2, ::3].T),
    "batch of transposes": ((3, 130, 70), lambda x: x.transpose(0, 2, 1)),
    "all axes reversed": ((20, 3, 2, 40), np.transpose),
    "channels last": ((3, 50, 51), lambda x: x.transpose(1, 2, 0)),
    "one value": ((1,), lambda x: np.broadcast_to(x, (70, 130))),
    "repeated rows": ((37,), lambda x: np.broadcast_to(x, (300, 37))),
    "repeated columns": ((300, 1), lambda x: np.broadcast_to(x, (300, 37))),
    "repeated transpose": ((40, 30), lambda x: np.broadcast_to(x.T[:, None], (30, 3, 40))),
    "empty": ((5, 5), lambda x: x.T[:0]),
}


def by_magnitude(bits, dtype):
    """An order with like sizes side by side: the kernels choose shortcuts a vector at a time."""
    with np.errstate(invalid="ignore"):
        return np.argsort(np.abs(inputs.values_of(bits, dtype).astype(np.float64)), kind="stable")


def beside(values):
    patterns = np.asarray(values, np.float64).view(np.uint64)
    return np.concatenate([patterns - 1, patterns, patterns + 1])


def around_ties(dtype):
    """float64 on and just beside some of a narrower float's values, and the ties after them."""
    limits = inputs.bits_of([0.0, -0.0, np.inf, -np.inf], dtype)
    sample = np.random.default_rng(0).choice(inputs.patterns(dtype), 1000)
    below = np.concatenate([limits - 2, limits - 1, limits, limits + 1, sample])
    low, high = (reference.cast(b, dtype, "float64").view(np.float64) for b in (below, below + 1))
    with np.errstate(invalid="ignore"):
        return beside([*low, *(low + high) / 2])


def around_halves():
    """float64 on and just beside the integers and the ties near each power of two."""
    values = 2.0 ** np.arange(-1, 66)[:, None] + np.arange(-1.5, 2, 0.5)
    return beside([*values.ravel(), *-values.ravel()])


@cache
def cast_patterns(src):
    """Every pattern of a narrow type; for a wide one, a mixed sample and the same in order."""
    x = inputs.patterns(src)
    if (
        src == "float64"
    ):  # Its loops take no shortcuts, and the sample is several times the others'.
        return np.concatenate([x[::3], *map(around_ties, FLOATS), around_halves()])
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


def scaled_case(src, dst, shape, scale_shape, block):
    """(x, scale, expected), with scales so varied that a misplaced one shows."""
    random = np.random.default_rng(0)
    x = np.asarray(random.choice(inputs.patterns(src), shape))
    scale = np.array(random.uniform(0.1, 4, scale_shape), np.float32).view(np.uint32)
    return x, scale, reference.scaled_cast(x, src, scale, dst, block)


def edge_scaled_case(src, dst, saturate, count):
    """(x, scale, expected): up to `count` patterns in a row for each edge scale."""
    patterns, scale = inputs.patterns(src), inputs.edge_scales()[:, None]
    if patterns.size > count:
        sample = np.random.default_rng(0).choice(patterns, count)
        patterns = np.concatenate([inputs.edges(src), sample])[:count]
    x = np.tile(patterns, (scale.size, 1))
    return x, scale, reference.scaled_cast(x, src, scale, dst, saturate=saturate)
