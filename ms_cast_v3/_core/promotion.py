"""The type in which fmod computes, and a whole number as its divisor."""

from __future__ import annotations

import numpy as np

from .bits import Bits, bits_type
from .table import MOD_TYPES, TYPES

_RANK = {"bool": 0, "unsigned": 1, "signed": 1, "float": 2}


def promote(x: str, other: str) -> str:
    """CANN's rule for two tensors: the higher kind wins, or the narrowest type that holds both."""
    if x == other == "bool":
        raise TypeError("fmod is not defined for bool with bool; cast x to an integer type")
    first, second = TYPES[x], TYPES[other]
    if _RANK[first.kind] != _RANK[second.kind]:
        return max(first, second, key=lambda row: _RANK[row.kind]).name
    if first.bytes != second.bytes or first is second:
        return max(first, second, key=lambda row: row.bytes).name
    # int8 with uint8, or float16 with bfloat16.
    return next(
        name
        for name in MOD_TYPES
        if TYPES[name].is_float == first.is_float and TYPES[name].bytes == 2 * first.bytes
    )


def promote_with_scalar(x: str, scalar: type) -> str:
    """A scalar takes the tensor's type, unless it is of a higher kind."""
    if scalar is float and not TYPES[x].is_float:
        return "float32"
    return promote(x, "int64" if scalar is int else "bool") if x == "bool" else x


def check_in_place(x: str, promoted: str) -> None:
    if _RANK[TYPES[promoted].kind] > _RANK[TYPES[x].kind]:
        raise TypeError(
            f"fmod_ cannot store a {promoted} result in x, which is {x}; use fmod instead"
        )


def integer_divisor(number: int, dtype: str) -> Bits:
    """The 0-d pattern of an integer type that stands for a Python divisor."""
    # The divisor's sign does not matter. One beyond every value of the type leaves x as it is,
    # and so does 0. In between lies only the magnitude of the minimum, which wraps to the minimum.
    magnitude = abs(number)
    largest = (1 << TYPES[dtype].digits) - (TYPES[dtype].kind == "unsigned")
    return np.array(magnitude if magnitude <= largest else 0, bits_type(dtype))
