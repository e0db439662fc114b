"""Casts between float types that count what they lose. Does not import MindSpore."""

from __future__ import annotations

import ctypes
from typing import NamedTuple

import numpy as np

from . import cpu
from .bits import Bits
from .table import SCALE_TYPE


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
        ("largest", ctypes.c_double),
    )


def cast_counting(
    x: Bits,
    src: str,
    dst: str,
    *,
    round_mode: str | None = None,
    saturate: bool = False,
    out: Bits | None = None,
) -> tuple[Bits, Losses]:
    """`cpu.cast` between float types, on this thread alone, and its losses."""
    return scaled_cast_counting(
        x, src, None, dst, round_mode=round_mode, saturate=saturate, out=out
    )


def scaled_cast_counting(
    x: Bits,
    src: str,
    scale: Bits | None,
    dst: str,
    *,
    block: tuple[int, int] | None = None,
    round_mode: str | None = None,
    saturate: bool = False,
    out: Bits | None = None,
) -> tuple[Bits, Losses]:
    """`cast_counting` of the float32 products that `cpu.scaled_cast` forms, or with no scale of x.

    The products are the source that the losses describe: one beyond float32 counts as infinite.
    """
    x = cpu.dense("x", x, src)
    scale = None if scale is None else cpu.dense("scale", scale, SCALE_TYPE)
    y = cpu.output(out, dst, x.shape)
    if any(each is not None and np.may_share_memory(each, y) for each in (x, scale)):
        raise ValueError("out must lie apart from the inputs")
    arrays = (None if each is None else id(each) + cpu.FIELDS for each in (x, scale, y))
    types = cpu.element_type(src).cann, cpu.element_type(dst).cann
    options = *cpu.block_lengths(block), cpu.mode_number(round_mode), bool(saturate)
    losses = _NativeLosses()
    entry = cpu.library().ms_cast_v3_cast_with_losses
    cpu.check(entry(*arrays, *types, *options, ctypes.byref(losses)))
    return y, Losses._make(getattr(losses, name) for name in Losses._fields)
