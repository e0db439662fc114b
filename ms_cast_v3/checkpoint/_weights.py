"""What the file formats have in common: tensors as byte ranges, and the layout of a new file."""

from __future__ import annotations

import os
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ._errors import blaming, fault, truncated

_CHECKSUM_CHUNK_BYTES = 1 << 20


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


class StoredTensor(NamedTuple):
    """A tensor's description, and where its file holds the values."""

    name: str
    dtype: str
    shape: tuple[int, ...]
    extents: tuple[Extent, ...]
    #: Possibly a number that `save_checkpoint(append_dict=...)` added, such as the loss scale.
    is_appended: bool = False

    @property
    def nbytes(self) -> int:
        return sum(extent.length for extent in self.extents)


class Transfer(NamedTuple):
    """Bytes of the source, and the offset in the new file that takes their converted form."""

    tensor: int
    source: Extent
    offset: int


class Layout(NamedTuple):
    """A new file: its size, the bytes that frame its tensors by offset, and the tensors' places."""

    size: int
    framing: list[tuple[int, bytes]]
    transfers: list[Transfer]


class Reader:
    """Reads a file at given offsets, from any thread. A mapping would count as memory in use."""

    def __init__(self, path: Path, descriptor: int) -> None:
        self.path = path
        self.size = os.fstat(descriptor).st_size
        self._descriptor = descriptor

    def read_into(self, buffer: memoryview, offset: int) -> None:
        with blaming(self.path, "read"):
            while buffer:
                received = os.preadv(self._descriptor, [buffer], offset)
                if not received:
                    size = os.fstat(self._descriptor).st_size
                    raise truncated(self.path, offset + len(buffer), size)
                buffer, offset = buffer[received:], offset + received

    def read(self, extent: Extent) -> bytes:
        buffer = bytearray(extent.length)
        self.read_into(memoryview(buffer), extent.offset)
        return bytes(buffer)

    def head(self, length: int) -> bytes:
        """The first `length` bytes, or all of a shorter file."""
        return self.read(Extent(0, min(length, self.size)))

    def crc32(self, extent: Extent, crc: int = 0) -> int:
        for part in extent.split(_CHECKSUM_CHUNK_BYTES):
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


@dataclass
class WeightFile(ABC):
    """A file of tensors whose structure has been checked."""

    path: Path
    tensors: list[StoredTensor]
    #: The CRC-32 that `save_checkpoint(crc_check=True)` stored.
    checksum: int | None

    @abstractmethod
    def layout(self, dtypes: Sequence[str]) -> Layout:
        """Lay out a copy whose tensors have these types, leaving room for its checksum."""

    @abstractmethod
    def compute_checksum(self) -> int:
        """The CRC-32 of the content, by MindSpore's rule for this format."""

    @abstractmethod
    def checksum_patch(self) -> tuple[int, bytes]:
        """An offset, and the bytes to write there to make the stored checksum true."""

    def verify_checksum(self) -> None:
        if self.checksum is not None and self.checksum != self.compute_checksum():
            raise fault(
                self.path,
                "the file is damaged: its content does not match its stored CRC. "
                "Download or copy it again.",
            )
