"""Small inputs on which other cast and fmod implementations have given wrong answers."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .spec import Bits, bits_type


class CastCase(NamedTuple):
    name: str
    src: str
    dst: str
    x: Bits
    expected: Bits


class FmodCase(NamedTuple):
    name: str
    dtype: str
    x: Bits
    other: Bits
    expected: Bits
    #: The Python number that `other` was rounded from, where the case is about that rounding.
    scalar: float | None


def _cast(name: str, src: str, dst: str, results: dict[int, int]) -> CastCase:
    x, expected = (
        np.array([*results], bits_type(src)),
        np.array([*results.values()], bits_type(dst)),
    )
    return CastCase(name, src, dst, x, expected)


def _fmod(
    name: str, dtype: str, *rows: tuple[int, int, int], scalar: float | None = None
) -> FmodCase:
    x, other, expected = np.array(rows, bits_type(dtype)).T.copy()
    return FmodCase(name, dtype, x, other, expected, scalar)


CAST_CASES = (
    _cast("rounds_rather_than_drops_the_low_half", "float32", "bfloat16", {0x3E89CCD5: 0x3E8A}),
    # By way of float32 these land on a false tie and give 0x4B82.
    _cast("int64_rounds_once", "int64", "bfloat16", {0x0102FFFF: 0x4B81}),
    _cast("int32_rounds_once", "int32", "bfloat16", {0x0102FFFF: 0x4B81}),
    _cast(
        "ties_go_to_even", "float32", "float16", {0x34200000: 2, 0x34600000: 4, 0x40001000: 0x4000}
    ),
    _cast("2101_ties_to_2100", "int64", "float16", {2101: 0x681A}),
    _cast(
        "overflow_starts_at_65520", "float32", "float16", {0x477FEF00: 0x7BFF, 0x477FF000: 0x7C00}
    ),
    # x86 gives the minimum for NaN and for either infinity.
    _cast("nan_and_infinity_to_int32", "float32", "int32", {0x7FC00000: 0, 0x7F800000: 2**31 - 1}),
    _cast("infinity_to_int64", "float32", "int64", {0x7F800000: 2**63 - 1}),
    # Arm's instruction gives 0.
    _cast("minus_two_wraps_to_254", "float32", "uint8", {0xC0000000: 254}),
    _cast("any_true_byte_is_one", "bool", "float32", {0xFF: 0x3F800000, 0: 0}),
    _cast("a_subnormal_is_true", "float32", "bool", {1: 1}),
)

# Rows are (x, other, remainder).
FMOD_CASES = (
    # 0.84 / 0.02 rounds up to 42, so x - other * trunc(x / other) gives 0.
    _fmod("quotient_just_under_42", "float32", (0x3F570A3D, 0x3CA3D70A, 0x3CA3D706)),
    # The same formula gives -64 for 1e9 and pi.
    _fmod("large_quotient", "float32", (0x4E6E6B28, 0x40490FDB, 0x3F8318D2)),
    _fmod("low_bits_of_int32", "int32", (0x1919D427, 2, 1)),
    _fmod("minimum_by_minus_one", "int32", (0x80000000, 0xFFFFFFFF, 0)),
    _fmod("infinite_divisor", "float32", (0x3F800000, 0x7F800000, 0x3F800000)),
    _fmod("float_by_zero", "float32", (0x3F800000, 0, 0x7FC00000)),
    _fmod("integer_by_zero", "int64", (2**64 - 3, 0, 2**64 - 3)),
    _fmod(
        "scalar_rounds_to_bfloat16",
        "bfloat16",
        (0x3FDA, 0x3FDA, 0),
        (0xBFDA, 0x3FDA, 0x8000),
        scalar=1.7,
    ),
    _fmod("scalar_rounds_to_float16", "float16", (0x44FB, 0x409A, 0x3610), scalar=2.3),
)
