"""Moves a file's values through the cast kernels in small pieces, on a few threads."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

from ..._core.bits import Bits
from ..._core.losses import Losses
from .._cast import NO_LOSSES, Sink, cast_piece, pieces
from .._formats.ranges import Buffers, Extent, Readers, thread_count
from .._formats.views import MAX_TILE_THREADS, TILE_BYTES, Box
from .._formats.weights import BITS, Transfer
from .._output.writing import Writer
from .._plan.jobs import Job
from .._quantized.scaled import Band, Scaled

_TICK_SECONDS = 0.05

Progress = Callable[[int, int], object]


class Stream:
    """Carries out transfers. After an overflow it only counts losses, and writes no more."""

    def __init__(self, total_bytes: int, progress: Progress | None) -> None:
        self.has_overflowed = False
        self._done_bytes, self.total_bytes = 0, total_bytes
        self._progress = progress
        self._lock = threading.Lock()

    def run(
        self, writer: Writer | None, transfers: Sequence[Transfer], jobs: Sequence[Job]
    ) -> list[Losses]:
        """Carry out the transfers, and return each job's losses."""
        losses = [NO_LOSSES] * len(jobs)
        pending = _pieces(transfers, jobs)
        stop = threading.Event()

        def work(readers: Readers) -> None:
            buffers = Buffers()
            while not stop.is_set():
                with self._lock:
                    transfer, piece = next(pending, (None, None))
                if transfer is None or piece is None:
                    return
                job = jobs[transfer.tensor]
                lost, nbytes = _carry(
                    readers, buffers, job, piece, self._sink(writer, job, transfer)
                )
                with self._lock:
                    earlier = losses[transfer.tensor]
                    losses[transfer.tensor] = lost if earlier is NO_LOSSES else earlier.merged(lost)
                    self.has_overflowed |= bool(
                        lost.overflowed and job.cast and not job.cast.saturate
                    )
                    self._done_bytes += nbytes

        threads = thread_count(sum(transfer.length for transfer in transfers), len(transfers))
        if any(job.stored.strides and job.stored.nbytes > TILE_BYTES // 4 for job in jobs):
            threads = min(threads, MAX_TILE_THREADS)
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
                        self._progress(min(self._done_bytes, self.total_bytes), self.total_bytes)
            finally:
                stop.set()
        return losses

    def _sink(self, writer: Writer | None, job: Job, transfer: Transfer) -> Sink:
        # A .ckpt's tensor may be written in several transfers, each of which has its own offset.
        skipped = transfer.start
        if skipped and job.cast:
            skipped = skipped * BITS[job.cast.dst] // BITS[job.cast.src]

        def sink(result: Bits, starts: Sequence[int]) -> None:
            if writer and not self.has_overflowed:
                origin, width = transfer.offset - skipped, result.itemsize
                writer.write(result.data, *[origin + start * width for start in starts])

        return sink


def _carry(
    readers: Readers, buffers: Buffers, job: Job, piece: Extent | Box | Band, sink: Sink
) -> tuple[Losses, int]:
    """Convert one piece. Returns its losses, and how many bytes of the source it was."""
    tensor, cast, _ = job
    if isinstance(tensor, Scaled):
        assert cast
        assert isinstance(piece, Band)
        lost = tensor.dequantize(readers, buffers, piece, cast, sink)
        return lost, (piece.stop - piece.start) * tensor.row_bytes
    assert not isinstance(piece, Band)
    lost = cast_piece(readers, buffers, tensor, piece, cast, sink)
    if isinstance(piece, Box):
        return lost, math.prod(piece.shape) * BITS[tensor.dtype] // 8
    return lost, piece.length


def _pieces(
    transfers: Sequence[Transfer], jobs: Sequence[Job]
) -> Iterator[tuple[Transfer, Extent | Box | Band]]:
    for transfer in transfers:
        tensor, part = jobs[transfer.tensor].tensor, Extent(transfer.start, transfer.length)
        for piece in tensor.bands() if isinstance(tensor, Scaled) else pieces(tensor, part):
            yield transfer, piece
