"""Moves a file's values through the cast kernels in small pieces, on a few threads."""

from __future__ import annotations

import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import NamedTuple

import numpy as np

from .._core.bits import Bits, bits_type
from .._core.losses import Losses, cast_counting
from ._scaled import Band, Scaled, Sink
from ._weights import BITS, VIEW_CHUNK_BYTES, Buffers, Extent, Readers, StoredTensor, Transfer
from ._writing import Writer

# Small enough to stay in cache from the read to the write, large enough to hide Python's cost.
CHUNK_BYTES = 1 << 20
_MAX_THREADS = 4
# On smaller tensors, threads spend longer handing over the interpreter's lock than working.
_MIN_SHARED_BYTES = 128 << 10
_TICK_SECONDS = 0.05
_NO_LOSSES = Losses()

Progress = Callable[[int, int], object]


class Cast(NamedTuple):
    """What happens to one float tensor."""

    src: str
    dst: str
    round_mode: str | None
    saturate: bool


class Job(NamedTuple):
    """A tensor of the result. Without a cast, it is a copy."""

    tensor: StoredTensor | Scaled
    cast: Cast | None
    #: Why it is not cast, if it might have been.
    kept: str | None = None

    @property
    def new_dtype(self) -> str:
        return self.cast.dst if self.cast else self.tensor.dtype

    @property
    def new_nbytes(self) -> int:
        if self.cast is None:
            return self.tensor.nbytes
        return math.prod(self.tensor.shape) * BITS[self.cast.dst] // 8


def changes_a_value(readers: Readers, tensor: StoredTensor, cast: Cast) -> bool:
    """Reads only as far as the first such value."""
    buffers, plain = Buffers(), cast._replace(saturate=False)
    pieces = Extent(0, tensor.nbytes).split(_chunk_bytes(tensor))
    losses = (_convert(readers, buffers, tensor, piece, plain)[1] for piece in pieces)
    return any(lost.overflowed or lost.flushed or lost.rounded for lost in losses)


def _convert(
    readers: Readers, buffers: Buffers, tensor: StoredTensor, piece: Extent, cast: Cast | None
) -> tuple[Bits, Losses]:
    width = BITS[cast.src] // 8 if cast else 1
    content = buffers.take(
        "source", bits_type(cast.src) if cast else np.uint8, piece.length // width
    )
    tensor.read_into(readers, content, piece.offset)
    if cast is None:
        return content, _NO_LOSSES
    out = buffers.take("result", bits_type(cast.dst), content.size)
    return cast_counting(
        content, cast.src, cast.dst, round_mode=cast.round_mode, saturate=cast.saturate, out=out
    )


class Stream:
    """One pass over a checkpoint's files. After an overflow it only counts, and writes no more."""

    def __init__(self, total_bytes: int, progress: Progress | None) -> None:
        self.has_overflowed = False
        self._done_bytes, self._total_bytes = 0, total_bytes
        self._progress = progress
        self._lock = threading.Lock()

    def run(
        self, writer: Writer | None, transfers: Sequence[Transfer], jobs: Sequence[Job]
    ) -> list[Losses]:
        """Carry out the transfers, and return each job's losses."""
        losses = [_NO_LOSSES] * len(jobs)
        pieces = _pieces(transfers, jobs)
        stop = threading.Event()

        def work(readers: Readers) -> None:
            buffers = Buffers()
            while not stop.is_set():
                with self._lock:
                    transfer, piece = next(pieces, (None, None))
                if transfer is None or piece is None:
                    return
                job = jobs[transfer.job]
                lost, nbytes = _carry(
                    readers, buffers, job, transfer, piece, self._sink(writer, transfer)
                )
                with self._lock:
                    earlier = losses[transfer.job]
                    losses[transfer.job] = lost if earlier is _NO_LOSSES else earlier.merged(lost)
                    self.has_overflowed |= bool(
                        lost.overflowed and job.cast and not job.cast.saturate
                    )
                    self._done_bytes += nbytes

        mean_bytes = sum(transfer.length for transfer in transfers) // max(len(transfers), 1)
        threads = min(_MAX_THREADS, _usable_cores()) if mean_bytes >= _MIN_SHARED_BYTES else 1
        with Readers() as readers, ThreadPoolExecutor(threads) as pool:
            try:
                running = {pool.submit(work, readers) for _ in range(threads)}
                while running:
                    finished, running = wait(running, _TICK_SECONDS, FIRST_EXCEPTION)
                    for worker in finished:
                        worker.result()
                    if writer and running:
                        writer.start_flush()
                    if self._progress:
                        self._progress(min(self._done_bytes, self._total_bytes), self._total_bytes)
            finally:
                stop.set()
        return losses

    def _sink(self, writer: Writer | None, transfer: Transfer) -> Sink:
        def sink(result: Bits, index: int) -> None:
            if writer and not self.has_overflowed:
                writer.write(result.data, transfer.offset + index * result.itemsize)

        return sink


def _carry(
    readers: Readers,
    buffers: Buffers,
    job: Job,
    transfer: Transfer,
    piece: Extent | Band,
    sink: Sink,
) -> tuple[Losses, int]:
    """Convert one piece. Returns its losses, and how many bytes of the source it was."""
    tensor, cast, _ = job
    if isinstance(tensor, Scaled):
        assert cast
        assert isinstance(piece, Band)
        lost = tensor.dequantize(readers, buffers, piece, cast, sink)
        return lost, (piece.stop - piece.start) * tensor.row_bytes
    assert isinstance(piece, Extent)
    result, lost = _convert(readers, buffers, tensor, piece, cast)
    sink(result, (piece.offset - transfer.start) // (piece.length // result.size))
    return lost, piece.length


def _chunk_bytes(tensor: StoredTensor) -> int:
    return VIEW_CHUNK_BYTES if tensor.strides else CHUNK_BYTES


def _pieces(
    transfers: Sequence[Transfer], jobs: Sequence[Job]
) -> Iterator[tuple[Transfer, Extent | Band]]:
    for transfer in transfers:
        tensor = jobs[transfer.job].tensor
        if isinstance(tensor, Scaled):
            yield from ((transfer, band) for band in tensor.bands())
        else:
            for piece in Extent(transfer.start, transfer.length).split(_chunk_bytes(tensor)):
                yield transfer, piece


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
