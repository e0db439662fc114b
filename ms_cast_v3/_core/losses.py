"""Casts between float types that count what they lose. Does not import MindSpore."""

from __future__ import annotations

import ctypes
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from . import cpu
from .bits import Bits, bits_type
from .formats import overflow_thresholds
from .table import DEFAULT_ROUND_MODE, ROUND_MODES, TYPES


class Losses(NamedTuple):
    """What a cast did to some values. The first three counts never share a value."""

    #: Beyond the target's range as IEEE 754 defines it, even where the result is finite.
    overflowed: int = 0
    #: Not zero before, zero after.
    flushed: int = 0
    #: Changed in any other way.
    rounded: int = 0
    #: The rest describe the source; `largest` is its largest finite magnitude.
    nan: int = 0
    infinite: int = 0
    largest: float = 0.0

    def merged(self, other: Losses) -> Losses:
        counts = (mine + theirs for mine, theirs in zip(self[:-1], other[:-1]))
        return Losses._make([*counts, max(self.largest, other.largest)])


class _NativeLosses(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int64) for name in Losses._fields[:-1]),
        ("largest", ctypes.c_float),
    )


@cache
def _entry() -> Any:
    entry = cpu.library().ms_cast_v3_cast_counting
    pointers = [ctypes.c_void_p] * 2
    entry.argtypes = [*pointers, ctypes.c_size_t, *[ctypes.c_int] * 4, *pointers]
    entry.restype = ctypes.c_char_p
    return entry


@cache
def _thresholds(dst: str, round_mode: str | None) -> Any:
    return (ctypes.c_float * 2)(*map(abs, overflow_thresholds(dst, round_mode)))


def cast_counting(
    x: Bits,
    src: str,
    dst: str,
    *,
    round_mode: str | None = None,
    saturate: bool = False,
    out: Bits | None = None,
) -> tuple[Bits, Losses]:
    """`cpu.cast` among float16, bfloat16 and float32, on this thread alone, and its losses."""
    y = np.empty(x.shape, bits_type(dst)) if out is None else out
    for array, dtype in ((x, src), (y, dst)):
        if not array.flags.c_contiguous or array.nbytes != x.size * TYPES[dtype].bytes:
            raise ValueError(f"expected {x.size} contiguous elements of {dtype}")
    if not y.flags.writeable or np.may_share_memory(x, y):
        raise ValueError("out must be writable, and apart from x")
    mode = DEFAULT_ROUND_MODE if round_mode is None else ROUND_MODES[round_mode].cann
    cast = (x.ctypes.data, y.ctypes.data, x.size, TYPES[src].cann, TYPES[dst].cann, mode, saturate)
    losses = _NativeLosses()
    cpu.check(_entry()(*cast, _thresholds(dst, round_mode), ctypes.byref(losses)))
    return y, Losses._make(getattr(losses, name) for name in Losses._fields)
