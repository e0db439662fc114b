"""An uncompressed zip archive, whose members are read where they lie. Damage is a ValueError."""

from __future__ import annotations

import struct
import threading
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .._errors import blaming, fault
from .ranges import CHUNK_BYTES, Extent, Reader, reading, thread_count

ZIP_START = b"PK\x03\x04"
_LOCAL_HEADER = struct.Struct("<4s22xHH")  # The mark, then the lengths of the name and the extras.
# An archive can have 200,000 members, so each is described in few bytes.
_MEMBER = struct.Struct("<3Q")

#: A row for each member: its offset, its length and its CRC-32.
Checksums = NDArray[np.uint64]


class Archive:
    """Members go by their names inside the archive's one folder."""

    def __init__(self, reader: Reader) -> None:
        try:
            with blaming(reader.path, "read"), zipfile.ZipFile(reader.path) as archive:
                entries = archive.filelist
        except (zipfile.BadZipFile, NotImplementedError, struct.error) as error:
            raise ValueError(f"the zip archive cannot be read: {error}") from None
        del archive
        self._reader, self._checksums = reader, bytearray()
        self._members: dict[str, bytes] = {}
        while entries:
            entry = entries.pop()
            if entry.compress_type != zipfile.ZIP_STORED or entry.flag_bits & 1:
                raise fault(
                    reader.path,
                    "the archive is compressed or encrypted, so torch.save did not write it. "
                    "Unpack it, or load it in PyTorch and save its state_dict.",
                )
            name = entry.filename.partition("/")[2]
            if not 0 <= entry.header_offset < reader.size:
                raise ValueError(f"{name} lies outside the archive")
            self._members[name] = _MEMBER.pack(entry.header_offset, entry.file_size, entry.CRC)

    def __contains__(self, name: str) -> bool:
        return name in self._members

    @property
    def checksums(self) -> Checksums:
        """The checksums of the members that `locate` has found."""
        return np.frombuffer(bytes(self._checksums), "<u8").reshape(-1, 3)

    def locate(self, name: str) -> Extent:
        if name not in self._members:
            raise ValueError(f"the archive lacks {name}")
        offset, size, crc = _MEMBER.unpack(self._members[name])
        mark, *lengths = _LOCAL_HEADER.unpack(self._reader.read(Extent(offset, _LOCAL_HEADER.size)))
        extent = Extent(offset + _LOCAL_HEADER.size + sum(lengths), size)
        if mark != ZIP_START or extent.end > self._reader.size:
            raise ValueError(f"{name} is not where the archive says")
        if crc:  # PyTorch writes 0 after `set_crc32_options(False)`.
            self._checksums += _MEMBER.pack(*extent, crc)
        return extent


def is_intact(path: Path, checksums: Checksums) -> bool:
    """Whether every member has its CRC. zlib is slower than a cast, so threads share the work."""
    rows, lock, stop = iter(checksums), threading.Lock(), threading.Event()

    def check(reader: Reader) -> bool:
        buffer = memoryview(bytearray(CHUNK_BYTES))
        while True:
            with lock:
                row = next(rows, None)
            if row is None:
                return True
            offset, length, stored = row.tolist()
            crc = 0
            for part in Extent(offset, length).split(len(buffer)):
                if stop.is_set():
                    return False
                reader.read_into(buffer[: part.length], part.offset)
                crc = zlib.crc32(buffer[: part.length], crc)
            if crc != stored:
                return False

    threads = thread_count(int(checksums[:, 1].sum()), len(checksums))
    with reading(path) as reader, ThreadPoolExecutor(threads) as pool:
        try:
            return all(pool.map(check, [reader] * threads))
        finally:
            stop.set()
