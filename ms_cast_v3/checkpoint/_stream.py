"""Moves a file's values through the cast kernel in small pieces, on a few threads."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._core.bits import Bits, bits_type
from .._core.losses import Losses, cast_counting
from .._core.table import TYPES
from ._float64 import narrow_float64
from ._weights import Reader, Transfer

# Small enough to stay in cache from the read to the write, large enough to hide Python's cost.
CHUNK_BYTES = 1 << 20
_MAX_THREADS = 4
# On smaller tensors, threads spend longer handing over the interpreter's lock than working.
_MIN_SHARED_BYTES = 128 << 10
_TICK_SECONDS = 0.05

Progress = Callable[[int, int], object]


class Cast(NamedTuple):
    """What happens to one float tensor."""

    src: str
    dst: str
    round_mode: str | None
    saturate: bool

    def apply(self, source: Bits, scratch: Bits) -> tuple[Bits, Losses]:
        """Convert the bytes `source`, using the bytes `scratch` for the result if it helps."""
        before = source.view(bits_type(self.src))
        if self.src == "float64":
            return narrow_float64(before, self.dst, self.round_mode, self.saturate)
        out = scratch.view(bits_type(self.dst))[: before.size]
        return cast_counting(
            before, self.src, self.dst, round_mode=self.round_mode, saturate=self.saturate, out=out
        )


class Writer:
    """Writes a new file at given offsets, from any thread."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def write(self, content: bytes | memoryview, offset: int) -> None:
        rest = memoryview(content).cast("B")
        while rest:
            written = os.pwrite(self._descriptor, rest, offset)
            rest, offset = rest[written:], offset + written

    def start_flush(self) -> None:
        """Set the disk to work now, so that the final flush has little left to wait for."""
        with suppress(AttributeError, OSError):  # Only advice, which some systems do not take.
            os.posix_fadvise(self._descriptor, 0, 0, os.POSIX_FADV_DONTNEED)


@contextmanager
def writing(path: Path, like: Path) -> Iterator[Writer]:
    """Create a file no more public than `like`, and flush it to the disk at the end."""
    mode = like.stat().st_mode & 0o777 | 0o600
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    try:
        yield Writer(descriptor)
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class Stream:
    """One pass over a checkpoint's files. After an overflow it only counts, and writes no more."""

    def __init__(self, total_bytes: int, progress: Progress | None) -> None:
        self.has_overflowed = False
        self._done_bytes, self._total_bytes = 0, total_bytes
        self._progress = progress
        self._lock = threading.Lock()

    def run(
        self,
        reader: Reader,
        writer: Writer | None,
        transfers: Sequence[Transfer],
        casts: Sequence[Cast | None],
    ) -> list[Losses]:
        """Carry out the transfers, and return each tensor's losses. A cast of None is a copy."""
        losses = [Losses()] * len(casts)
        chunks = _chunks(transfers, casts)
        stop = threading.Event()

        def work() -> None:
            # No cast more than doubles the size.
            source, scratch = np.empty(CHUNK_BYTES, np.uint8), np.empty(2 * CHUNK_BYTES, np.uint8)
            while not stop.is_set():
                with self._lock:
                    chunk = next(chunks, None)
                if chunk is None:
                    return
                content = source[: chunk.source.length]
                reader.read_into(content.data, chunk.source.offset)
                if cast := casts[chunk.tensor]:
                    content, lost = cast.apply(content, scratch)
                    with self._lock:
                        losses[chunk.tensor] = losses[chunk.tensor].merged(lost)
                        self.has_overflowed |= lost.overflowed > 0 and not cast.saturate
                if writer and not self.has_overflowed:
                    writer.write(content.data, chunk.offset)
                with self._lock:
                    self._done_bytes += chunk.source.length

        mean_bytes = reader.size // max(len(transfers), 1)
        threads = min(_MAX_THREADS, _usable_cores()) if mean_bytes >= _MIN_SHARED_BYTES else 1
        with ThreadPoolExecutor(threads) as pool:
            try:
                running = {pool.submit(work) for _ in range(threads)}
                while running:
                    finished, running = wait(running, _TICK_SECONDS, FIRST_EXCEPTION)
                    for worker in finished:
                        worker.result()
                    if writer and running:
                        writer.start_flush()
                    if self._progress:
                        self._progress(self._done_bytes, self._total_bytes)
            finally:
                stop.set()
        return losses


def _chunks(transfers: Sequence[Transfer], casts: Sequence[Cast | None]) -> Iterator[Transfer]:
    for tensor, source, offset in transfers:
        cast = casts[tensor]
        old, new = (TYPES[cast.src].bytes, TYPES[cast.dst].bytes) if cast else (1, 1)
        for part in source.split(CHUNK_BYTES):
            yield Transfer(tensor, part, offset + (part.offset - source.offset) // old * new)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
