"""Finds what a checkpoint consists of, and checks all of it before any value is read."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ._configs import other_bfloat16_settings
from ._errors import blaming, fault
from ._formats import SUFFIXES, is_lfs_pointer, is_pickle, open_weights, read_head
from ._json_files import Document, load_document, shard_contents
from ._weights import WeightFile

MAX_FOLDER_DEPTH = 32

_INDEX_NAME = re.compile(r".*\.(safetensors|ckpt)\.index(\.[^.]+)?\.json", re.DOTALL)
_SHARD_NAME = re.compile(r"(.*-)(\d{5})(-of-(\d{5})\..*)", re.DOTALL)
_PICKLE_SUFFIXES = (".bin", ".pt", ".pth", ".ckpt", ".pkl")
_OTHER_WEIGHT_SUFFIXES = (".gguf", ".h5", ".mindir", ".msgpack", ".onnx", ".ot", ".tflite")
# Records of where the source came from. They would be false of the copy, and .git is as large.
_PROVENANCE = (".git", ".cache/huggingface")


@dataclass
class Index:
    document: Document
    shards: list[Path]


@dataclass
class Source:
    """A weight file or a model folder. Every path starts with `path`; links are not resolved."""

    path: Path
    #: `path` and all folders below it, parents first. Empty for a single file.
    folders: list[Path] = field(default_factory=list)
    weights: dict[Path, WeightFile] = field(default_factory=dict)
    configs: dict[Path, Document] = field(default_factory=dict)
    indexes: dict[Path, Index] = field(default_factory=dict)
    other_files: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def files(self) -> list[Path]:
        return [*self.weights, *self.configs, *self.indexes, *self.other_files]

    def label(self, path: Path) -> str:
        """What reports call a file."""
        return path.relative_to(self.path).as_posix() if self.folders else path.name


def open_source(path: Path) -> Source:
    source = Source(path)
    _require_present(path)
    if not stat.S_ISDIR(_status(path).st_mode):
        source.weights[path] = open_weights(path)
        return source
    files = list(_walk(source, path, ()))
    _read_indexes(source, files)
    shards = source.weights.keys() | source.indexes.keys()
    unread = _read_weights(source, [file for file in files if file not in shards])
    if not source.weights:
        for file in unread:
            open_weights(file)  # Says why it cannot be read.
        raise fault(path, "the folder holds no .safetensors or .ckpt file.")
    source.weights = dict(sorted(source.weights.items()))
    _check_numbered_shards(source)
    source.notes += [
        f"{source.label(file)} is in a format that is not read: convert copies it as it is."
        for file in unread
    ]
    # A config must stay true of weights that are only copied.
    unconverted = {file.parent for file in unread} - {file.parent for file in source.weights}
    for file in files:
        if file.name == "config.json" and file.parent not in unconverted:
            _read_config(source, file)
        elif file not in source.weights and file not in source.indexes:
            source.other_files.append(file)
            if is_lfs_pointer(read_head(file)):
                source.notes.append(f"{source.label(file)} is only a Git LFS pointer.")
    return source


def _require_present(path: Path) -> None:
    """People give a model's name on a hub as often as they mistype a path."""
    with blaming(path, "read"):
        try:
            path.lstat()
        except FileNotFoundError:
            raise fault(
                path,
                "there is no such file or folder. Check the path, or download the model first.",
            ) from None


def _status(path: Path) -> os.stat_result:
    """The status of a file or folder, through any links."""
    with blaming(path, "read"):
        if path.is_symlink() and not path.exists():
            raise fault(path, f"the link is broken: '{os.readlink(path)}' is missing.")
        status = path.stat()
    if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
        raise fault(path, "this is neither a regular file nor a folder.")
    return status


def _walk(source: Source, folder: Path, above: tuple[os.stat_result, ...]) -> Iterator[Path]:
    status = _status(folder)
    if any(os.path.samestat(status, ancestor) for ancestor in above):
        raise fault(folder, "the link leads back to a folder that contains it.")
    if len(above) > MAX_FOLDER_DEPTH:
        raise fault(folder, f"folders are nested more than {MAX_FOLDER_DEPTH} levels deep.")
    source.folders.append(folder)
    with blaming(folder, "list"):
        entries = sorted(folder.iterdir())
    for entry in entries:
        if any(entry.match(pattern) for pattern in _PROVENANCE):
            source.notes.append(
                f"{source.label(entry)} is download history: convert leaves it out."
            )
        elif stat.S_ISDIR(_status(entry).st_mode):
            yield from _walk(source, entry, (*above, status))
        else:
            yield entry


def _is_resource_fork(file: Path) -> bool:
    """macOS leaves a `._NAME` beside each file on other systems' disks."""
    return file.name.startswith("._")


def _read_indexes(source: Source, files: list[Path]) -> None:
    present = set(files)
    for file in files:
        if not _INDEX_NAME.fullmatch(file.name) or _is_resource_fork(file):
            continue
        index = source.indexes[file] = Index(load_document(file), [])
        for name, expected in shard_contents(file, index.document).items():
            shard = file.parent / name
            if shard not in present:
                raise fault(shard, f"this shard is missing; {file.name} lists it. Download it.")
            if shard not in source.weights:
                source.weights[shard] = open_weights(shard)
            index.shards.append(shard)
            if absent := set(expected) - {tensor.name for tensor in source.weights[shard].tensors}:
                raise fault(
                    shard,
                    f"tensor '{min(absent)}' is missing; {file.name} lists it here. "
                    "The index and the shards come from different versions of the model.",
                )


def _read_weights(source: Source, files: list[Path]) -> list[Path]:
    """Open the weight files among `files`, and return those that are in other formats."""
    unread = []
    for file in files:
        suffix = file.suffix.lower()
        if _is_resource_fork(file):
            continue
        if suffix in _OTHER_WEIGHT_SUFFIXES or (suffix in _PICKLE_SUFFIXES and _is_pickled(file)):
            unread.append(file)
        elif suffix in SUFFIXES:
            source.weights[file] = open_weights(file)
    return unread


def _is_pickled(file: Path) -> bool:
    head = read_head(file)
    return is_pickle(head) or (is_lfs_pointer(head) and file.suffix.lower() not in SUFFIXES)


def _check_numbered_shards(source: Source) -> None:
    """Without an index, names such as model-00001-of-00004 still tell that a shard is missing."""
    listed = {shard for index in source.indexes.values() for shard in index.shards}
    for file in source.weights:
        match = _SHARD_NAME.fullmatch(file.name)
        if match is None or file in listed:
            continue
        stem, number, tail, total = match.groups()
        # Some publishers count from 0, so a set that has a shard 0 may end one short of its total.
        from_zero = file.with_name(f"{stem}00000{tail}") in source.weights
        for neighbour in (int(number) - 1, int(number) + 1):
            shard = file.with_name(f"{stem}{neighbour:05}{tail}")
            if 1 <= neighbour <= int(total) - from_zero and shard not in source.weights:
                raise fault(shard, "this shard is missing. Download it.")


def _read_config(source: Source, file: Path) -> None:
    config = source.configs[file] = load_document(file)
    source.notes += [
        f"{source.label(file)} also sets {setting} to bfloat16: convert leaves that to you."
        for setting in other_bfloat16_settings(config)
    ]
