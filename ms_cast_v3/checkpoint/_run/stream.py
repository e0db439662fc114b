"""Moves a file's values through the cast kernels in small pieces, on a few threads."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

from ..._core import cpu
from ..._core.bits import Bits
from ..._core.losses import Losses
from .._cast import NO_LOSSES, cast_piece, chunk_bytes
from .._formats.ranges import Buffers, Extent, Readers
from .._formats.weights import Transfer
from .._output.writing import Writer
from .._plan.jobs import Job
from .._quantized.scaled import Band, Scaled, Sink

_MAX_THREADS = 4
# On smaller tensors, threads spend longer handing over the interpreter's lock than working.
_MIN_SHARED_BYTES = 128 << 10
_TICK_SECONDS = 0.05

Progress = Callable[[int, int], object]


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
        losses = [NO_LOSSES] * len(jobs)
        pieces = _pieces(transfers, jobs)
        stop = threading.Event()

        def work(readers: Readers) -> None:
            buffers = Buffers()
            while not stop.is_set():
                with self._lock:
                    transfer, piece = next(pieces, (None, None))
                if transfer is None or piece is None:
                    return
                job = jobs[transfer.tensor]
                lost, nbytes = _carry(
                    readers, buffers, job, transfer, piece, self._sink(writer, transfer)
                )
                with self._lock:
                    earlier = losses[transfer.tensor]
                    losses[transfer.tensor] = lost if earlier is NO_LOSSES else earlier.merged(lost)
                    self.has_overflowed |= bool(
                        lost.overflowed and job.cast and not job.cast.saturate
                    )
                    self._done_bytes += nbytes

        mean_bytes = sum(transfer.length for transfer in transfers) // max(len(transfers), 1)
        threads = min(_MAX_THREADS, cpu.threads()) if mean_bytes >= _MIN_SHARED_BYTES else 1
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
    result, lost = cast_piece(readers, buffers, tensor, piece, cast)
    sink(result, (piece.offset - transfer.start) // (piece.length // result.size))
    return lost, piece.length


def _pieces(
    transfers: Sequence[Transfer], jobs: Sequence[Job]
) -> Iterator[tuple[Transfer, Extent | Band]]:
    for transfer in transfers:
        tensor = jobs[transfer.tensor].tensor
        if isinstance(tensor, Scaled):
            yield from ((transfer, band) for band in tensor.bands())
        else:
            for piece in Extent(transfer.start, transfer.length).split(chunk_bytes(tensor)):
                yield transfer, piece
