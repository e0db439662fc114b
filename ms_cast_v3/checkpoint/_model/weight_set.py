"""Weight files that are loaded together."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from .._formats.json_files import Document
from .._formats.weights import StoredTensor, WeightFile
from .._quantized.methods import Method
from .selection import safetensors_name


class Index(NamedTuple):
    #: Its weight map is emptied, since that is large and is written anew.
    document: Document
    shards: list[Path]


@dataclass
class WeightSet:
    """One file, or a model's shards."""

    #: The index, or the first file.
    path: Path
    files: list[WeightFile]
    indexes: dict[Path, Index] = field(default_factory=dict)
    #: Tensors that a later shard holds too. Loaders keep the last.
    shadowed: set[StoredTensor] = field(default_factory=set)
    config: Document | None = None
    method: Method | None = None

    def tensors(self, file: WeightFile | None = None) -> Iterator[StoredTensor]:
        for each in [file] if file else self.files:
            if self.shadowed:
                yield from (tensor for tensor in each.tensors if tensor not in self.shadowed)
            else:
                yield from each.tensors

    def new_paths(self) -> dict[Path, Path]:
        """Where the copy of each of its files goes. PyTorch's become safetensors."""
        renamed = {file.path for file in self.files if file.changes_format}
        renamed |= {path for path, index in self.indexes.items() if renamed >= {*index.shards}}
        return {
            path: path.with_name(safetensors_name(path.name)) if path in renamed else path
            for path in (*self.indexes, *(file.path for file in self.files))
        }
