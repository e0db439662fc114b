"""`inspect` and `convert`: one pass over a checkpoint, with or without writing."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from .._core.losses import Losses
from .._core.table import TYPES
from ._configs import set_dtypes
from ._destination import Destination, flush_folder
from ._formats import open_weights
from ._json_files import encode_document, set_total_size
from ._report import Report, TensorOverflowError
from ._rules import Casts, Rules, new_dtype
from ._source import Source, open_source
from ._stream import Cast, Progress, Stream, writing
from ._summary import summarize
from ._weights import Extent, Layout, Transfer, reading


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
    rules = Rules.resolve(to, round_mode, saturate=False, keep=())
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
    return summarize(source, rules, casts, losses)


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
    rules = Rules.resolve(to, round_mode, saturate, keep)
    source = open_source(Path(src))
    destination = Destination(Path(dst), source, force)
    casts = rules.casts(source)
    layouts = {
        file: weights.layout(list(map(new_dtype, weights.tensors, casts[file])))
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
        report = summarize(source, rules, casts, losses)
        if stream.has_overflowed:
            raise TensorOverflowError(report)
        for file in source.other_files:
            with reading(file) as reader, writing(place(file), like=file) as writer:
                stream.run(reader, writer, layouts[file].transfers, [None])
        for file, content in updated_documents(source, rules.to, casts).items():
            with writing(place(file), like=file) as writer:
                writer.write(content, 0)
        for folder in source.folders:
            flush_folder(place(folder))
    return replace(report, destination=os.fspath(dst))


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


def updated_documents(source: Source, to: str, casts: Casts) -> dict[Path, bytes]:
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
