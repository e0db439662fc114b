"""Fetches a model from a hub by name, and only the files that it needs.

Without the hub, a cache alone cannot tell whether it has all of a model. So the hub's catalogue of
the model's files is kept, and the cache serves only if it has each file that is needed.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from .._errors import CheckpointError, fault
from .._formats.detection import OTHER_WEIGHT_SUFFIXES, SUFFIXES, TORCH_SUFFIXES
from .._formats.json_files import MAX_INDEX_BYTES, Document, load_document, shard_contents
from .._quantized.methods import SIDE_FILE
from .._wording import some_of
from .hub_clients import Catalogue, Hub, HuggingFace, ModelScope
from .selection import CONFIG, INDEX_NAME, OTHER_COPY, PIPELINE, Selection

_NAME = re.compile(
    r"(?P<prefix>modelscope:)?(?P<repository>\w[\w.-]*/\w[\w.-]*)(@(?P<revision>\S+))?", re.ASCII
)
_PARALLEL_DOWNLOADS = 8
_UNKNOWN_OR_FORBIDDEN = (401, 403, 404)
_WEIGHT_SUFFIXES = (*SUFFIXES, *TORCH_SUFFIXES, *OTHER_WEIGHT_SUFFIXES)
_NEEDLESS_SUFFIXES = (".gif", ".jpeg", ".jpg", ".mp4", ".onnx_data", ".pdf", ".png", ".webp")
_NEEDLESS_FOLDER = re.compile(r"onnx|openvino|coreml|metal|runs")


def is_hub_name(text: str) -> bool:
    """[modelscope:]OWNER/MODEL[@REVISION], unless it looks like a mistyped path."""
    is_path = os.path.lexists(text.partition("/")[0]) or text.endswith(_WEIGHT_SUFFIXES)
    return _NAME.fullmatch(text) is not None and not is_path


def download(name: str, with_other_files: bool, notes: list[str]) -> tuple[Path, list[Path]]:
    """The model's folder in the client's cache, and the files in it that make up the model."""
    match = _NAME.fullmatch(name)
    assert match
    kind = ModelScope if match["prefix"] else HuggingFace
    repository = _Repository(name, kind(name, match["repository"], match["revision"]))
    needed = sorted(_needed(repository, with_other_files))
    if not needed:
        raise fault(
            Path(name), "the model has no .safetensors or .ckpt file, and no PyTorch weights."
        )
    paths = repository.fetch(needed)
    if repository.outage:
        notes.append(f"{kind.title} did not give the model, so the copy in its cache was used.")
    else:
        repository.record()
    if with_other_files and (rest := sorted({*repository.files} - {*needed})):
        notes.append(f"not fetched, so left out: {some_of(list(map(str, rest)))}.")
    return paths[0].parents[len(needed[0].parts) - 1], paths


class _Repository:
    """A model on a hub, or in its cache. Paths are relative to the model's root."""

    def __init__(self, name: str, hub: Hub) -> None:
        self._name, self._hub = Path(name), hub
        self._record = hub.records / f"{quote(f'{hub.repository}@{hub.revision}', safe='')}.json"
        #: Why the hub gave no catalogue.
        self.outage: Exception | None = None
        try:
            self._catalogue = hub.catalogue()
        except Exception as error:
            self.outage = error
            self._catalogue = self._recall(error)
        self.files = [Path(file) for file in self._catalogue]
        if strays := [str(file) for file in self.files if file.anchor or ".." in file.parts]:
            raise fault(self._name, f"the hub lists files outside the model: {some_of(strays)}.")

    def record(self) -> None:
        with suppress(OSError):  # A cache that others share may be read-only.
            self._record.parent.mkdir(parents=True, exist_ok=True)
            self._record.write_text(json.dumps(self._catalogue))

    def _recall(self, outage: Exception) -> Catalogue:
        with suppress(CheckpointError):
            return load_document(self._record)
        with suppress(Exception):
            return self._hub.cached_catalogue()
        remark = ""
        with suppress(Exception):
            folder = self._hub.cached_folder()
            remark = f" If the copy in the cache is complete, give its folder: {folder}"
        raise self._failure(outage, remark) from outage

    def fetch(self, files: Collection[Path]) -> list[Path]:
        names = [file.as_posix() for file in files]
        if self.outage:
            found: dict[str, Path] = {}
            for name in names:
                with suppress(Exception):
                    found[name] = self._hub.cached(name, self._catalogue[name])
            if missing := [name for name in names if name not in found]:
                remark = f" The cache lacks {some_of(missing)}."
                raise self._failure(self.outage, remark) from self.outage
            return list(found.values())
        versions = [self._catalogue[name] for name in names]
        try:
            with ThreadPoolExecutor(_PARALLEL_DOWNLOADS) as pool:
                return list(pool.map(self._hub.download, names, versions))
        except Exception as error:
            raise self._failure(error) from error

    def document(self, file: Path) -> Document:
        return load_document(self.fetch([file])[0], MAX_INDEX_BYTES)

    def _failure(self, error: Exception, remark: str = "") -> CheckpointError:
        hub, cause = self._hub, " ".join(str(error).split())[:400] or type(error).__name__
        response = getattr(error, "response", None)
        if getattr(response, "status_code", None) in _UNKNOWN_OR_FORBIDDEN:
            text = (
                f"there is no such file or folder, and {hub.title} gave no such model ({cause}). "
                f"Check the name; a gated or private model needs `{hub.login_command}`."
            )
        else:
            text = (
                f"it is no file or folder, and fetching it from {hub.title} failed ({cause}). "
                f"Check the network, or set {hub.endpoint_variable} to a mirror."
            )
        return fault(self._name, text + remark)


def _needed(repository: _Repository, with_other_files: bool) -> set[Path]:
    files = repository.files
    selection = Selection(files, repository.document, lambda file: file.suffix != ".ckpt")
    entries = set(selection.model(Path()))
    if with_other_files:
        # A sub-folder with a model of its own may be a part of this one, such as a pooling layer.
        folders = {file.parent for file in files if file.name == CONFIG and _is_wanted(file)}
        entries.update(filter(None, map(selection.standard, folders)))
    needed = {*entries, *_shards(repository, entries)}
    for file in filter(_is_wanted, files):
        is_setting = file.name in (CONFIG, PIPELINE) or SIDE_FILE.fullmatch(file.name)
        is_weights = file.suffix.lower() in _WEIGHT_SUFFIXES or INDEX_NAME.fullmatch(file.name)
        if is_setting or (with_other_files and not is_weights):
            needed.add(file)
    return (needed | {entry.with_name(CONFIG) for entry in entries}) & {*files}


def _is_wanted(file: Path) -> bool:
    return file.suffix.lower() not in _NEEDLESS_SUFFIXES and not any(
        OTHER_COPY.fullmatch(part) or _NEEDLESS_FOLDER.fullmatch(part) for part in file.parent.parts
    )


def _shards(repository: _Repository, entries: Iterable[Path]) -> list[Path]:
    return [
        entry.parent / shard
        for entry in entries
        if INDEX_NAME.fullmatch(entry.name)
        for shard in shard_contents(entry, repository.document(entry))
    ]
