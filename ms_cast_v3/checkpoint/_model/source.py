"""Opens a checkpoint's model, and checks its structure before any value is read."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from .._errors import CheckpointError, fault
from .._formats.detection import SUFFIXES, is_lfs_pointer, is_pickle, open_weights, read_head
from .._formats.json_files import MAX_INDEX_BYTES, Document, load_document, shard_contents
from .._quantized.methods import MODELOPT_FILE, SIDE_FILE, Method, declared_method
from .._wording import some_of
from .hub import download, is_hub_name
from .listing import list_source
from .selection import CONFIG, INDEX_NAME, Selection, standard_rank
from .weight_set import Index, WeightSet

_SHARD_NAME = re.compile(r"(.*-)(\d{5,6})(-of-(\d{5,6})\..*)", re.DOTALL)


class Source:
    """A weight file, a model folder, or a model on Hugging Face or ModelScope."""

    def __init__(self, given: str | os.PathLike[str], with_other_files: bool) -> None:
        self.notes: list[str] = []
        if isinstance(given, str) and is_hub_name(given):
            self.name, self.listing = (
                given,
                list_source(*download(given, with_other_files, self.notes)),
            )
        else:
            self.name, self.listing = str(Path(given)), list_source(Path(given))
        self.path, self.label = self.listing.path, self.listing.label
        self._documents: dict[Path, Document] = {}
        self._methods: dict[Path, Method | None] = {}
        #: The set that each opened weight file and index belongs to.
        self.owners: dict[Path, WeightSet] = {}
        self._names = [*self.listing.files, *self.listing.unusable]
        self._selection = Selection(self._names, self._load, self.is_torch)
        if self.listing.folders:
            self.model = self._open_model()
        else:
            file, method = open_weights(self.path), _method_beside(self.path)
            self.model = [self._own(WeightSet(self.path, [file], method=method))]
            if method:
                self.notes.append(f"the {CONFIG} beside it names '{method.name}', and stays so.")
        files = (file for weights in self.model for file in weights.files)
        self.notes += [f"{self.label(file.path)} {file.remark}" for file in files if file.remark]

    @property
    def files_read(self) -> list[Path]:
        """The weight files and indexes that were opened, and the configs."""
        return [*self.owners, *self._documents]

    def document(self, file: Path) -> Document:
        if file not in self._documents:
            self._documents[file] = load_document(self.listing.usable(file))
        return self._documents[file]

    def _load(self, file: Path) -> Document:
        """As `document`, but an index is too large to keep, so it is read each time."""
        if INDEX_NAME.fullmatch(file.name):
            return load_document(self.listing.usable(file), MAX_INDEX_BYTES)
        return self.document(file)

    def is_torch(self, file: Path) -> bool:
        head = read_head(file) if file in self.listing.files else b""
        return is_pickle(head) or (is_lfs_pointer(head) and file.suffix.lower() not in SUFFIXES)

    def open_others(self) -> Iterator[tuple[Path, WeightSet | CheckpointError]]:
        """The safetensors and .ckpt files beside the model, or why each cannot be opened."""
        taken = {new for weights in self.model for new in weights.new_paths().values()}
        for entry in _indexes_first(filter(self._selection.is_native, self.listing.files)):
            if entry not in self.owners and entry not in taken:
                try:
                    if weights := self._open(entry):
                        yield entry, weights
                except CheckpointError as error:
                    yield entry, error

    def _open_model(self) -> list[WeightSet]:
        model: list[WeightSet] = []
        for entry in _indexes_first(self._selection.model(self.path)):
            if entry not in self.owners and (weights := self._open(entry)):
                if not (model and _join(model[-1], weights)):
                    model.append(weights)
                self._own(model[-1])
        if not model:
            raise fault(
                self.path, "the folder holds no .safetensors or .ckpt file, and no PyTorch weights."
            )
        return sorted(model, key=lambda weights: weights.path)

    def _own(self, weights: WeightSet) -> WeightSet:
        self.owners.update(dict.fromkeys(weights.new_paths(), weights))
        return weights

    def _open(self, entry: Path) -> WeightSet | None:
        """The set that starts at `entry`; None for one more index of an open set."""
        if INDEX_NAME.fullmatch(entry.name):
            weights = self._open_index(entry)
            if weights is None:
                return None
        else:
            shards = self._numbered_shards(entry)
            weights = WeightSet(entry, [open_weights(self.listing.usable(s)) for s in shards])
        config = entry.with_name(CONFIG)
        if config in self.listing.files or config in self.listing.unusable:
            weights.config = self.document(config)
        weights.method = self._method(entry.parent, weights.config or {})
        # Mistral's own form of the weights goes by params.json, which stays as it is.
        if weights.method and entry.name.startswith("consolidated") and self.owners:
            weights.method = weights.method._replace(is_float=False)
        return self._own(weights)

    def _method(self, folder: Path, config: Document) -> Method | None:
        if folder not in self._methods:
            side_files = {
                file.name: load_document(self.listing.usable(file), MAX_INDEX_BYTES)
                for file in self._names
                if SIDE_FILE.fullmatch(file.name) and file.parent == folder
            }
            self._methods[folder] = declared_method(config, side_files)
        return self._methods[folder]

    def _shard(self, shard: Path, why: str = "") -> Path:
        if self.listing.usable(shard) not in self.listing.files:
            raise fault(shard, f"this shard is missing{why}. Download it.")
        return shard

    def _open_index(self, path: Path) -> WeightSet | None:
        document = self._load(path)
        contents = shard_contents(path, document)
        document["weight_map"] = {}
        shards = [self._shard(path.parent / name, f"; {path.name} lists it") for name in contents]
        index = Index(document, shards)
        if owner := next((self.owners[shard] for shard in shards if shard in self.owners), None):
            if any(self.owners.get(shard) is not owner for shard in shards):
                raise fault(path, "the index mixes the files of two models.")
            owner.indexes[path] = index
            self._own(owner)
            return None
        weights = WeightSet(path, list(map(open_weights, shards)), {path: index})
        last = {tensor.name: tensor for tensor in weights.tensors()}
        weights.shadowed = {
            tensor for tensor in weights.tensors() if last[tensor.name] is not tensor
        }
        remarks = {
            "lists tensors that no shard holds, which convert takes off the list": [
                name for names in contents.values() for name in names if name not in last
            ],
            "has shards that repeat tensors; as in transformers, the last one counts": sorted(
                tensor.name for tensor in weights.shadowed
            ),
        }
        self.notes += [
            f"{self.label(path)} {remark}: {some_of(names)}."
            for remark, names in remarks.items()
            if names
        ]
        return weights

    def _numbered_shards(self, file: Path) -> list[Path]:
        """Without an index, names such as model-00001-of-00004 still tell what belongs together."""
        match = _SHARD_NAME.fullmatch(file.name)
        if match is None:
            return [file]
        stem, number, tail, total = match.groups()

        def numbered(index: int) -> Path:
            return file.with_name(f"{stem}{index:0{len(number)}}{tail}")

        # Some publishers count from 0, so a set that has a shard 0 may end one short of its total.
        first = 0 if numbered(0) in self.listing.files else 1
        last = int(total) - (first == 0 and numbered(int(total)) not in self.listing.files)
        shards = [self._shard(numbered(index)) for index in range(first, last + 1)]
        # Some of them may be another set's: an index need not list every shard.
        return [shard for shard in shards if shard not in self.owners] if file in shards else [file]


def _method_beside(file: Path) -> Method | None:
    """A file that is taken out of its model is quantized as that model's config says."""
    config, side = file.with_name(CONFIG), file.with_name(MODELOPT_FILE)
    if (standard_rank(file.name) or _SHARD_NAME.fullmatch(file.name)) and config.is_file():
        with suppress(CheckpointError):
            side_files = {side.name: load_document(side)} if side.is_file() else {}
            return declared_method(load_document(config), side_files)
    return None


def _indexes_first(entries: Iterable[Path]) -> list[Path]:
    return sorted(entries, key=lambda entry: (INDEX_NAME.fullmatch(entry.name) is None, entry))


def _join(first: WeightSet, second: WeightSet) -> bool:
    """Loose files beside one config are one model, if they hold different tensors."""
    if first.config is None or first.config is not second.config or first.indexes or second.indexes:
        return False
    names = {tensor.name for tensor in second.tensors()}
    if any(tensor.name in names for tensor in first.tensors()):
        return False
    first.files += second.files
    return True
