"""Reads a strided view, such as a transposed tensor, in bounded memory and with few system calls.

The view is cut into tiles whose runs are long both in the storage and in the dense result. A tile
is read as it is stored, and then put in order a strip at a time, so that the strip stays in cache.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..._core import cpu
from ..._core.bits import Bits
from .ranges import CHUNK_BYTES, Buffers, Reader

# A tile is this large only if a smaller one would take many more system calls.
TILE_BYTES = 64 << 20
_SMALL_TILE_BYTES = 4 << 20
#: More threads would add a tile each, and only wait for the interpreter's lock between reads.
MAX_TILE_THREADS = 2
# What it costs to start a run, as the number of bytes that could be moved in that time.
READ_COST = 4 << 10
_WRITE_COST = 16 << 10
_CACHE_LINE = 64
_SAME_WIDTH = {1: "uint8", 2: "int16", 4: "int32", 8: "int64"}

Shape = tuple[int, ...]


class Box(NamedTuple):
    """Some consecutive indices on each axis."""

    corner: Shape
    shape: Shape

    def split(self, most: Shape) -> Iterator[Box]:
        axes = (
            [(first + start, min(step, length - start)) for start in range(0, length, step)]
            for first, length, step in zip(self.corner, self.shape, most)
        )
        return (Box(*zip(*ranges)) for ranges in itertools.product(*axes))

    def slices(self, within: Box) -> tuple[slice, ...]:
        starts = (mine - theirs for mine, theirs in zip(self.corner, within.corner))
        return tuple(slice(start, start + n) for start, n in zip(starts, self.shape))


class View(NamedTuple):
    """Offsets and strides are in bytes."""

    offset: int
    width: int
    shape: Shape
    strides: Shape

    @classmethod
    def of(cls, offset: int, width: int, shape: Shape, element_strides: Shape) -> View:
        axes = [(n, stride * width) for n, stride in zip(shape, element_strides) if n > 1]
        return cls(offset, width, *zip(*axes or [(1, 0)]))

    def tiles(self, box: Box | None = None) -> Iterator[Box]:
        box = box or Box((0,) * len(self.shape), self.shape)
        return box.split(_fitted(self._replace(offset=0), box.shape, TILE_BYTES, READ_COST))

    def strips(self, reader: Reader, buffers: Buffers, tile: Box) -> Iterator[tuple[Box, Bits]]:
        """The parts of a tile with their values, which are dense and last until the next part."""
        span, apart = _runs(self, tile.shape, READ_COST)
        first = self.offset + sum(index * step for index, step in zip(tile.corner, self.strides))
        offsets = _grid(first, [(tile.shape[axis], self.strides[axis]) for axis in apart])
        memory = buffers.take("tile", np.uint8, len(offsets) * span)
        reader.read_runs(memory.data, offsets)
        strides = list(self.strides)
        for axis in reversed(apart):
            strides[axis], span = span, span * tile.shape[axis]
        stored: Bits = np.ndarray(tile.shape, f"u{self.width}", memory.data, strides=strides)
        packed = self._replace(offset=0, strides=tuple(strides))
        same = _SAME_WIDTH[self.width]
        for strip in tile.split(_fitted(packed, tile.shape, CHUNK_BYTES, _CACHE_LINE)):
            dense = buffers.take("source", stored.dtype, *strip.shape)
            yield strip, cpu.cast(stored[strip.slices(tile)], same, same, out=dense)

    def starts(self, box: Box) -> list[int]:
        """Where each of the box's equal runs of elements starts in the dense result."""
        steps = [math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape))]
        first = sum(index * step for index, step in zip(box.corner, steps))
        return _grid(first, list(zip(box.shape[: _last_cut(self, box.shape)], steps)))

    def read_into(self, reader: Reader, buffers: Buffers, out: Bits, start: int) -> None:
        """Fill the flat `out` with the view's elements from the `start`-th on."""
        while out.size:
            box = self._largest_box(start, out.size)
            count = math.prod(box.shape)
            part = out[:count].reshape(box.shape)
            for tile in self.tiles(box):
                for strip, values in self.strips(reader, buffers, tile):
                    part[strip.slices(box)] = values
            start, out = start + count, out[count:]

    def _largest_box(self, start: int, most: int) -> Box:
        """One that is a single run of at most `most` elements, from the `start`-th on."""
        corner = tuple(map(int, np.unravel_index(start, self.shape)))
        shape = [1] * len(corner)
        for axis in reversed(range(len(corner))):
            shape[axis] = min(self.shape[axis] - corner[axis], most // math.prod(shape))
            if shape[axis] < self.shape[axis]:
                break
        return Box(corner, tuple(shape))


def _grid(first: int, axes: Sequence[tuple[int, int]]) -> list[int]:
    """The positions that these lengths and steps reach, with the last axis running fastest."""
    positions = [first]
    for length, step in axes:
        positions = [each + index * step for each in positions for index in range(length)]
    return positions


def _runs(view: View, shape: Shape, cost: int) -> tuple[int, list[int]]:
    """The bytes in each run that a box of this shape is read in, and the axes between its runs.

    A run passes over any gap that costs less than a new run.
    """
    span, axes = view.width, sorted(range(len(shape)), key=lambda axis: -view.strides[axis])
    while axes and (shape[axes[-1]] == 1 or view.strides[axes[-1]] - span <= cost):
        axis = axes.pop()
        span += (shape[axis] - 1) * view.strides[axis]
    return span, axes


def _last_cut(view: View, shape: Shape) -> int:
    """A box is written in one run for each index of the axes before this one."""
    return max((axis for axis, n in enumerate(shape) if n < view.shape[axis]), default=0)


@lru_cache(maxsize=256)
def _fitted(view: View, shape: Shape, limit: int, read_cost: int) -> Shape:
    """Halves the shape on its cheapest axis until a box fits, and then while that costs little."""

    def reads(shape: Shape) -> tuple[int, int]:
        span, apart = _runs(view, shape, read_cost)
        return math.prod(shape[axis] for axis in apart), span

    def cost_of_an_element(shape: Shape) -> float:
        (count, span), writes = reads(shape), math.prod(shape[: _last_cut(view, shape)])
        return (count * (span + read_cost) + writes * _WRITE_COST) / math.prod(shape)

    def nbytes(shape: Shape) -> int:
        return max(math.prod(reads(shape)), math.prod(shape) * view.width)

    while nbytes(shape) > min(limit, _SMALL_TILE_BYTES):
        halves = (
            (*shape[:axis], (n + 1) // 2, *shape[axis + 1 :])
            for axis, n in enumerate(shape)
            if n > 1
        )
        half = min(halves, key=cost_of_an_element)
        if nbytes(shape) <= limit and cost_of_an_element(half) > 1.05 * cost_of_an_element(shape):
            break
        shape = half
    return shape
