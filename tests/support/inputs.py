"""Test inputs as bit patterns. `ms-cast-v3 verify` runs the same ones on the user's device."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from ms_cast_v3._core.bits import Bits, bits_type
from ms_cast_v3._core.patterns import draws, edges, fmod_operands, patterns
from ms_cast_v3._core.table import TYPES, accepted_round_modes

from . import reference

__all__ = ["bits_of", "draws", "edges", "fmod_operands", "option_sets", "patterns", "values_of"]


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
    """The numbers that patterns stand for. bfloat16 comes back as float32."""
    if dtype == "bfloat16":
        return reference.cast(bits, dtype, "float32").view(np.float32)
    return np.asarray(bits).view(dtype)
