"""The hidden folder that a result is built in, and the removal of those that killed runs left.

A folder belongs to whoever holds the lock on the file `lock` in it. Anybody may create that file,
and it is the last to be removed, so no moment leaves a folder that nobody can claim.
"""

from __future__ import annotations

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


@contextmanager
def staging_folder(workplace: Path, destination: Path, leftovers: list[Path]) -> Iterator[Path]:
    """Its `new` is for the result, and its `old` for a destination on the way out.

    Folders that cannot be removed are added to `leftovers`.
    """
    prefix = f".ms-cast-v3-partial-{zlib.crc32(os.fsencode(destination)):08x}-"
    for folder in workplace.glob(f"{prefix}*"):
        with suppress(OSError):
            status = folder.lstat()
            is_ours = stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid()
            if is_ours and (lock := _claim(folder, is_new=False)) is not None:
                _discard(folder, lock, destination, leftovers)
    lock = None
    folder = Path(tempfile.mkdtemp(prefix=prefix, dir=workplace))
    try:
        # Until it is claimed, another run may take it for abandoned.
        while (lock := _claim(folder, is_new=True)) is None:
            folder = Path(tempfile.mkdtemp(prefix=prefix, dir=workplace))
        yield folder
    finally:
        _discard(folder, lock, destination, leftovers)


def _claim(folder: Path, is_new: bool) -> int | None:
    """The descriptor of the folder's lock; None if another run has it, or has removed it."""
    try:
        descriptor = os.open(folder / "lock", os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    except FileNotFoundError:
        return None
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(descriptor), os.stat(folder / "lock")):
            return descriptor
    except OSError as error:
        # A disk without locks only loses the clean-up.
        if is_new and error.errno not in (errno.EWOULDBLOCK, errno.EACCES, errno.ENOENT):
            return descriptor
    os.close(descriptor)
    return None


def _discard(folder: Path, lock: int | None, destination: Path, leftovers: list[Path]) -> None:
    """Runs to its end, however often it is interrupted."""
    interruption: BaseException | None = None
    while True:
        try:
            if not _empty(folder, destination):
                leftovers.append(folder)
            break
        except (KeyboardInterrupt, SystemExit) as error:
            interruption = error
    with suppress(OSError):
        (folder / "lock").unlink()
    if lock is not None:
        os.close(lock)  # NFS keeps an open file's folder from being removed.
    with suppress(OSError):
        folder.rmdir()
    if interruption:
        raise interruption


def _empty(folder: Path, destination: Path) -> bool:
    if os.path.lexists(folder / "old") and not os.path.lexists(destination):
        with suppress(OSError):
            os.rename(folder / "old", destination)  # Stopped between the two renames of a swap.
        if not os.path.lexists(destination):
            return False
    for part in (folder / "new", folder / "old"):
        if part.is_symlink() or not part.is_dir():
            with suppress(OSError):
                part.unlink()
            continue
        _make_removable(part)
        shutil.rmtree(part, ignore_errors=True)
    return not any(os.path.lexists(folder / name) for name in ("new", "old"))


def _make_removable(root: Path) -> None:
    """A replaced destination may hold read-only folders."""
    pending = [root]
    while pending:
        folder = pending.pop()
        with suppress(OSError):
            if folder.stat().st_mode & stat.S_IRWXU != stat.S_IRWXU:
                folder.chmod(stat.S_IRWXU)
            with os.scandir(folder) as entries:
                pending += [Path(each) for each in entries if each.is_dir(follow_symlinks=False)]
