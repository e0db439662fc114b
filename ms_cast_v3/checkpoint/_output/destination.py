"""Makes a destination appear whole or not at all, and never at the source's cost.

The result is built in a hidden folder on the same disk, flushed, and renamed into place. A killed
run leaves only that folder, which the next run removes.
"""

from __future__ import annotations

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .._errors import Option, blaming, fault
from .._formats.detection import SUFFIXES, TORCH_SUFFIXES
from .._formats.weights import WeightFile
from .._model.listing import Listing
from .._model.selection import CONFIG, INDEX_NAME, PIPELINE, safetensors_name, standard_rank
from .._model.source import Source
from .renaming import rename_into_place
from .staging import staging_folder
from .writing import flush_folder

_RACES = (errno.EEXIST, errno.ENOTEMPTY, errno.ENOENT)
_MAX_RACES = 100
_FORCE = Option("force")
_EXISTS = ("it already exists. Choose another destination, or replace it with ", _FORCE, ".")

_Identity = tuple[int, int]


class Destination:
    """Where a converted copy of `source` may go. A link there is replaced, not written through."""

    def __init__(self, given: str | os.PathLike[str], source: Source, force: bool) -> None:
        #: The path as it was given; for a file that goes into `folder/`, with the file's name.
        self.name = os.fspath(given)
        if not source.listing.folders and self.name.endswith(os.sep):
            self.name += source.model[0].new_paths()[source.path].name
        self.shown = path = Path(self.name)
        self._force, self._source = force, source.listing
        self._leftovers: list[Path] = []
        with blaming(path, "write"):
            is_named = path.name not in ("", "..")
            real = Path(os.path.realpath(path.parent if is_named else path))
            self._path = real / path.name if is_named else real
            self._refuse_overlap(source.listing)
            if not source.listing.folders:
                self._refuse_other_format(source.model[0].files[0])
            self._refuse_other_kind(source.listing)
            self._workplace = next(folder for folder in self._path.parents if folder.exists())
            self._refuse_to_replace()

    @property
    def notes(self) -> list[str]:
        return [f"{folder} could not be removed; delete it." for folder in self._leftovers]

    def _refuse_overlap(self, source: Listing) -> None:
        """Compares inodes, not names, to see through links, bind mounts and letter case."""
        above = {_identity(folder.stat()) for folder in self._path.parents if folder.exists()}
        if any(_identity(folder.stat()) in above for folder in source.folders):
            raise fault(self.shown, f"the destination is inside the source, {source.path}.")
        occupants = set()
        with suppress(FileNotFoundError, NotADirectoryError):
            occupants = {_identity(self._path.lstat()), _identity(self._path.stat())}
        if self._force and source.folders:  # The source may be mounted somewhere below.
            for folder, _, _ in os.walk(self._path):
                with suppress(FileNotFoundError):  # Another run has just replaced it.
                    occupants.add(_identity(os.stat(folder)))
        if not occupants:
            return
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

    def _refuse_other_format(self, file: WeightFile) -> None:
        old, new = file.path.suffix.lower(), self._path.suffix.lower()
        if file.changes_format and new in TORCH_SUFFIXES:
            raise fault(self.shown, "the result is safetensors, so use the ending .safetensors.")
        if not file.changes_format and {old, new} == set(SUFFIXES):
            raise fault(self.shown, f"the format is kept, so use the ending {file.path.suffix}.")

    def _refuse_other_kind(self, source: Listing) -> None:
        try:
            mode = self._path.stat().st_mode
        except (FileNotFoundError, NotADirectoryError):
            return
        if source.folders and not stat.S_ISDIR(mode):
            raise fault(self.shown, "the source is a folder, but the destination is not.")
        if not source.folders and not stat.S_ISREG(mode):
            raise fault(self.shown, "the source is a file, so name the new file, not its folder.")
        if os.path.ismount(self._path) or Path.cwd().is_relative_to(self._path):
            raise fault(
                self.shown,
                "a mount point, or a folder that you are working in, cannot be replaced. "
                "Name a new folder inside it.",
            )

    def _refuse_to_replace(self) -> None:
        """Another run may swap the destination, and empty the old one, while it is looked at."""
        while before := _look(self._path):
            if not self._force:
                raise fault(self.shown, *_EXISTS)
            with suppress(FileNotFoundError):
                if not stat.S_ISDIR(self._path.lstat().st_mode) or self._is_checkpoint():
                    return
            if _look(self._path) == before:
                raise fault(
                    self.shown,
                    "this folder is not a checkpoint, so not even ",
                    _FORCE,
                    " replaces it. Name a new folder inside it, or delete it yourself.",
                )

    def _is_checkpoint(self) -> bool:
        """Whether the folder is empty, a model by a loader's standard, or like the source."""
        names = set(os.listdir(self._path))
        weights = {name for name in names if _is_weights(name)}
        if not names or PIPELINE in names or (weights and CONFIG in names):
            return True
        if any(standard_rank(name) or INDEX_NAME.fullmatch(name) for name in names):
            return True
        source = self._source
        known = {p.name for p in (*source.files, *source.folders) if p.parent == source.path}
        if weights & {*known, *map(safetensors_name, known)} or len(weights) == len(names) == 1:
            return True
        return names <= known and any(
            _is_weights(name) for _, _, files in os.walk(self._path) for name in files
        )

    @contextmanager
    def staging(self, nbytes: int) -> Iterator[Path]:
        """A path to build the result at. It becomes the destination if the block ends normally."""
        with (
            blaming(self.shown, "write"),
            staging_folder(self._workplace, self._path, self._leftovers) as folder,
        ):
            self._require_space(nbytes)
            yield folder / "new"
            self._publish(folder / "new", folder / "old")

    def _require_space(self, nbytes: int) -> None:
        disk = shutil.disk_usage(self._workplace)
        if disk.total and disk.free < nbytes:  # Some network disks report no size at all.
            raise fault(
                self.shown,
                f"not enough space: it needs {nbytes:,} bytes, and {disk.free:,} are free.",
            )

    def _publish(self, new: Path, old: Path) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        for attempts_left in reversed(range(_MAX_RACES)):
            self._refuse_to_replace()
            try:
                rename_into_place(new, self._path, old, self._force)
                break
            except OSError as error:  # Another run published or withdrew a result just now.
                if error.errno not in _RACES or not attempts_left:
                    raise
        for folder in self._path.parents:
            flush_folder(folder)
            if folder == self._workplace:
                break


def _is_weights(name: str) -> bool:
    return name.lower().endswith((*SUFFIXES, ".pt", ".pth"))


def _look(path: Path) -> tuple[int, int] | None:
    """What tells one occupant of a path from the next, though inodes are used again."""
    try:
        status = path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_ino, status.st_ctime_ns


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
