"""What becomes of a source's files: which are converted, rewritten, copied or left out."""

from __future__ import annotations

import copy
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from .._errors import CheckpointError, cause_of, fault
from .._formats.detection import (
    OTHER_WEIGHT_SUFFIXES,
    SUFFIXES,
    TORCH_SUFFIXES,
    is_lfs_pointer,
    read_head,
)
from .._formats.json_files import Document
from .._formats.ranges import reading
from .._model.configs import (
    BFLOAT16,
    bfloat16_settings,
    declared_dtypes,
    remove_quantization,
    set_dtypes,
)
from .._model.selection import CONFIG, is_resource_fork, standard_rank
from .._model.source import Source
from .._quantized.methods import SIDE_FILE
from .jobs import Plan, new_dtype
from .rules import Rules

# Settings that other loaders read, such as MindFormers and Mistral's.
_OTHER_SETTINGS = re.compile(r"(?!tokenizer).*config.*\.json|params\.json|.*\.ya?ml")
_MAX_SETTINGS_BYTES = 1 << 20


class FolderPlan:
    """The fate of every file that is not in one of `plans`, the model's first."""

    def __init__(self, source: Source, rules: Rules, plans: Sequence[Plan]) -> None:
        self.copied: list[Path] = []
        #: The new content of configs and indexes, by their paths in the source.
        self.documents: dict[Path, Document] = {}
        self.declared: dict[str, dict[str, str]] = {}
        self.notes: list[str] = []
        self._source, self._rules = source, rules
        # A folder's config follows its first set, or one that is dequantized.
        self._plans = {plan.weights.path.parent: plan for plan in reversed(plans)}
        self._plans.update(
            {plan.weights.path.parent: plan for plan in plans if plan.is_dequantized}
        )
        converted = new_paths(plans)
        written = set(converted.values())
        rest = [file for file in source.listing.files if file not in converted]
        self._with_weights = {file.parent for file in rest if self._holds_weights(file)}
        for path, what in source.listing.skipped.items():
            self._note(path, f"is {what}: convert leaves it out.")
        for path, error in source.listing.unusable.items():
            self._note(path, f"is left out by convert: {cause_of(error)}")
        for file in rest:
            if file in written:
                self._note(file, "is left out by convert: converted weights take its name.")
            elif not self._is_outdated(file) and not (file.name == CONFIG and self._mend(file)):
                self._copy(file)

    def _note(self, path: Path, text: str) -> None:
        self.notes.append(f"{self._source.label(path)} {text}")

    def _holds_weights(self, file: Path) -> bool:
        suffix = file.suffix.lower()
        if is_resource_fork(file):
            return False
        is_torch = suffix in (*TORCH_SUFFIXES, ".pkl") and self._source.is_torch(file)
        return is_torch or suffix in (*SUFFIXES, *OTHER_WEIGHT_SUFFIXES)

    def _is_outdated(self, file: Path) -> bool:
        """Whether it would mislead a loader, once the folder's model is a plain one."""
        plan = self._plans.get(file.parent)
        if plan is None or not plan.is_dequantized:
            return False
        if standard_rank(file.name):
            self._note(file, "is left out by convert: the new config would not describe it.")
            return True
        return SIDE_FILE.fullmatch(file.name) is not None

    def _mend(self, file: Path) -> bool:
        """Rewrite a config, unless it must stay true of weights that are only copied."""
        plan = self._plans.get(file.parent)
        if plan is None and file.parent in self._with_weights:
            return False
        try:
            config = copy.deepcopy(self._source.document(file))
        except CheckpointError as error:
            self._note(file, f"is copied as it is: {cause_of(error)}")
            return False
        dtype = new_dtype(plan, self._rules.to) if plan else self._rules.to
        if dtype:
            self.declared[self._source.label(file)] = declared_dtypes(config)
            if plan and plan.is_dequantized:
                remove_quantization(config)
            set_dtypes(config, dtype)
            self.documents[file] = config
        if self._rules.to != "bfloat16":
            for setting in bfloat16_settings(config):
                self._note(file, f"also sets {setting}: convert leaves that to you.")
        return dtype is not None

    def _copy(self, file: Path) -> None:
        self.copied.append(file)
        if self._holds_weights(file):
            if file.suffix.lower() not in SUFFIXES or self._source.is_torch(file):
                self._note(file, "is not among the weights that are cast: convert copies it.")
        elif is_lfs_pointer(read_head(file)):
            self._note(file, "is only a Git LFS pointer.")
        elif file.parent in self._plans and file.name != CONFIG:
            settings = _settings_text(file)
            if self._rules.to != "bfloat16" and BFLOAT16.search(settings):
                self._note(file, "mentions bfloat16: convert leaves that to you.")
            if self._plans[file.parent].is_dequantized and "quantization" in settings:
                self._note(file, "mentions quantization: convert leaves that to you.")


def _settings_text(file: Path) -> str:
    if not _OTHER_SETTINGS.fullmatch(file.name):
        return ""
    with reading(file) as reader:
        return reader.head(_MAX_SETTINGS_BYTES).replace(b"\0", b"").decode("latin-1")


def new_paths(plans: Sequence[Plan]) -> dict[Path, Path]:
    """Where the copy of each converted weight file and index goes."""
    origins: dict[Path, Path] = {}
    for plan in plans:
        for old, new in plan.weights.new_paths().items():
            if origins.setdefault(new, old) != old:
                raise fault(
                    old,
                    f"both it and {origins[new].name} would become {new.name}. Convert each alone.",
                )
    return {old: new for new, old in origins.items()}


def new_indexes(plan: Plan, rules: Rules) -> Iterator[tuple[Path, Document]]:
    """Each index of a set, listing exactly what its shards hold afterwards."""
    places = plan.weights.new_paths()
    for path, (document, shards) in plan.weights.indexes.items():
        names = {shard: places[shard].relative_to(path.parent).as_posix() for shard in shards}
        weight_map = {job.tensor.name: names[shard] for shard in shards for job in plan.jobs[shard]}
        jobs = [job for shard in shards for job in plan.jobs[shard]]
        old = document.get("metadata")
        metadata = {**(old if isinstance(old, dict) else {})}
        metadata["total_size"] = sum(job.new_nbytes for job in jobs)
        if plan.is_dequantized and "total_parameters" in metadata:
            metadata["total_parameters"] = sum(math.prod(job.tensor.shape) for job in jobs)
        if dtype := new_dtype(plan, rules.to):
            set_dtypes(metadata, dtype)
        weight_map = {name: weight_map[name] for name in sorted(weight_map)}
        yield path, {**document, "metadata": metadata, "weight_map": weight_map}
