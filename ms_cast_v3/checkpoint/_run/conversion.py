"""One pass over a checkpoint, with or without writing."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from ..._core.losses import Losses
from .._errors import CheckpointError, cause_of
from .._formats.detection import open_weights
from .._formats.json_files import encode_document
from .._formats.weights import StoredTensor, Transfer, WeightFile
from .._model.source import Source, WeightSet
from .._output.writing import flush_folder, make_folder, writing
from .._plan.folder import Folder, new_indexes, new_paths
from .._plan.jobs import Job, Plan
from .._plan.rules import Rules, is_mostly_narrow
from .._quantized.pairing import UnknownLayoutError
from .._report.report import Report, TensorOverflowError, TensorReport, worst_first
from .._report.summary import plan_notes, tensor_reports, value_notes
from .stream import Progress, Stream


class Pass:
    """The model is what the report counts. Other weights are converted too, if they can be."""

    def __init__(self, source: Source, rules: Rules, will_write: bool) -> None:
        self._source, self._rules = source, rules
        self._notes: list[str] = []
        self._others: list[Plan] = []
        others = list(source.open_others())
        self._is_16_bit = len(source.model) + len(others) > 1 and is_mostly_narrow(source.model)
        self._model = [self._plan(weights, will_write) for weights in source.model]
        for entry, weights in others:
            if isinstance(weights, WeightSet):
                self._plan_other(weights)
            else:
                self._note_other(entry, f"convert cannot cast it: {cause_of(weights)}")
        rules.require_matches(source, [*self._model, *self._others])
        self._folder = Folder(source, rules, [*self._model, *self._others])

    def _plan(self, weights: WeightSet, will_write: bool) -> Plan:
        try:
            return self._rules.plan(self._source, weights, self._is_16_bit)
        except UnknownLayoutError as error:
            if will_write:
                raise
            self._notes.append(f"convert needs --keep-quantized: {cause_of(error)}")
            return replace(self._rules, keep_quantized=True).plan(
                self._source, weights, self._is_16_bit
            )

    def _plan_other(self, weights: WeightSet) -> None:
        rules = self._rules
        neighbours = [
            plan for plan in self._model if plan.weights.path.parent == weights.path.parent
        ]
        if neighbours and not any(plan.is_dequantized for plan in neighbours):
            rules = replace(rules, keep_quantized=True)  # They share a config, which stays.
        try:
            self._others.append(rules.plan(self._source, weights, self._is_16_bit))
        except CheckpointError as error:
            self._note_other(weights.path, f"convert cannot cast it: {cause_of(error)}")

    def _note_other(self, entry: Path, text: str) -> None:
        label = self._source.label(entry)
        self._notes.append(f"{label} is not what a loader takes, so it is not counted; {text}")

    @property
    def new_nbytes(self) -> int:
        """About how large the result is."""
        total = sum(map(self._source.listing.size, self._folder.copied))
        for plan in (*self._model, *self._others):
            total += sum(job.new_nbytes + len(job.tensor.name) + 64 for job in plan.all_jobs())
        return total

    def count(self, progress: Progress | None) -> Report:
        jobs = (job for plan in self._model for job in plan.all_jobs())
        stream = Stream(sum(job.tensor.nbytes for job in jobs if job.cast), progress)
        tensors = [each for plan in self._model for each in self._run(plan, stream, None)]
        for plan in self._others:
            self._note_other(plan.weights.path, "convert takes it too.")
        return self._report(tensors)

    def write(self, root: Path, progress: Progress | None) -> Report:
        """Build the result at `root`, which does not exist yet."""
        listing, plans = self._source.listing, [*self._model, *self._others]
        total = sum(job.tensor.nbytes for plan in plans for job in plan.all_jobs())
        stream = Stream(total + sum(map(listing.size, self._folder.copied)), progress)
        places = {
            path: root / new.relative_to(listing.path) if listing.folders else root
            for path, new in {
                **{path: path for path in (*listing.folders, *listing.files)},
                **new_paths(plans),
            }.items()
        }
        for folder in listing.folders:
            make_folder(places[folder], like=folder)
        tensors = [each for plan in self._model for each in self._run(plan, stream, places)]
        if stream.has_overflowed:
            raise TensorOverflowError(self._report(tensors))
        cast = [*self._model, *(plan for plan in self._others if self._try(plan, stream, places))]
        if len(cast) < len(plans):
            self._folder = Folder(self._source, self._rules, cast)
        for file in self._folder.copied:
            size = listing.size(file)
            whole = Job(StoredTensor("", "uint8", (size,), file, 0, size), None)
            with writing(places[file], like=file) as writer:
                stream.run(writer, [Transfer(0, 0, size, 0)], [whole])
        for file, document in self._folder.documents.items():
            with writing(places[file], like=file) as writer:
                writer.write(encode_document(document), 0)
        listing.require_unchanged([*self._folder.copied, *self._folder.documents])
        for folder in listing.folders:
            flush_folder(places[folder])
        return self._report(tensors)

    def _try(self, plan: Plan, stream: Stream, places: dict[Path, Path]) -> bool:
        """Convert weights beside the model. If they overflow, leave them to be copied."""
        tensors = self._run(plan, stream, places)
        if stream.has_overflowed:
            stream.has_overflowed = False
            for file in plan.weights.files:
                places[file.path].unlink()
            text = f"it would overflow {self._rules.to}, so convert did not cast it."
        else:
            changed, kept = sum(t.changed for t in tensors), sum(bool(t.kept) for t in tensors)
            text = f"convert took it too: changed values {changed:,}, kept tensors {kept:,}."
        self._note_other(plan.weights.path, text)
        return places[plan.weights.path].exists()

    def _run(
        self, plan: Plan, stream: Stream, places: dict[Path, Path] | None
    ) -> list[TensorReport]:
        tensors = []
        for file in plan.weights.files:
            jobs = plan.jobs[file.path]
            self._source.listing.require_unchanged([file.path])
            file.verify_checksum()  # Otherwise a new checksum would vouch for damaged values.
            if places is None:
                transfers = [
                    Transfer(i, 0, job.tensor.nbytes, 0) for i, job in enumerate(jobs) if job.cast
                ]
                losses = stream.run(None, transfers, jobs)
            else:
                losses = _write_weights(file, places[file.path], jobs, stream)
            tensors += tensor_reports(self._source.label(file.path), jobs, losses)
        if places is not None and not stream.has_overflowed:
            for path, document in new_indexes(plan, self._rules):
                with writing(places[path], like=path) as writer:
                    writer.write(encode_document(document), 0)
        return tensors

    def _report(self, tensors: Sequence[TensorReport]) -> Report:
        source, rules = self._source, self._rules
        source.listing.require_unchanged(source.files_read)
        return Report(
            path=source.name,
            to=rules.to,
            round_mode=rules.round_mode,
            saturate=rules.saturate,
            tensors=worst_first(tensors),
            declared=self._folder.declared,
            notes=(
                *source.notes,
                *self._folder.notes,
                *self._notes,
                *self._plan_notes(),
                *value_notes(tensors),
            ),
        )

    def _plan_notes(self) -> Iterable[str]:
        for plan in self._model:
            lead = f"{self._source.label(plan.weights.path)}: " if len(self._model) > 1 else ""
            yield from (lead + note for note in plan_notes(plan, self._rules))


def _write_weights(
    file: WeightFile, new_file: Path, jobs: Sequence[Job], stream: Stream
) -> list[Losses]:
    framing, transfers = file.layout(jobs)
    with writing(new_file, like=file.path) as writer:
        while framing:
            offset, content = framing.pop()
            writer.write(content, offset)
            del content  # A header can take tens of megabytes.
        losses = stream.run(writer, transfers, jobs)
        if file.checksum is not None and not stream.has_overflowed:
            offset, content = open_weights(new_file).checksum_patch()
            writer.write(content, offset)
    return losses
