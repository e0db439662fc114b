"""The cast of one tensor, a piece at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from .._core.bits import Bits, bits_type
from .._core.losses import Losses, cast_counting
from ._formats.ranges import CHUNK_BYTES, Buffers, Extent, Readers
from ._formats.views import Box
from ._formats.weights import BITS, StoredTensor

NO_LOSSES = Losses()

#: Takes patterns of the result as equal runs, and the index at which each run starts.
Sink = Callable[[Bits, Sequence[int]], None]


class Cast(NamedTuple):
    """What happens to one float tensor."""

    src: str
    dst: str
    round_mode: str | None
    saturate: bool


def pieces(tensor: StoredTensor, part: Extent) -> Iterator[Extent | Box]:
    """Some of a tensor's bytes, as tasks for a thread. A view is only ever taken whole."""
    return tensor.view().tiles() if tensor.strides else part.split(CHUNK_BYTES)


def cast_piece(
    readers: Readers,
    buffers: Buffers,
    tensor: StoredTensor,
    piece: Extent | Box,
    cast: Cast | None,
    sink: Sink,
) -> Losses:
    """Without a cast, the sink gets bytes, or a view's elements."""
    if isinstance(piece, Extent):
        width = BITS[cast.src] // 8 if cast else 1
        content = buffers.take("source", f"u{width}", piece.length // width)
        tensor.read_into(readers, content, piece.offset)
        return _cast_into(sink, buffers, content, cast, [piece.offset // width])
    total, view = NO_LOSSES, tensor.view()
    for strip, content in view.strips(readers[tensor.path], buffers, piece):
        total = total.merged(_cast_into(sink, buffers, content, cast, view.starts(strip)))
    return total


def _cast_into(
    sink: Sink, buffers: Buffers, content: Bits, cast: Cast | None, starts: Sequence[int]
) -> Losses:
    lost = NO_LOSSES
    if cast:
        out = buffers.take("result", bits_type(cast.dst), *content.shape)
        content, lost = cast_counting(
            content, cast.src, cast.dst, round_mode=cast.round_mode, saturate=cast.saturate, out=out
        )
    sink(content, starts)
    return lost


def changes_a_value(readers: Readers, tensor: StoredTensor, cast: Cast) -> bool:
    """Whether the cast changes any value. It reads only as far as the first that does."""
    buffers, plain = Buffers(), cast._replace(saturate=False)
    losses = (
        cast_piece(readers, buffers, tensor, piece, plain, lambda *_: None)
        for piece in pieces(tensor, Extent(0, tensor.nbytes))
    )
    return any(lost.overflowed or lost.flushed or lost.rounded for lost in losses)
