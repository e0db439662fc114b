"""Makes a destination appear whole or not at all, and never at the source's cost.

The result is built in a hidden folder on the same disk, flushed, and renamed into place. A killed
run leaves only that folder, which the next run removes.
"""

from __future__ import annotations

import ctypes
import errno
import fcntl
import os
import shutil
import stat
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ._errors import Option, blaming, fault
from ._formats import SUFFIXES
from ._source import Source

_AT_FDCWD = -100
_RENAME_NOREPLACE = 1
_RENAME_EXCHANGE = 2
_FORCE = Option("force")
_EXISTS = ("it already exists. Choose another destination, or replace it with ", _FORCE, ".")

_Identity = tuple[int, int]


class Destination:
    """Where a converted copy of `source` may go. A link there is replaced, not written through."""

    def __init__(self, path: Path, source: Source, force: bool) -> None:
        self.shown = path
        self._force = force
        with blaming(path, "write"):
            is_named = path.name not in ("", "..")
            real = Path(os.path.realpath(path.parent if is_named else path))
            self._path = real / path.name if is_named else real
            self._refuse_overlap(source)
            self._refuse_other_kind(source)
            self._workplace = next(folder for folder in self._path.parents if folder.exists())
        if os.path.lexists(self._path) and not force:
            raise fault(path, *_EXISTS)

    def _refuse_overlap(self, source: Source) -> None:
        """Compares inodes, not names, to see through links, bind mounts and letter case."""
        above = {_identity(folder.stat()) for folder in self._path.parents if folder.exists()}
        if any(_identity(folder.stat()) in above for folder in source.folders):
            raise fault(self.shown, f"the destination is inside the source, {source.path}.")
        if not self._path.exists():
            return
        occupants = {_identity(self._path.lstat()), _identity(self._path.stat())}
        if self._force and source.folders:  # The source may be mounted somewhere below.
            occupants.update(_identity(os.stat(folder)) for folder, _, _ in os.walk(self._path))
        seen: set[Path] = set()
        for needed in (*source.folders, *source.files):
            if any(
                _identity(step.lstat()) in occupants for step in _steps(needed.absolute(), seen)
            ):
                raise fault(
                    self.shown,
                    f"the destination is, or holds, the source's {needed}. Not even ",
                    _FORCE,
                    " replaces that; choose another destination.",
                )

    def _refuse_other_kind(self, source: Source) -> None:
        suffixes = {source.path.suffix.lower(), self._path.suffix.lower()}
        if not source.folders and suffixes == set(SUFFIXES):
            raise fault(self.shown, f"the format is kept, so use the ending {source.path.suffix}.")
        if not self._path.exists():
            return
        if source.folders and not self._path.is_dir():
            raise fault(self.shown, "the source is a folder, but the destination is not.")
        if not source.folders and not self._path.is_file():
            raise fault(self.shown, "the source is a file, so name the new file, not its folder.")
        if os.path.ismount(self._path) or Path.cwd().is_relative_to(self._path):
            raise fault(
                self.shown,
                "a mount point, or a folder that you are working in, cannot be replaced. "
                "Name a new folder inside it.",
            )

    @contextmanager
    def staging(self, nbytes: int) -> Iterator[Path]:
        """A path to build the result at. It becomes the destination if the block ends normally."""
        prefix = f".ms-cast-v3-partial-{zlib.crc32(os.fsencode(self._path)):08x}-"
        with blaming(self.shown, "write"):
            for leftover in self._workplace.glob(f"{prefix}*"):
                self._remove_if_abandoned(leftover)
            self._require_space(nbytes)
            folder = Path(tempfile.mkdtemp(prefix=prefix, dir=self._workplace))
            try:
                with open(folder / "lock", "wb") as lock:
                    with suppress(OSError):  # A disk without locks only loses the clean-up.
                        fcntl.flock(lock, fcntl.LOCK_EX)
                    yield folder / "new"
                    self._publish(folder / "new", folder / "old")
            finally:
                self._discard(folder)

    def _require_space(self, nbytes: int) -> None:
        disk = shutil.disk_usage(self._workplace)
        if disk.total and disk.free < nbytes:  # Some network disks report no size at all.
            raise fault(
                self.shown,
                f"not enough space: it needs {nbytes:,} bytes, and {disk.free:,} are free.",
            )

    def _remove_if_abandoned(self, folder: Path) -> None:
        with suppress(OSError):
            status = folder.lstat()
            if stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid():
                with open(folder / "lock", "r+b") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    self._discard(folder)

    def _discard(self, folder: Path) -> None:
        if os.path.lexists(folder / "old") and not os.path.lexists(self._path):
            os.rename(folder / "old", self._path)  # Stopped between the two renames below.
        shutil.rmtree(folder, ignore_errors=True)

    def _publish(self, new: Path, old: Path) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        if not os.path.lexists(self._path):
            if not _rename_with_flags(new, self._path, _RENAME_NOREPLACE):
                os.rename(new, self._path)
        elif not self._force:
            raise fault(self.shown, *_EXISTS)
        elif new.is_file():
            os.replace(new, self._path)
        elif not _rename_with_flags(new, self._path, _RENAME_EXCHANGE):
            os.rename(self._path, old)
            os.rename(new, self._path)
        for folder in self._path.parents:
            flush_folder(folder)
            if folder == self._workplace:
                break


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


def _identity(status: os.stat_result) -> _Identity:
    return status.st_dev, status.st_ino


def _steps(path: Path, seen: set[Path]) -> Iterator[Path]:
    """Every folder, link and file that opening `path` passes through, except those `seen`."""
    for step in (path, *path.parents):
        if step not in seen:
            seen.add(step)
            yield step
            if step.is_symlink():
                yield from _steps(step.parent.resolve() / os.readlink(step), seen)


def _rename_with_flags(old: Path, new: Path, flags: int) -> bool:
    """Linux's renameat2. False where the system or the disk lacks it."""
    renameat2 = getattr(ctypes.CDLL(None, use_errno=True), "renameat2", None)
    if renameat2 is None:
        return False
    if renameat2(_AT_FDCWD, os.fsencode(old), _AT_FDCWD, os.fsencode(new), flags) == 0:
        return True
    code = ctypes.get_errno()
    if code in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP):
        return False
    raise OSError(code, os.strerror(code))
