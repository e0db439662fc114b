"""Fetches a model from Hugging Face by name, and only the files that it needs."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from .._errors import CheckpointError, fault, some_of
from .._formats.detection import OTHER_WEIGHT_SUFFIXES, SUFFIXES, TORCH_SUFFIXES
from .._formats.json_files import MAX_INDEX_BYTES, Document, load_document, shard_contents
from .._quantized.methods import SIDE_FILE
from .selection import CONFIG, INDEX_NAME, OTHER_COPY, PIPELINE, Selection

_NAME = re.compile(r"(?P<repository>(?P<owner>\w[\w.-]*)/\w[\w.-]*)(@(?P<revision>\S+))?", re.ASCII)
_WEIGHT_SUFFIXES = (*SUFFIXES, *TORCH_SUFFIXES, *OTHER_WEIGHT_SUFFIXES)
_NEEDLESS_SUFFIXES = (".gif", ".jpeg", ".jpg", ".mp4", ".onnx_data", ".pdf", ".png", ".webp")
_NEEDLESS_FOLDER = re.compile(r"onnx|openvino|coreml|metal|runs")


def is_hub_name(text: str) -> bool:
    """OWNER/MODEL or OWNER/MODEL@REVISION, unless it looks like a mistyped path."""
    match = _NAME.fullmatch(text)
    return bool(
        match and not os.path.lexists(match["owner"]) and not text.endswith(_WEIGHT_SUFFIXES)
    )


def download(name: str, with_other_files: bool, notes: list[str]) -> tuple[Path, list[Path]]:
    """The snapshot's folder in the client's cache, and the files in it that make up the model."""
    try:
        import huggingface_hub
    except ImportError:
        raise fault(
            Path(name),
            "there is no such file or folder. To fetch a model of that name from Hugging Face, "
            "install its client: pip install huggingface_hub",
        ) from None
    try:
        repository = _Repository(huggingface_hub, name)
        needed = _needed(repository, with_other_files)
        if repository.is_offline:
            notes.append("Hugging Face did not answer, so only the files in its cache were used.")
        if with_other_files and (rest := sorted({*repository.files} - needed)):
            notes.append(f"not fetched, so left out: {some_of(list(map(str, rest)))}.")
        return repository.fetch(needed)
    except CheckpointError:
        raise
    except Exception as error:  # Which errors the client raises depends on its HTTP library.
        cause = " ".join(str(error).split())[:400] or type(error).__name__
        raise fault(
            Path(name),
            f"there is no such file or folder, and Hugging Face gave no such model ({cause}). "
            "Check the name; a gated or private model needs `hf auth login`.",
        ) from error


class _Repository:
    """One commit of a model. Paths are relative to its root."""

    def __init__(self, client: Any, name: str) -> None:
        self._client = client
        self._name, _, revision = name.partition("@")
        self._options: dict[str, Any] = {"revision": revision or None}
        try:
            info = client.model_info(self._name, **self._options)
        except Exception as unreachable:
            self._options["local_files_only"] = True
            try:
                root = Path(
                    client.snapshot_download(self._name, allow_patterns=[], **self._options)
                )
            except Exception:
                raise unreachable from None
            self.files = [file.relative_to(root) for file in root.rglob("*") if file.is_file()]
        else:
            self.files = [Path(sibling.rfilename) for sibling in info.siblings]

    @property
    def is_offline(self) -> bool:
        return "local_files_only" in self._options

    def fetch(self, files: Collection[Path]) -> tuple[Path, list[Path]]:
        patterns = [glob.escape(file.as_posix()) for file in files]
        root = Path(
            self._client.snapshot_download(self._name, allow_patterns=patterns, **self._options)
        )
        # Whatever is pushed meanwhile, later calls take the same commit, which names the folder.
        self._options["revision"] = root.name
        return root, [root / file for file in files]

    def document(self, file: Path) -> Document:
        return load_document(self.fetch([file])[1][0], MAX_INDEX_BYTES)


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
