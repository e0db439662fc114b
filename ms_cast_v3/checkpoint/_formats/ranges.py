"""Reads runs of a file's bytes, from any thread."""

from __future__ import annotations

import math
import os
import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ..._core import cpu
from ..._core.bits import Bits
from .._errors import blaming, failure, truncated

# Small enough to stay in cache from the read to the write, large enough to hide Python's cost.
CHUNK_BYTES = 1 << 20
_MAX_THREADS = 4
# On smaller tensors, threads spend longer handing over the interpreter's lock than working.
_MIN_SHARED_BYTES = 128 << 10


def thread_count(nbytes: int, tensors: int) -> int:
    """How many threads should share the work on so many bytes in so many tensors."""
    return min(_MAX_THREADS, cpu.threads()) if nbytes > _MIN_SHARED_BYTES * tensors else 1


class Extent(NamedTuple):
    """A run of bytes in a file."""

    offset: int
    length: int

    @property
    def end(self) -> int:
        return self.offset + self.length

    def split(self, limit: int) -> Iterator[Extent]:
        """Consecutive runs of at most `limit` bytes."""
        for offset in range(self.offset, self.end, limit):
            yield Extent(offset, min(limit, self.end - offset))


class Buffers:
    """One thread's arrays, used again and again so that they stay in cache."""

    def __init__(self) -> None:
        self._memory: dict[str, Bits] = {}

    def take(self, role: str, dtype: DTypeLike, *shape: int) -> Bits:
        nbytes = math.prod(shape) * np.dtype(dtype).itemsize
        if role not in self._memory or self._memory[role].size < nbytes:
            self._memory[role] = np.empty(nbytes, np.uint8)
        return np.ndarray(shape, dtype, self._memory[role].data)


class Reader:
    """Reads a file at given offsets, from any thread. A mapping would count as memory in use."""

    def __init__(self, path: Path, descriptor: int) -> None:
        self.path = path
        self.size = os.fstat(descriptor).st_size
        self._descriptor = descriptor

    def read_into(self, buffer: memoryview, offset: int) -> None:
        try:
            while buffer:
                received = os.preadv(self._descriptor, [buffer], offset)
                if not received:
                    size = os.fstat(self._descriptor).st_size
                    raise truncated(self.path, offset + len(buffer), size)
                buffer, offset = buffer[received:], offset + received
        except OSError as error:
            raise failure(self.path, "read", error) from error

    def read_runs(self, buffer: memoryview, offsets: Sequence[int]) -> None:
        """Fill equal parts of `buffer` from these offsets, with the least work between reads."""
        length, descriptor, read = len(buffer) // len(offsets), self._descriptor, os.preadv
        with blaming(self.path, "read"):
            for start, offset in zip(range(0, len(buffer), length), offsets):
                run = buffer[start : start + length]
                if read(descriptor, [run], offset) != length:
                    self.read_into(run, offset)

    def read(self, extent: Extent) -> bytes:
        buffer = bytearray(extent.length)
        self.read_into(memoryview(buffer), extent.offset)
        return bytes(buffer)

    def head(self, length: int) -> bytes:
        """The first `length` bytes, or all of a shorter file."""
        return self.read(Extent(0, min(length, self.size)))

    def crc32(self, extent: Extent, crc: int = 0) -> int:
        for part in extent.split(CHUNK_BYTES):
            crc = zlib.crc32(self.read(part), crc)
        return crc


@contextmanager
def reading(path: Path) -> Iterator[Reader]:
    with blaming(path, "read"):
        descriptor = os.open(path, os.O_RDONLY)
    try:
        yield Reader(path, descriptor)
    finally:
        os.close(descriptor)


class Readers(ExitStack):
    """Opens each file when it is first read, from any thread."""

    def __init__(self) -> None:
        super().__init__()
        self._open: dict[Path, Reader] = {}
        self._lock = threading.Lock()

    @property
    def paths(self) -> list[Path]:
        return list(self._open)

    def __getitem__(self, path: Path) -> Reader:
        if reader := self._open.get(path):
            return reader
        with self._lock:
            if path not in self._open:
                self._open[path] = self.enter_context(reading(path))
            return self._open[path]
