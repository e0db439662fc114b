"""What the file formats have in common: tensors as byte ranges, and the layout of a new file."""

from __future__ import annotations

import math
import os
import threading
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import DTypeLike

from .._core.bits import Bits
from ._errors import blaming, failure, fault, truncated
from ._views import read_view

if TYPE_CHECKING:
    from ._stream import Job

#: The width of each type that safetensors has.
BITS = {
    "bool": 8,
    **{f"{kind}{bits}": bits for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
    **{f"float{bits}": bits for bits in (16, 32, 64)},
    "bfloat16": 16,
    "complex64": 64,
    "float4_e2m1fn": 4,
    **{f"float6_{kind}": 6 for kind in ("e2m3fn", "e3m2fn")},
    **{f"float8_{kind}": 8 for kind in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")},
}
MAX_RANK = 64
# Each piece of a transposed tensor takes a read for each of its columns.
VIEW_CHUNK_BYTES = 8 << 20

_Value = TypeVar("_Value", bound=tuple[int, ...])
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


def shared(value: _Value) -> _Value:
    """One object for equal values, since a model repeats a few shapes many thousand times."""
    return cast("_Value", _first_seen(value))


@lru_cache(maxsize=4096)
def _first_seen(value: tuple[int, ...]) -> tuple[int, ...]:
    return value


class StoredTensor(NamedTuple):
    """A tensor's description, and where its file holds the values."""

    name: str
    dtype: str
    shape: tuple[int, ...]
    path: Path
    offset: int
    nbytes: int
    #: Possibly a number that `save_checkpoint(append_dict=...)` added, such as the loss scale.
    is_appended: bool = False
    #: The runs that hold the values, if there are several.
    slices: tuple[Extent, ...] = ()
    #: In elements, if the values do not simply follow one another.
    strides: tuple[int, ...] = ()

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def extents(self) -> tuple[Extent, ...]:
        return self.slices or (Extent(self.offset, self.nbytes),)

    def read_into(self, readers: Readers, out: Bits, start: int) -> None:
        """Fill the dense array `out` with the tensor's bytes from `start` on."""
        reader, rest = readers[self.path], out.reshape(-1).view(np.uint8)
        if self.strides:
            width = BITS[self.dtype] // 8

            def fetch(elements: Bits, index: int) -> None:
                reader.read_into(elements.data.cast("B"), self.offset + index * width)

            read_view(fetch, 0, self.shape, self.strides, start // width, rest.view(f"u{width}"))
        elif self.slices:
            for offset, length in self.slices:
                count = max(min(length - start, rest.size), 0)
                reader.read_into(rest[:count].data, offset + start)
                rest, start = rest[count:], max(start - length, 0)
        else:
            reader.read_into(rest.data, self.offset + start)

    def read(self, readers: Readers) -> Bits:
        """All its bytes."""
        content = np.empty(self.nbytes, np.uint8)
        for part in Extent(0, self.nbytes).split(VIEW_CHUNK_BYTES):
            self.read_into(readers, content[part.offset : part.end], part.offset)
        return content


class Transfer(NamedTuple):
    """Some of the bytes of a job's tensor, and the offset that takes their converted form."""

    job: int
    start: int
    length: int
    offset: int


class Layout(NamedTuple):
    """A new file: the bytes that frame its tensors, by offset, and the tensors' places."""

    framing: list[tuple[int, bytes | bytearray]]
    transfers: list[Transfer]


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


@dataclass
class WeightFile(ABC):
    """A file of tensors whose structure has been checked."""

    path: Path
    tensors: list[StoredTensor]
    #: The CRC-32 that `save_checkpoint(crc_check=True)` stored.
    checksum: int | None

    #: Whether a copy can have tensors of other names and shapes.
    can_change: ClassVar[bool] = False

    @property
    def changes_format(self) -> bool:
        """Whether its copy is a safetensors file, though it is not one itself."""
        return False

    @abstractmethod
    def layout(self, jobs: Sequence[Job]) -> Layout:
        """Lay out a file of these jobs' results, leaving room for its checksum."""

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
