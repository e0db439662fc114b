"""An FP8 or FP4 weight with its scales, and its values a piece at a time."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from ..._core import cpu, losses
from ..._core.bits import Bits, bits_type
from ..._core.losses import Losses
from .._cast import Cast, Sink
from .._formats.ranges import Buffers, Extent, Readers
from .._formats.weights import BITS, StoredTensor
from .encodings import E8M0, FLOAT4, Block, Encoding

BAND_VALUES = 1 << 19
# A transposed matrix is read in tall bands and cast in strips, so that the writes are long.
TALL_BAND_VALUES = 1 << 25
_TALL_BAND_ROWS = 1 << 13
_STRIP_COLUMNS = 128


class Band(NamedTuple):
    """Rows of one matrix that share a row of blocks, or fill several."""

    matrix: int
    start: int
    stop: int


class Scaled(NamedTuple):
    """A stack of matrices of codes, each with a grid of scales."""

    #: The name and the shape are those of the plain weight.
    name: str
    dtype: str
    shape: tuple[int, ...]
    encoding: Encoding
    codes: StoredTensor
    scale: StoredTensor | None
    global_scale: StoredTensor | None
    #: The codes as matrices, rows and columns.
    stack: tuple[int, int, int]
    block: Block

    @property
    def nbytes(self) -> int:
        return self.codes.nbytes

    @property
    def row_bytes(self) -> int:
        return self.stack[2] * BITS[self.dtype] // 8

    def bands(self) -> Iterator[Band]:
        matrices, rows, columns = self.stack
        if self.encoding.is_transposed:
            height = min(TALL_BAND_VALUES // columns, _TALL_BAND_ROWS)
        else:
            height = BAND_VALUES // columns
        whole_blocks = max(height // self.block[0], 1) * self.block[0]
        for matrix in range(matrices):
            for blocks in Extent(0, rows).split(whole_blocks):
                for band in blocks.split(max(height, 1)):
                    yield Band(matrix, band.offset, band.end)

    def scales(self, readers: Readers, band: Band) -> Bits:
        """The band's grid of float32 scales, with the global one folded in."""
        (_, rows, columns), (height, width) = self.stack, self.block
        grid_rows, grid_columns = -(-rows // height), -(-columns // width)
        first, end = band.start // height, -(-band.stop // height)
        if self.scale is None:
            return np.ones((end - first, grid_columns), np.float32)
        start = (band.matrix * grid_rows + first) * grid_columns
        grid = _floats(readers, self.scale, start, (end - first) * grid_columns)
        if self.global_scale is not None:
            index = band.matrix % self.global_scale.size
            with np.errstate(all="ignore"):
                grid = self.encoding.combine(grid, _floats(readers, self.global_scale, index, 1))
        return grid.reshape(-1, grid_columns)

    def dequantize(
        self, readers: Readers, buffers: Buffers, band: Band, cast: Cast, sink: Sink
    ) -> Losses:
        _, rows, columns = self.stack
        height, first_row = band.stop - band.start, band.matrix * rows + band.start
        codes = buffers.take("source", np.uint8, height, self.row_bytes)
        self.codes.read_into(readers, codes, first_row * self.row_bytes)
        scales = self.scales(readers, band)
        if not self.encoding.is_transposed:
            result, lost = self._multiply(buffers, codes, scales, cast)
            sink(result, [first_row * columns])
            return lost
        total, bits, width = Losses(), BITS[self.dtype], self.block[1]
        for strip in Extent(0, columns).split(_STRIP_COLUMNS):
            result, lost = self._multiply(
                buffers,
                _columns(codes, strip.offset * bits // 8, strip.end * bits // 8),
                _columns(scales, strip.offset // width, -(-strip.end // width)),
                cast,
            )
            total = total.merged(lost)
            turned = buffers.take("turned", result.dtype, strip.length, height)
            cpu.cast(result.T, cast.dst, cast.dst, out=turned)
            start = (band.matrix * columns + strip.offset) * rows + band.start
            sink(
                turned,
                [start] if height == rows else range(start, start + strip.length * rows, rows),
            )
        return total

    def _multiply(
        self, buffers: Buffers, codes: Bits, scales: Bits, cast: Cast
    ) -> tuple[Bits, Losses]:
        src = self.dtype
        if src == FLOAT4:
            wide = buffers.take("unpacked", np.uint8, len(codes), 2 * codes.shape[1])
            src, codes = "float8_e4m3fn", cpu.unpack_float4(codes, out=wide)
        result, lost = losses.scaled_cast_counting(
            codes,
            src,
            scales,
            cast.dst,
            block=self.block,
            round_mode=cast.round_mode,
            saturate=cast.saturate,
            out=buffers.take("result", bits_type(cast.dst), *codes.shape),
        )
        # An infinite product is an overflow, unless the code was infinite already.
        if lost.infinite and not cast.saturate:
            stored = losses.cast_counting(codes, src, "float32")[1].infinite
            beyond = max(lost.infinite - stored, 0)
            lost = lost._replace(overflowed=lost.overflowed + beyond, infinite=stored)
        return result, lost


def _columns(matrix: Bits, start: int, stop: int) -> Bits:
    """A dense copy. Seen as one element a row, it takes NumPy one loop instead of one a row."""
    part = matrix[:, start:stop]
    return part.view(f"V{part[0].nbytes}").copy().view(matrix.dtype)


@cache
def _powers_of_two() -> Bits:
    """The value of each E8M0 byte."""
    return np.append(2.0 ** np.arange(-127, 128), np.nan).astype(np.float32)


def _floats(readers: Readers, tensor: StoredTensor, start: int, count: int) -> Bits:
    bits = np.empty(count, f"u{BITS[tensor.dtype] // 8}")
    tensor.read_into(readers, bits, start * bits.itemsize)
    if tensor.dtype in E8M0:
        return _powers_of_two().take(bits)
    return cpu.cast(bits, tensor.dtype, "float32").view(np.float32)
