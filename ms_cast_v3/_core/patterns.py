"""Inputs that find faults in casts and remainders, as bit patterns. Does not import MindSpore."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

import numpy as np

from .bits import Bits, bits_type
from .table import TYPES

_FLOAT_DIGITS = sorted({row.digits for row in TYPES.values() if row.is_float})


def patterns(dtype: str, seed: int = 0, count: int = 1 << 14) -> Bits:
    """Every pattern of an 8- or 16-bit type; the edges and `count` draws of a wider one."""
    width = 8 * TYPES[dtype].bytes
    if width <= 16:
        return np.arange(1 << width).astype(bits_type(dtype))
    return np.concatenate([edges(dtype), draws(dtype, seed, count)])


def edges(dtype: str) -> Bits:
    """Special values, every type's limits, and ties at every position, with their neighbours."""
    return _edges(dtype).copy()


def draws(dtype: str, seed: int, count: int) -> Bits:
    """Seeded patterns: half uniform bits, half of a size at which casts round rather than clamp."""
    random = np.random.default_rng(seed)
    row, unsigned = TYPES[dtype], bits_type(dtype)
    bits = np.frombuffer(random.bytes(count * row.bytes), unsigned).copy()
    moderate = bits[::2]
    if row.is_float:
        fraction_bits, bias = _fraction_bits_and_bias(dtype)
        fields = random.integers(max(bias - 26, 0), min(bias + 65, 2 * bias + 1), moderate.size)
        moderate &= ~unsigned.type((2 * bias + 1) << fraction_bits)
        moderate |= (fields << fraction_bits).astype(unsigned)
    else:
        signed = moderate.view(f"i{row.bytes}")
        signed >>= random.integers(0, 8 * row.bytes, moderate.size).astype(signed.dtype)
    return bits


def fmod_operands(dtype: str, seed: int = 0, count: int = 1 << 14) -> tuple[Bits, Bits]:
    """Dividends and divisors: all 8-bit pairs, or all pairs of special values and draws."""
    if TYPES[dtype].bytes == 1:
        return _all_pairs(patterns(dtype))
    x, other = draws(dtype, 2 * seed, count), draws(dtype, 2 * seed + 1, count)
    # A divisor just beside its dividend's pattern, or beside a power of two below it, puts the
    # quotient next to an integer, where a rounded division goes wrong.
    random, near = np.random.default_rng(seed), x[::4]
    if TYPES[dtype].is_float:
        halvings = random.integers(0, 30, near.size) << _fraction_bits_and_bias(dtype)[0]
        near = near - halvings.astype(x.dtype)
    else:
        near = near >> random.integers(0, 8 * x.itemsize, near.size).astype(x.dtype)
    other[::4] = near + random.integers(-1, 2, near.size).astype(x.dtype)
    special_x, special_other = _all_pairs(_special_values(dtype))
    return np.concatenate([special_x, x]), np.concatenate([special_other, other])


def _fraction_bits_and_bias(dtype: str) -> tuple[int, int]:
    return TYPES[dtype].digits - 1, TYPES[dtype].bias


def _all_pairs(values: Bits) -> tuple[Bits, Bits]:
    return np.repeat(values, values.size), np.tile(values, values.size)


def _with_neighbours_and_signs(magnitudes: Iterable[int], dtype: str) -> Bits:
    modulus = 1 << (8 * TYPES[dtype].bytes)
    near = {magnitude + step for magnitude in magnitudes for step in (-1, 0, 1)}
    negated = {value + modulus // 2 if TYPES[dtype].is_float else -value for value in near}
    return np.array(sorted({value % modulus for value in near | negated}), bits_type(dtype))


def _special_values(dtype: str) -> Bits:
    if not TYPES[dtype].is_float:
        powers = (1 << place for place in (1, 3, 7, 11, 15, 24, 31, 32, 53, 62, 63))
        return _with_neighbours_and_signs([0, *powers], dtype)
    fraction_bits, bias = _fraction_bits_and_bias(dtype)
    fields = (0, 1, bias - 1, bias, bias + 3, min(bias + 24, 2 * bias), 2 * bias + 1)
    return _with_neighbours_and_signs(
        (2 * field + half << fraction_bits - 1 for field in fields for half in (0, 1)), dtype
    )


def _ties(bits: int, places: Iterable[int]) -> set[int]:
    """`bits`-bit fields that lie halfway when cut at each place, with 0, 1 or all ones above."""
    ties = {0}
    for place in places:
        if 0 < place <= bits:
            half = 1 << (place - 1)
            ties |= {half, 3 * half % (1 << bits), (1 << bits) - half, (1 << bits) - 2 * half}
    return ties


@cache
def _edges(dtype: str) -> Bits:
    if not TYPES[dtype].is_float:
        return _with_neighbours_and_signs(
            (
                (1 << top) + low
                for top in range(8 * TYPES[dtype].bytes)
                for low in _ties(top, (top + 1 - digits for digits in _FLOAT_DIGITS))
            ),
            dtype,
        )
    fraction_bits, bias = _fraction_bits_and_bias(dtype)
    magnitudes = []
    for field in range(2 * bias + 2):
        exponent = field - bias
        # A cast cuts after a narrower format's digits, at the units, or at 2^-24 for float16.
        kept_bits = [*(digits - 1 for digits in _FLOAT_DIGITS), exponent, exponent + 24]
        ties = _ties(fraction_bits, (fraction_bits - kept for kept in kept_bits))
        magnitudes += [(field << fraction_bits) + low for low in ties]
    return _with_neighbours_and_signs(magnitudes, dtype)
