"""The range of each type, and exact rounding of one Python number. Does not import MindSpore."""

from __future__ import annotations

import math
from fractions import Fraction

from .table import TYPES, rule_of


def max_exponent(dtype: str) -> int:
    """The exponent of a float type's largest power of two."""
    row = TYPES[dtype]
    return row.bias + {"ieee": 0, "nan_only": 1}[row.specials]


def nearest(number: float, dtype: str) -> float:
    """The value of a float type nearest to an int or float, rounded once with ties to even."""
    if number == 0 or (isinstance(number, float) and not math.isfinite(number)):
        return float(number)
    magnitude = abs(Fraction(number))
    # The denominator is a power of two, so this is the floor of the logarithm.
    exponent = magnitude.numerator.bit_length() - magnitude.denominator.bit_length()
    last_place = Fraction(2) ** (max(exponent, 1 - TYPES[dtype].bias) + 1 - TYPES[dtype].digits)
    rounded = round(magnitude / last_place) * last_place
    result = math.inf if rounded >= 2 << max_exponent(dtype) else float(rounded)
    return -result if number < 0 else result


def overflow_thresholds(dtype: str, round_mode: str | None) -> tuple[float, float]:
    """The float32 values at and beyond which rounding to `dtype` overflows: (lower, upper)."""
    beyond_range = 2.0 ** (max_exponent(dtype) + 1)
    last_place = beyond_range / 2 ** TYPES[dtype].digits
    when_rounded_away = beyond_range - last_place + beyond_range / 2 ** TYPES["float32"].digits
    halfway = beyond_range - last_place / 2
    lower, upper = {
        "rint": (halfway, halfway),
        "round": (halfway, halfway),
        "floor": (when_rounded_away, beyond_range),
        "ceil": (beyond_range, when_rounded_away),
        "trunc": (beyond_range, beyond_range),
        "odd": (beyond_range, beyond_range),
    }[rule_of(round_mode, dtype)]
    return -nearest(lower, "float32"), nearest(upper, "float32")
