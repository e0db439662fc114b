"""The files and folders of a source, and whether they are still as they were found."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from .._errors import CheckpointError, blaming, fault

MAX_FOLDER_DEPTH = 32

# Records of where the source came from. They would be false of the copy, and .git is as large.
_PROVENANCE = (".git", ".cache/huggingface", ".msc", ".mdl", ".mv")
# ModelScope's clients keep the files that they have not finished under these names.
_PARTIAL = re.compile(r"\._____temp|.*\.(incomplete|parallel_tmp|(safetensors|bin|pth?)_\d+_\d+)")


class _Stamp(NamedTuple):
    """What any write to a file, or its replacement, changes."""

    inode: int
    size: int
    modified: int
    changed: int


@dataclass
class Listing:
    """Every path starts with `path`; links are not resolved."""

    path: Path
    #: `path` and all folders below it, parents first. Empty for a single file.
    folders: list[Path] = field(default_factory=list)
    files: dict[Path, _Stamp] = field(default_factory=dict)
    #: Broken links, sockets and the like. They are an error only if the model needs them.
    unusable: dict[Path, CheckpointError] = field(default_factory=dict)
    #: What each entry is that belongs to the download, and not to the model.
    skipped: dict[Path, str] = field(default_factory=dict)

    def label(self, path: Path) -> str:
        """What reports call a file."""
        return path.relative_to(self.path).as_posix() if self.folders else path.name

    def size(self, file: Path) -> int:
        return self.files[file].size

    def usable(self, file: Path) -> Path:
        if file in self.unusable:
            raise self.unusable[file]
        return file

    def require_unchanged(self, files: Iterable[Path]) -> None:
        """If this passes after the last read, all reads saw the version that was listed."""
        for file in files:
            try:
                now = _stamp(file.stat())
            except OSError:
                now = None
            if now != (before := self.files[file]):
                is_cut = now and now.inode == before.inode and now.size < before.size
                raise fault(
                    file,
                    f"the file {'is truncated: it ' if is_cut else ''}changed while it was being "
                    "read. Wait until nothing writes to the source, and try again.",
                )


def list_source(path: Path, only: Collection[Path] | None = None) -> Listing:
    """List a file or a folder; with `only`, just those files of it."""
    listing = Listing(path)
    with blaming(path, "read"):
        try:
            path.lstat()
        except FileNotFoundError:
            raise fault(
                path,
                "there is no such file or folder. Check the path, or download the model first. "
                "A name on a hub has the form OWNER/MODEL or modelscope:OWNER/MODEL.",
            ) from None
    status = _status(path)
    if stat.S_ISDIR(status.st_mode):
        wanted = None if only is None else {each for f in only for each in (f, *f.parents)}
        _walk(listing, path, _entries(path), (status,), wanted)
    else:
        listing.files[path] = _stamp(status)
    return listing


def _stamp(status: os.stat_result) -> _Stamp:
    return _Stamp(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _status(path: Path) -> os.stat_result:
    """The status of a file or folder, through any links."""
    with blaming(path, "read"):
        if path.is_symlink() and not path.exists():
            raise fault(path, f"the link is broken: '{os.readlink(path)}' is missing.")
        status = path.stat()
        if stat.S_ISREG(status.st_mode):
            os.close(os.open(path, os.O_RDONLY))
        elif not stat.S_ISDIR(status.st_mode):
            raise fault(path, "this is neither a regular file nor a folder.")
    return status


def _entries(folder: Path) -> list[Path]:
    with blaming(folder, "list"):
        return sorted(folder.iterdir())


def _walk(
    listing: Listing,
    folder: Path,
    entries: list[Path],
    above: tuple[os.stat_result, ...],
    wanted: set[Path] | None,
) -> None:
    if len(above) > MAX_FOLDER_DEPTH + 1:
        raise fault(folder, f"folders are nested more than {MAX_FOLDER_DEPTH} levels deep.")
    listing.folders.append(folder)
    for entry in entries:
        if wanted is not None and entry not in wanted:
            continue
        if any(entry.match(pattern) for pattern in _PROVENANCE):
            listing.skipped[entry] = "download history"
            continue
        if _PARTIAL.fullmatch(entry.name):
            listing.skipped[entry] = "for unfinished downloads"
            continue
        try:
            status = _status(entry)
            if any(os.path.samestat(status, ancestor) for ancestor in above):
                raise fault(entry, "the link leads back to a folder that contains it.")
            inner = _entries(entry) if stat.S_ISDIR(status.st_mode) else None
        except CheckpointError as error:
            listing.unusable[entry] = error
            continue
        if inner is None:
            listing.files[entry] = _stamp(status)
        else:
            _walk(listing, entry, inner, (*above, status), wanted)
