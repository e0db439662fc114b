"""Bit patterns in NumPy arrays, which hold every type, bfloat16 included."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .table import TYPES

Bits = NDArray[Any]


def bits_type(dtype: str) -> np.dtype[Any]:
    """The unsigned NumPy type that holds one pattern of `dtype`."""
    return np.dtype(f"u{TYPES[dtype].bytes}")
