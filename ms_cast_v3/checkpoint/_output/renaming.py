"""Puts a finished result in its place, in one step where the disk allows that."""

from __future__ import annotations

import ctypes
import errno
import os
import shutil
from pathlib import Path

_AT_FDCWD = -100
_RENAME_NOREPLACE = 1
_RENAME_EXCHANGE = 2


def rename_into_place(new: Path, place: Path, old: Path, may_replace: bool) -> None:
    """A folder at `place` moves to `old` first, if the two cannot be exchanged."""
    if not os.path.lexists(place):
        if not _rename_with_flags(new, place, _RENAME_NOREPLACE):
            os.rename(new, place)
    elif not may_replace:
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))
    elif new.is_file():
        os.replace(new, place)
    elif not _rename_with_flags(new, place, _RENAME_EXCHANGE):
        shutil.rmtree(old, ignore_errors=True)  # From an attempt that another run overtook.
        os.rename(place, old)
        os.rename(new, place)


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
