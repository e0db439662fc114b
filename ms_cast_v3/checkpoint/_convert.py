"""`inspect` and `convert`: one pass over a checkpoint, with or without writing."""

from __future__ import annotations

import glob
import os
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from .._core.losses import Losses
from .._core.options import resolve_dtype, resolve_round_mode, resolve_saturate
from .._core.table import CAST_TYPES, TYPES
from ._destination import Destination, flush_folder
from ._errors import CheckpointError, fault, printable
from ._formats import open_weights
from ._json_files import declared_dtypes, encode_document, set_dtypes, set_total_size
from ._report import Report, TensorReport, count_of, distinct_names, worst_first
from ._source import Source, open_source
from ._stream import Cast, Progress, Stream, writing
from ._weights import Extent, Layout, StoredTensor, Transfer, reading

TARGETS = tuple(name for name in CAST_TYPES if TYPES[name].is_float)
_KEPT_TYPE = "float32"
_MAX_NAMED_TENSORS = 50


class TensorOverflowError(CheckpointError):
    """Values do not fit the target type. `report` covers the whole checkpoint."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        report = self.report
        tensors = [tensor for tensor in report.tensors if tensor.overflowed]
        lines = [
            f"{report.path}: {count_of(report.overflowed, 'value')} in "
            f"{count_of(len(tensors), 'tensor')} would overflow {report.to}. Nothing was written."
        ]
        lines += [
            f"  {name}: {count_of(tensor.overflowed, 'value')}, up to {tensor.largest:.5g}"
            for tensor, name in zip(tensors[:_MAX_NAMED_TENSORS], distinct_names(report.tensors))
        ]
        if len(tensors) > _MAX_NAMED_TENSORS:
            lines.append(f"  and {len(tensors) - _MAX_NAMED_TENSORS:,} more: see `inspect --all`")
        if tensors[0].new_dtype != _KEPT_TYPE:
            pattern = shlex.quote(glob.escape(tensors[0].name))
            lines.append(f"To leave a tensor in {_KEPT_TYPE}, add its name: --keep={pattern}")
        lines.append("To clamp such values to the largest finite one, add --saturate")
        return "\n".join(map(printable, lines))


def inspect(
    path: str | os.PathLike[str],
    to: object = "float16",
    *,
    round_mode: str | None = None,
    progress: Progress | None = None,
) -> Report:
    """Report a checkpoint's types, and what a cast would overflow, flush to zero or round.

    Args:
        path: a safetensors file, a MindSpore .ckpt, or a model folder.
        to: float16, bfloat16 or float32, spelled in any way that `cast_v3` takes.
        round_mode: as for `cast_v3`; by default to nearest, ties to even.
        progress: called now and then, on this thread, with the bytes done and the bytes in all.

    Raises:
        CheckpointError: the checkpoint is damaged, incomplete or in another format.
    """
    rules = _Rules.resolve(to, round_mode, saturate=False, keep=())
    source = open_source(Path(path))
    casts = rules.casts(source)
    transfers = {
        file: [
            Transfer(index, extent, 0)
            for index, tensor in enumerate(weights.tensors)
            if casts[file][index]
            for extent in tensor.extents
        ]
        for file, weights in source.weights.items()
    }
    stream = Stream(_bytes_in(transfers.values()), progress)
    losses = {}
    for file, weights in source.weights.items():
        weights.verify_checksum()
        with reading(file) as reader:
            losses[file] = stream.run(reader, None, transfers[file], casts[file])
    return _report(source, rules, casts, losses)


def convert(
    src: str | os.PathLike[str],
    dst: str | os.PathLike[str],
    to: object = "float16",
    *,
    round_mode: str | None = None,
    saturate: bool = False,
    keep: str | Iterable[str] = (),
    force: bool = False,
    progress: Progress | None = None,
) -> Report:
    """Write a copy of a checkpoint with its float tensors cast, and report what that lost.

    The source is never changed, and `dst` appears whole or not at all.

    Args:
        src, to, round_mode, progress: as for `inspect`.
        dst: the new file, or the new folder if `src` is one.
        saturate: clamp values that overflow, instead of stopping.
        keep: shell-style patterns for the names of tensors to store as float32.
        force: replace `dst` if it exists, unless it holds any part of the source.

    Raises:
        TensorOverflowError: values overflow in tensors that are neither kept nor saturated.
        CheckpointError: the source cannot be read, or the destination cannot be written.
    """
    rules = _Rules.resolve(to, round_mode, saturate, keep)
    source = open_source(Path(src))
    destination = Destination(Path(dst), source, force)
    casts = rules.casts(source)
    layouts = {
        file: weights.layout(list(map(_new_dtype, weights.tensors, casts[file])))
        for file, weights in source.weights.items()
    }
    for file in source.other_files:
        with reading(file) as reader:
            layouts[file] = Layout(reader.size, [], [Transfer(0, Extent(0, reader.size), 0)])
    stream = Stream(_bytes_in(layout.transfers for layout in layouts.values()), progress)
    with destination.staging(sum(layout.size for layout in layouts.values())) as root:

        def place(path: Path) -> Path:
            return root / path.relative_to(source.path)

        for folder in source.folders:
            place(folder).mkdir()
        losses = {
            file: _write_weights(source, file, place(file), layouts[file], casts[file], stream)
            for file in source.weights
        }
        report = _report(source, rules, casts, losses)
        if stream.has_overflowed:
            raise TensorOverflowError(report)
        for file in source.other_files:
            with reading(file) as reader, writing(place(file), like=file) as writer:
                stream.run(reader, writer, layouts[file].transfers, [None])
        for file, content in _updated_documents(source, rules.to, casts).items():
            with writing(place(file), like=file) as writer:
                writer.write(content, 0)
        for folder in source.folders:
            flush_folder(place(folder))
    return replace(report, destination=os.fspath(dst))


_Casts = dict[Path, list["Cast | None"]]


@dataclass(frozen=True)
class _Rules:
    """The caller's options, checked."""

    to: str
    round_mode: str | None
    saturate: bool
    keep: tuple[str, ...]

    @classmethod
    def resolve(
        cls, to: object, round_mode: str | None, saturate: bool, keep: str | Iterable[str]
    ) -> _Rules:
        target = resolve_dtype(to, TARGETS, argument="to")
        patterns = (keep,) if isinstance(keep, str) else tuple(keep)
        mode = resolve_round_mode(round_mode, dst=target)
        return cls(target, mode, resolve_saturate(saturate), patterns)

    def casts(self, source: Source) -> _Casts:
        """Each tensor's cast, or None if it is copied."""
        names = [tensor.name for weights in source.weights.values() for tensor in weights.tensors]
        for pattern in self.keep:
            if not any(_matches(name, pattern) for name in names):
                raise fault(
                    source.path,
                    f"--keep {shlex.quote(pattern)} matches no tensor. A pattern covers the whole "
                    "name, with * for any text, as in '*norm*'; `inspect --all` lists the names.",
                )
        return {
            file: [self._cast(tensor) for tensor in weights.tensors]
            for file, weights in source.weights.items()
        }

    def _cast(self, tensor: StoredTensor) -> Cast | None:
        row = TYPES.get(tensor.dtype)
        if row is None or not row.is_float or _is_training_state(tensor):
            return None
        is_kept = any(_matches(tensor.name, pattern) for pattern in self.keep)
        dst = _KEPT_TYPE if is_kept else self.to
        # Saturating an exact cast could only take its infinities away.
        is_exact = dst == row.name or TYPES[dst].bytes > row.bytes
        return Cast(row.name, dst, self.round_mode, self.saturate and not is_exact)


def _matches(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)


def _is_training_state(tensor: StoredTensor) -> bool:
    """A learning rate or a loss scale is metadata, which float16 would turn to 0 or infinity."""
    return tensor.is_appended and tensor.dtype in ("float32", "float64")


def _new_dtype(tensor: StoredTensor, cast: Cast | None) -> str:
    return cast.dst if cast else tensor.dtype


def _bytes_in(transfers: Iterable[Sequence[Transfer]]) -> int:
    return sum(transfer.source.length for of_file in transfers for transfer in of_file)


def _write_weights(
    source: Source,
    file: Path,
    new_file: Path,
    layout: Layout,
    casts: Sequence[Cast | None],
    stream: Stream,
) -> list[Losses]:
    weights = source.weights[file]
    weights.verify_checksum()  # Otherwise the new checksum would vouch for damaged values.
    with reading(file) as reader, writing(new_file, like=file) as writer:
        for offset, content in layout.framing:
            writer.write(content, offset)
        losses = stream.run(reader, writer, layout.transfers, casts)
        if weights.checksum is not None and not stream.has_overflowed:
            offset, content = open_weights(new_file).checksum_patch()
            writer.write(content, offset)
    return losses


def _updated_documents(source: Source, to: str, casts: _Casts) -> dict[Path, bytes]:
    for config in source.configs.values():
        set_dtypes(config, to)
    for index in source.indexes.values():
        total = sum(
            tensor.nbytes // TYPES[cast.src].bytes * TYPES[cast.dst].bytes
            if cast
            else tensor.nbytes
            for shard in index.shards
            for tensor, cast in zip(source.weights[shard].tensors, casts[shard])
        )
        set_total_size(index.document, total)
    documents = {**source.configs, **{file: i.document for file, i in source.indexes.items()}}
    return {file: encode_document(document) for file, document in documents.items()}


def _report(
    source: Source, rules: _Rules, casts: _Casts, losses: dict[Path, list[Losses]]
) -> Report:
    tensors = []
    for file, weights in source.weights.items():
        label = source.label(file)
        tensors += [
            TensorReport(
                name=tensor.name,
                file=label,
                dtype=tensor.dtype,
                shape=tensor.shape,
                nbytes=tensor.nbytes,
                new_dtype=_new_dtype(tensor, cast),
                **{**lost._asdict(), "largest": lost.largest if cast else None},
            )
            for tensor, cast, lost in zip(weights.tensors, casts[file], losses[file])
        ]
    return Report(
        path=str(source.path),
        to=rules.to,
        round_mode=rules.round_mode,
        saturate=rules.saturate,
        tensors=worst_first(tensors),
        declared={source.label(file): declared_dtypes(c) for file, c in source.configs.items()},
        notes=(*source.notes, *_tensor_notes(tensors)),
    )


def _tensor_notes(tensors: Sequence[TensorReport]) -> list[str]:
    uncast = [t for t in tensors if t.largest is None and t.dtype.startswith("float")]
    groups = {
        "NaN already in the source": [t for t in tensors if t.nan],
        "infinity already in the source": [t for t in tensors if t.infinite],
        "quantized floats, which are not cast": [t for t in uncast if t.dtype not in TYPES],
        "MindSpore scalars, which are not cast": [t for t in uncast if t.dtype in TYPES],
    }
    return [
        f"{what}: {', '.join(tensor.name for tensor in group[:3])}"
        + (f" and {len(group) - 3:,} more." if len(group) > 3 else ".")
        for what, group in groups.items()
        if group
    ]
