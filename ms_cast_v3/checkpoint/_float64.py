"""Narrows float64, which CastV3 does not take, with a single rounding in any mode."""

from __future__ import annotations

import numpy as np

from .._core import cpu
from .._core.bits import Bits
from .._core.formats import max_exponent
from .._core.losses import Losses

_INFINITY = np.uint32(0x7F800000)
_SIGN = np.uint32(0x80000000)


def narrow_float64(
    bits: Bits, dst: str, round_mode: str | None, saturate: bool
) -> tuple[Bits, Losses]:
    """The patterns of `dst` for the float64 patterns `bits`, and what that loses."""
    before = bits.view(np.float64)
    with np.errstate(all="ignore"):
        result = _narrow(before, dst, round_mode, saturate)
        after = _values(result, dst)
        changed = (before != after) & ~np.isnan(before)
        # A value overflows if half of it still rounds into the top binade, or beyond.
        halves = _values(_narrow(before / 2, dst, round_mode, saturate), dst)
        overflowed = np.count_nonzero(changed & (np.abs(halves) >= 2.0 ** max_exponent(dst)))
        flushed = np.count_nonzero(changed & (after == 0))
        return result, Losses(
            overflowed=overflowed,
            flushed=flushed,
            rounded=np.count_nonzero(changed) - overflowed - flushed,
            nan=np.count_nonzero(np.isnan(before)),
            infinite=np.count_nonzero(np.isinf(before)),
            largest=float(np.abs(before).max(where=np.isfinite(before), initial=0)),
        )


def _values(bits: Bits, dtype: str) -> Bits:
    return cpu.cast(bits, dtype, "float32").view(np.float32).astype(np.float64)


def _narrow(values: Bits, dst: str, round_mode: str | None, saturate: bool) -> Bits:
    # Rounding to odd remembers whether anything was dropped, so rounding that result again, to a
    # narrower type, equals rounding once.
    single = _to_float32(values, round_mode if dst == "float32" else "odd")
    return cpu.cast(single, "float32", dst, round_mode=round_mode, saturate=saturate)


def _to_float32(values: Bits, round_mode: str | None) -> Bits:
    nearest = values.astype(np.float32)
    if round_mode in (None, "none", "rint"):
        return nearest.view(np.uint32)
    magnitude, is_negative = np.abs(values), np.signbit(values)
    below = (nearest.view(np.uint32) & ~_SIGN) - (np.abs(nearest) > magnitude)
    low = below.view(np.float32).astype(np.float64)
    above = below + np.uint32(1)
    high = np.where(above == _INFINITY, 2.0**128, above.view(np.float32).astype(np.float64))
    steps_up = {
        "trunc": False,
        "floor": is_negative,
        "ceil": ~is_negative,
        "round": magnitude >= (low + high) / 2,
        "odd": below % 2 == 0,
    }[round_mode]
    result: Bits = np.where((low < magnitude) & steps_up, above, below) | is_negative * _SIGN
    return result
