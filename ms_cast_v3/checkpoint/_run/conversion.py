"""One pass over a checkpoint's files, with or without writing."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from ..._core.losses import Losses
from .._formats.detection import open_weights
from .._formats.json_files import Document, encode_document
from .._formats.weights import StoredTensor, Transfer, WeightFile
from .._output.writing import flush_folder, make_folder, writing
from .._plan.folder import new_indexes, new_paths
from .._plan.jobs import Job, Plan
from .._plan.planning import SourcePlan
from .._quantized import comfyui
from .._report.report import Report, TensorOverflowError
from .._report.summary import summarize, tensor_reports
from .._report.tensors import TensorReport
from .stream import Progress, Stream

#: Where the copy of each file and folder goes.
_Places = dict[Path, Path]


def count_losses(whole: SourcePlan, progress: Progress | None) -> Report:
    jobs = (job for plan in whole.model for job in plan.all_jobs())
    stream = Stream(sum(job.tensor.nbytes for job in jobs if job.cast), progress)
    tensors = [each for plan in whole.model for each in _run(whole, plan, stream, None)]
    for plan in whole.others:
        whole.note_other(plan.weights.path, "convert takes it too.")
    whole.revise_folder()
    return summarize(whole, tensors)


def write_copy(whole: SourcePlan, root: Path, progress: Progress | None) -> Report:
    """Build the result at `root`, which does not exist yet."""
    listing = whole.source.listing
    total = sum(job.tensor.nbytes for plan in whole.sets for job in plan.all_jobs())
    stream = Stream(total + sum(map(listing.size, whole.folder.copied)), progress)
    places = {
        path: root / new.relative_to(listing.path) if listing.folders else root
        for path, new in {
            **{path: path for path in (*listing.folders, *listing.files)},
            **new_paths(whole.sets),
        }.items()
    }
    for folder in listing.folders:
        make_folder(places[folder], like=folder)
    tensors = [each for plan in whole.model for each in _run(whole, plan, stream, places)]
    if stream.has_overflowed:
        raise TensorOverflowError(summarize(whole, tensors))
    whole.others = [plan for plan in whole.others if _try_other(whole, plan, stream, places)]
    whole.revise_folder()
    for file in whole.folder.copied:
        size = listing.size(file)
        content = Job(StoredTensor("", "uint8", (size,), file, 0, size), None)
        with writing(places[file], like=file) as writer:
            stream.run(writer, [Transfer(0, 0, size, 0)], [content])
    for file, document in whole.folder.documents.items():
        _write_document(file, places[file], document)
    listing.require_unchanged([*whole.folder.copied, *whole.folder.documents])
    for folder in listing.folders:
        flush_folder(places[folder])
    return summarize(whole, tensors)


def _try_other(whole: SourcePlan, plan: Plan, stream: Stream, places: _Places) -> bool:
    """Convert weights beside the model. If they overflow, leave them to be copied."""
    tensors = _run(whole, plan, stream, places)
    if stream.has_overflowed:
        stream.has_overflowed = False
        for file in plan.weights.files:
            places[file.path].unlink()
        text = f"it would overflow {whole.rules.to}, so convert did not cast it."
    else:
        changed, kept = sum(t.changed for t in tensors), sum(bool(t.kept) for t in tensors)
        text = f"convert took it too: changed values {changed:,}, kept tensors {kept:,}."
    whole.note_other(plan.weights.path, text)
    return places[plan.weights.path].exists()


def _run(
    whole: SourcePlan, plan: Plan, stream: Stream, places: _Places | None
) -> list[TensorReport]:
    tensors = []
    for file in plan.weights.files:
        jobs = plan.jobs[file.path]
        whole.source.listing.require_unchanged([file.path])
        file.verify_checksum()  # Otherwise a new checksum would vouch for damaged values.
        if places is None:
            transfers = [
                Transfer(i, 0, job.tensor.nbytes, 0) for i, job in enumerate(jobs) if job.cast
            ]
            losses = stream.run(None, transfers, jobs)
        else:
            losses = _write_weights(plan, file, places[file.path], stream)
        # A tensor seldom vanishes, so writing its file twice costs less than probing every tensor.
        if _rescue_vanished(whole, jobs, losses) and places and not stream.has_overflowed:
            places[file.path].unlink()
            stream.total_bytes += sum(job.tensor.nbytes for job in jobs)
            losses = _write_weights(plan, file, places[file.path], stream)
        tensors += tensor_reports(whole.source.label(file.path), jobs, losses)
    if places is not None and not stream.has_overflowed:
        for path, document in new_indexes(plan, whole.rules):
            _write_document(path, places[path], document)
    return tensors


def _rescue_vanished(whole: SourcePlan, jobs: list[Job], losses: list[Losses]) -> bool:
    """Replaces the job and the losses of each tensor that went to zero. True if there was one."""
    has_vanished = False
    for index, lost in enumerate(losses):
        if job := whole.rules.rescue(jobs[index], lost):
            has_vanished, jobs[index] = True, job
            losses[index] = lost._replace(flushed=0) if job.cast else Losses()
    return has_vanished


def _write_document(file: Path, new_file: Path, document: Document) -> None:
    with writing(new_file, like=file) as writer:
        writer.write(encode_document(document), 0)


def _write_weights(plan: Plan, file: WeightFile, new_file: Path, stream: Stream) -> list[Losses]:
    jobs = plan.jobs[file.path]
    if plan.is_dequantized and file.metadata:
        metadata = {k: v for k, v in file.metadata.items() if k != comfyui.METADATA_KEY}
        file = replace(file, metadata=metadata)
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
