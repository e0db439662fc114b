"""Test inputs as bit patterns. `ms-cast-v3 verify` runs the same ones on the user's device."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from ms_cast_v3._core.patterns import draws, edges, fmod_operands

from . import reference
from .spec import FLOAT8S, TYPES, Bits, accepted_round_modes, bits_type

__all__ = ["draws", "edges", "fmod_operands"]


def patterns(dtype: str, seed: int = 0, count: int = 1 << 14) -> Bits:
    """Every pattern of an 8- or 16-bit type; the edges and `count` draws of a wider one."""
    if TYPES[dtype].bytes <= 2:
        return np.arange(256 ** TYPES[dtype].bytes).astype(bits_type(dtype))
    return np.concatenate([edges(dtype), draws(dtype, seed, count)])


def edge_scales() -> Bits:
    """float32 scales: special values, the limits, and factors whose products round twice."""
    ordinary = [1, -1, 2.0**-14, 2.0**15, 2.0**-100, 2.0**112, 1 / 448, -3.3e-4, 0.1, 1.5, 1e30]
    beside_one = [0x3F7FFFFF, 0x3F800001, 0x3F801000, 0x3F808000]
    limits = [1, 0x00400000, 0x807FFFFF, 0x00800000, 0x7F000000, 0x7F7FFFFF]
    special = [0, 0x80000000, 0x7F800000, 0xFF800000, 0x7FC00000, 0x7F800001]
    return np.append(bits_of(ordinary, "float32"), np.uint32([*beside_one, *limits, *special]))


def option_sets(src: str, dst: str) -> list[tuple[str | None, bool]]:
    """Every (round_mode, saturate) that the cast takes, the default first."""
    modes = (None, *accepted_round_modes(src, dst))
    return [(mode, saturate) for saturate in (False, True) for mode in modes]


def bits_of(values: ArrayLike, dtype: str) -> Bits:
    """The patterns of Python or NumPy numbers in `dtype`, rounded to nearest if it is a float."""
    if TYPES[dtype].is_float:
        return reference.cast(np.array(values, np.float64).view(np.uint64), "float64", dtype)
    return np.array(values, dtype).view(bits_type(dtype))


def values_of(bits: Bits, dtype: str) -> Bits:
    """The numbers that patterns stand for. bfloat16 and FP8 come back as float32."""
    if dtype in ("bfloat16", *FLOAT8S):
        return reference.cast(bits, dtype, "float32").view(np.float32)
    return np.asarray(bits).view(dtype)
