"""The range of each float type."""

from __future__ import annotations

import math

from .table import TYPES, rule_of


def max_exponent(dtype: str) -> int:
    """The exponent of a float type's largest power of two."""
    row = TYPES[dtype]
    return row.bias + {"ieee": 0, "nan_only": 1}[row.specials]


def overflow_thresholds(
    dtype: str, round_mode: str | None, wide: str = "float32"
) -> tuple[float, float]:
    """The values of `wide` at and beyond which rounding to `dtype` overflows: (lower, upper)."""
    if TYPES[dtype].digits >= TYPES[wide].digits:
        return -math.inf, math.inf
    beyond_range = 2.0 ** (max_exponent(dtype) + 1)
    last_place = beyond_range / 2 ** TYPES[dtype].digits
    when_rounded_away = beyond_range - last_place + beyond_range / 2 ** TYPES[wide].digits
    halfway = beyond_range - last_place / 2
    lower, upper = {
        "rint": (halfway, halfway),
        "round": (halfway, halfway),
        "floor": (when_rounded_away, beyond_range),
        "ceil": (beyond_range, when_rounded_away),
        "trunc": (beyond_range, beyond_range),
        "odd": (beyond_range, beyond_range),
    }[rule_of(round_mode, dtype)]
    lower, upper = (
        math.inf if each >= 2 << max_exponent(wide) else each for each in (lower, upper)
    )
    return -lower, upper
