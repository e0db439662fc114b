"""The cast of one number. Does not import MindSpore."""

from __future__ import annotations

import math
from numbers import Integral, Real

import numpy as np

from . import cpu
from .bits import Bits
from .options import resolve_dtype, resolve_round_mode
from .table import TYPES


def python_number(value: object) -> int | float | None:
    """A real Python or NumPy scalar as a bool, int or float; None for anything else."""
    if isinstance(value, (bool, np.bool_)):
        return bool(value)
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real):
        return float(value)
    # NumPy does not know bfloat16 scalars, MindSpore's or ml_dtypes', as real numbers.
    if isinstance(value, np.generic) and value.dtype.name == "bfloat16":
        return float(np.asarray(value, np.float32))
    return None


def float_bits(number: float, dtype: str) -> Bits:
    """The 0-d pattern of a float type nearest to an int or a float, rounded once."""
    if isinstance(number, int):
        magnitude = abs(number)
        dropped = magnitude.bit_length() - TYPES["float64"].digits
        if dropped > 0 and dtype != "float64":
            # Rounded to odd, which the second rounding cannot mistake for a tie.
            magnitude = (magnitude >> dropped | (magnitude % (1 << dropped) != 0)) << dropped
        try:
            value = float(magnitude)
        except OverflowError:
            value = math.inf
        number = -value if number < 0 else value
    return cpu.cast(np.array(number, np.float64), "float64", dtype)


def scalar_cast(value: float, dst_type: object, round_mode: str | None = None) -> int | float:
    """Cast one number by the rules of `cast_v3`, as AscendC's scalar Cast does.

    AscendC's has only float to half with "odd", and float to int32 with "round", "ceil", "floor" or
    "rint". The Atlas 200I/500 A2, the first Atlas training series and the inference series' Vector
    Core lack it altogether.

    Args:
        value: a real number. It is first rounded to float32, to nearest with ties to even.
        dst_type: the target type, in any form that `cast_v3` takes.
        round_mode: a mode's name, such as "odd" or "CAST_ODD", or None for the default.

    Returns:
        A Python float, int or bool with exactly the value that the target type would hold.

    Example:
        >>> scalar_cast(3.14159, "half", "CAST_ODD"), scalar_cast(2.5, "int32", "round")
        (3.142578125, 3)
    """
    number = python_number(value)
    if number is None:
        raise TypeError(f"value must be a real number, got {type(value).__name__}")
    dst = resolve_dtype(dst_type)
    mode = resolve_round_mode(round_mode, "float32", dst)
    source = float_bits(number, "float32")
    bits = cpu.cast(source, "float32", dst, round_mode=mode)
    if dst == "bfloat16":
        bits, dst = cpu.cast(bits, dst, "float32"), "float32"
    result: int | float = bits.view(dst).item()
    return result
