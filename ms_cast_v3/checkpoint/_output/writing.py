"""Creates files and folders that are no more public than their sources, and flushes them."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


class Writer:
    """Writes a new file at given offsets, from any thread."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._is_scattered = False

    def write(self, content: bytes | bytearray | memoryview, *offsets: int) -> None:
        """Write an equal part of `content` at each offset."""
        whole = memoryview(content).cast("B")
        length = len(whole) // len(offsets)
        if len(offsets) > 1:
            self._is_scattered = True
        for index, offset in enumerate(offsets):
            rest = whole[index * length : (index + 1) * length]
            while (written := os.pwrite(self._descriptor, rest, offset)) < len(rest):
                rest, offset = rest[written:], offset + written

    def start_flush(self) -> None:
        """Set the disk to work now, so that the final flush has little left to wait for."""
        if self._is_scattered:  # Pages that are half written would have to be read back.
            return
        with suppress(AttributeError, OSError):  # Only advice, which some systems do not take.
            os.posix_fadvise(self._descriptor, 0, 0, os.POSIX_FADV_DONTNEED)


@contextmanager
def writing(path: Path, like: Path) -> Iterator[Writer]:
    """Create a file, and flush it to the disk at the end."""
    model = like.stat()
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, model.st_mode & 0o777 | 0o600)
    try:
        _match_group(path, model)
        yield Writer(descriptor)
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_folder(path: Path, like: Path) -> None:
    model = like.stat()
    path.mkdir(model.st_mode & 0o777 | 0o700)
    _match_group(path, model)


def _match_group(path: Path, model: os.stat_result) -> None:
    """Rights that the source gives only to its group must not go to another group."""
    status = path.stat()
    privileges = status.st_mode & ~(model.st_mode << 3) & 0o070
    if privileges and status.st_gid != model.st_gid:
        with suppress(OSError):  # Some disks have neither groups nor modes.
            try:
                os.chown(path, -1, model.st_gid)
            except OSError:
                path.chmod(status.st_mode & ~privileges)


def flush_folder(path: Path) -> None:
    """Make a folder's entries survive a power cut, on disks that can promise that."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EINVAL, errno.ENOTSUP):
            raise
