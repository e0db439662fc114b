"""The plans for all of a source: its model, the other weights beside that, and its other files."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from .._errors import CheckpointError, cause_of
from .._model.source import Source
from .._model.weight_set import WeightSet
from .._quantized.pairing import UnknownLayoutError
from .folder import FolderPlan
from .jobs import Plan
from .rules import Rules
from .traits import is_mostly_narrow


class SourcePlan:
    """The model is what the report counts. Other weights are converted too, if they can be."""

    def __init__(self, source: Source, rules: Rules, will_write: bool) -> None:
        self.source, self.rules = source, rules
        self.notes: list[str] = []
        self.others: list[Plan] = []
        others = list(source.open_others())
        self._is_16_bit = len(source.model) + len(others) > 1 and is_mostly_narrow(source.model)
        self.model = [self._plan(weights, will_write) for weights in source.model]
        for entry, weights in others:
            if isinstance(weights, WeightSet):
                self._plan_other(weights)
            else:
                self.note_other(entry, f"convert cannot cast it: {cause_of(weights)}")
        rules.require_matches(source, self.sets)
        self.folder = FolderPlan(source, rules, self.sets)

    @property
    def sets(self) -> list[Plan]:
        return [*self.model, *self.others]

    @property
    def new_nbytes(self) -> int:
        """About how large the result is."""
        total = sum(map(self.source.listing.size, self.folder.copied))
        for plan in self.sets:
            total += sum(job.new_nbytes + len(job.tensor.name) + 64 for job in plan.all_jobs())
        return total

    def revise_folder(self) -> None:
        """The configs follow the weights, whose plans may change once their values are known."""
        self.folder = FolderPlan(self.source, self.rules, self.sets)

    def note_other(self, entry: Path, text: str) -> None:
        label = self.source.label(entry)
        self.notes.append(f"{label} is not what a loader takes, so it is not counted; {text}")

    def _plan(self, weights: WeightSet, will_write: bool) -> Plan:
        try:
            return self.rules.plan(self.source, weights, self._is_16_bit)
        except UnknownLayoutError as error:
            if will_write:
                raise
            self.notes.append(f"convert needs --keep-quantized: {cause_of(error)}")
            rules = replace(self.rules, keep_quantized=True)
            return rules.plan(self.source, weights, self._is_16_bit)

    def _plan_other(self, weights: WeightSet) -> None:
        rules, folder = self.rules, weights.path.parent
        neighbours = [plan for plan in self.model if plan.weights.path.parent == folder]
        if neighbours and not any(plan.is_dequantized for plan in neighbours):
            rules = replace(rules, keep_quantized=True)  # They share a config, which stays.
        try:
            self.others.append(rules.plan(self.source, weights, self._is_16_bit))
        except CheckpointError as error:
            self.note_other(weights.path, f"convert cannot cast it: {cause_of(error)}")
