"""Chooses the files of a folder that are its model, as transformers and diffusers do."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from .._formats.detection import SUFFIXES, TORCH_SUFFIXES
from .._formats.json_files import Document, shard_contents

CONFIG = "config.json"
PIPELINE = "model_index.json"
INDEX_NAME = re.compile(r".*\.(safetensors|ckpt|bin)(\.\w+)?\.index(\.[^.]+)?\.json", re.DOTALL)
#: Sub-folders that hold an earlier or another form of the model.
OTHER_COPY = re.compile(r"checkpoint[-_].*|global_step\d+|original")

# In the loaders' order. Ascend's quantizer leaves the float model's index beside its own.
_STANDARD_NAMES = (
    "quant_model_weights.safetensors.index.json",
    "quant_model_weights.safetensors",
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
    "diffusion_pytorch_model.safetensors.index.json",
    "diffusion_pytorch_model.safetensors",
    "diffusion_pytorch_model.bin.index.json",
    "diffusion_pytorch_model.bin",
    "adapter_model.safetensors",
    "adapter_model.bin",
)
# A variant is one more word in a name, in a place that has changed over the years.
_VARIANT_NAME = re.compile(
    r"(\w+)(?:\.(\w+))?\.(safetensors|bin)(?:(?:\.(\w+))?(\.index)(?:\.(\w+))?(\.json))?"
)
_VARIANTS = ("", "fp32", "bf16", "fp16")
_TRAINER_FILE = re.compile(r"(training_args|optimizer|scheduler|scaler|rng_state).*")


def is_resource_fork(file: Path) -> bool:
    """macOS leaves a `._NAME` beside each file on other systems' disks."""
    return file.name.startswith("._")


def standard_rank(name: str) -> tuple[int, str, int] | None:
    """Lower for the name that a loader prefers, and None for one that it does not look for."""
    match = _VARIANT_NAME.fullmatch(name)
    if match is None:
        return None
    stem, first, suffix, second, index, third, json = match.groups("")
    plain, variant = f"{stem}.{suffix}{index}{json}", first + second + third
    if plain not in _STANDARD_NAMES:
        return None
    return (*_VARIANTS, variant).index(variant), variant, _STANDARD_NAMES.index(plain)


def safetensors_name(name: str) -> str:
    """What loaders call the safetensors form of a PyTorch file, or of an index of such."""
    name = re.sub(r"^pytorch_model\b", "model", name)
    if INDEX_NAME.fullmatch(name):
        return name.replace(".bin.", ".safetensors.")
    return f"{Path(name).stem}.safetensors"


class Selection:
    """Works from names and a few JSON files, so that it serves before a download too."""

    def __init__(
        self,
        files: Iterable[Path],
        load: Callable[[Path], Document],
        is_torch: Callable[[Path], bool],
    ) -> None:
        self._load, self._is_torch = load, is_torch
        self._files: dict[Path, dict[str, Path]] = defaultdict(dict)
        self._folders: dict[Path, set[Path]] = defaultdict(set)
        for file in sorted(files):
            if not is_resource_fork(file):
                self._files[file.parent][file.name] = file
                for folder in list(file.parents)[:-1]:
                    self._folders[folder.parent].add(folder)

    def model(self, folder: Path) -> list[Path]:
        """The indexes and weight files at which loading starts."""
        return self._search(folder, self.is_native) or self._search(folder, self._is_torch_model)

    def standard(self, folder: Path) -> Path | None:
        files = self._files[folder]
        if CONFIG in files:
            named = self._load(files[CONFIG]).get("transformers_weights")
            file = folder / str(named)
            if named and file.name in self._files[file.parent]:
                return file
        ranks = {name: rank for name in files if (rank := standard_rank(name))}
        ranks = {name: rank for name, rank in ranks.items() if CONFIG in files or not rank[1]}
        ranked = [files[name] for name in sorted(ranks, key=ranks.__getitem__)]
        # A download of one variant often has every index. An adapter is no variant of the model.
        forms = [file for file in ranked if not file.name.startswith("adapter")]
        if len(forms) > 1 and forms[0] == ranked[0]:
            return next(filter(self._has_weights, forms), forms[0])
        return ranked[0] if ranked else None

    def _has_weights(self, entry: Path) -> bool:
        """Any shard will do, so that a download that was cut short is reported, not passed over."""
        if not INDEX_NAME.fullmatch(entry.name):
            return True
        shards = (entry.parent / name for name in shard_contents(entry, self._load(entry)))
        return any(shard.name in self._files[shard.parent] for shard in shards)

    def is_native(self, file: Path) -> bool:
        """Whether it is a safetensors file or a MindSpore .ckpt, or an index of such."""
        if is_resource_fork(file):
            return False
        if index := INDEX_NAME.fullmatch(file.name):
            return index[1] != "bin"
        suffix = file.suffix.lower()
        return suffix in SUFFIXES and not (suffix in TORCH_SUFFIXES and self._is_torch(file))

    def _is_torch_model(self, file: Path) -> bool:
        if INDEX_NAME.fullmatch(file.name):
            return True
        is_named_so = file.suffix.lower() in TORCH_SUFFIXES
        return is_named_so and not _TRAINER_FILE.fullmatch(file.name) and self._is_torch(file)

    def _search(self, folder: Path, is_weights: Callable[[Path], bool]) -> list[Path]:
        def below(folders: Iterable[Path]) -> list[Path]:
            return [file for each in sorted(folders) for file in self._search(each, is_weights)]

        files, folders = self._files[folder], self._folders[folder]
        if PIPELINE in files:
            components = self._load(files[PIPELINE])
            if found := below(each for each in folders if each.name in components):
                return found
        if standard := self.standard(folder):
            return [standard]
        copies = {each for each in folders if OTHER_COPY.fullmatch(each.name)}
        return [*filter(is_weights, files.values()), *below(folders - copies)] or below(copies)
