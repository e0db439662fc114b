"""Reads a strided view, such as a transposed tensor, in order and in bounded memory."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ..._core.bits import Bits

# One read of this many elements takes no longer than finding out which of them are needed.
_SMALL_SPAN = 1 << 14

#: Fills an array with the storage's elements from an index on.
Fetch = Callable[[Bits, int], None]


def read_view(
    fetch: Fetch, origin: int, shape: Sequence[int], strides: Sequence[int], start: int, out: Bits
) -> None:
    """Fill the flat `out` with the view's elements from the `start`-th on."""
    inner = math.prod(shape[1:])
    while out.size:
        row, skipped = divmod(start, inner)
        first = origin + row * strides[0]
        if skipped or out.size < inner:
            count = min(inner - skipped, out.size)
            read_view(fetch, first, shape[1:], strides[1:], skipped, out[:count])
        else:
            count = out.size // inner * inner
            axes = [(n, s) for n, s in zip((count // inner, *shape[1:]), strides) if n > 1]
            lengths, steps = zip(*axes or [(1, 0)])
            _read_box(fetch, first, steps, out[:count].reshape(lengths))
        start, out = start + count, out[count:]


def _read_box(fetch: Fetch, origin: int, strides: Sequence[int], out: Bits) -> None:
    """Halves the box along its longest reach until little of what is read goes unused."""
    reaches = [(length - 1) * stride for length, stride in zip(out.shape, strides)]
    span, axis = sum(reaches) + 1, reaches.index(max(reaches))
    length, stride, slice_span = out.shape[axis], strides[axis], span - reaches[axis]
    if span <= max(_SMALL_SPAN, 2 * out.size):
        elements = np.empty(span, out.dtype)
        fetch(elements, origin)
    elif length * slice_span <= 2 * out.size:  # One read a slice, as for a transposed matrix.
        elements = np.empty((length, slice_span), out.dtype)
        for index, run in enumerate(elements):
            fetch(run, origin + index * stride)
        strides = (*strides[:axis], slice_span, *strides[axis + 1 :])
    else:
        half, before = length // 2, (slice(None),) * axis
        _read_box(fetch, origin, strides, out[(*before, slice(half))])
        _read_box(fetch, origin + half * stride, strides, out[(*before, slice(half, None))])
        return
    out[...] = as_strided(elements, out.shape, [step * out.itemsize for step in strides])
