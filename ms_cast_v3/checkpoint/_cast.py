"""The cast of one tensor, a piece at a time."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._core.bits import Bits, bits_type
from .._core.losses import Losses, cast_counting
from ._formats.ranges import Buffers, Extent, Readers
from ._formats.weights import BITS, VIEW_CHUNK_BYTES, StoredTensor

# Small enough to stay in cache from the read to the write, large enough to hide Python's cost.
CHUNK_BYTES = 1 << 20
NO_LOSSES = Losses()


class Cast(NamedTuple):
    """What happens to one float tensor."""

    src: str
    dst: str
    round_mode: str | None
    saturate: bool


def changes_a_value(readers: Readers, tensor: StoredTensor, cast: Cast) -> bool:
    """Reads only as far as the first such value."""
    buffers, plain = Buffers(), cast._replace(saturate=False)
    pieces = Extent(0, tensor.nbytes).split(chunk_bytes(tensor))
    losses = (cast_piece(readers, buffers, tensor, piece, plain)[1] for piece in pieces)
    return any(lost.overflowed or lost.flushed or lost.rounded for lost in losses)


def cast_piece(
    readers: Readers, buffers: Buffers, tensor: StoredTensor, piece: Extent, cast: Cast | None
) -> tuple[Bits, Losses]:
    width = BITS[cast.src] // 8 if cast else 1
    content = buffers.take(
        "source", bits_type(cast.src) if cast else np.uint8, piece.length // width
    )
    tensor.read_into(readers, content, piece.offset)
    if cast is None:
        return content, NO_LOSSES
    out = buffers.take("result", bits_type(cast.dst), content.size)
    return cast_counting(
        content, cast.src, cast.dst, round_mode=cast.round_mode, saturate=cast.saturate, out=out
    )


def chunk_bytes(tensor: StoredTensor) -> int:
    return VIEW_CHUNK_BYTES if tensor.strides else CHUNK_BYTES
