"""`inspect` and `convert`."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace

from ._model.source import Source
from ._output.destination import Destination
from ._plan.planning import SourcePlan
from ._plan.rules import Rules
from ._report import Report
from ._run.conversion import count_losses, write_copy
from ._run.stream import Progress


def inspect(
    path: str | os.PathLike[str],
    to: object = "float16",
    *,
    round_mode: str | None = None,
    progress: Progress | None = None,
) -> Report:
    """Report a checkpoint's types, and what `convert` would overflow, flush to zero or round.

    Args:
        path: a safetensors, MindSpore or PyTorch file, a model folder, or, as a string,
            OWNER/MODEL on Hugging Face or modelscope:OWNER/MODEL.
        to: float16, bfloat16 or float32, spelled in any way that `cast_v3` takes.
        round_mode: as for `cast_v3`; by default to nearest, ties to even.
        progress: called now and then, on this thread, with the bytes done and the bytes in all.

    Raises:
        CheckpointError: the checkpoint is damaged, incomplete or in another format.
    """
    rules = Rules.resolve(to, round_mode)
    source = Source(path, with_other_files=False)
    return count_losses(SourcePlan(source, rules, will_write=False), progress)


def convert(
    src: str | os.PathLike[str],
    dst: str | os.PathLike[str],
    to: object = "float16",
    *,
    round_mode: str | None = None,
    saturate: bool = False,
    keep: str | Iterable[str] = (),
    copy: str | Iterable[str] = (),
    narrow_all: bool = False,
    keep_quantized: bool = False,
    force: bool = False,
    progress: Progress | None = None,
) -> Report:
    """Write a copy of a checkpoint with its float tensors cast, and report what that lost.

    FP8 and FP4 weights are dequantized. Other quantized layers, optimizer states, and what the
    authors stored wider than the rest keep their bytes, and a tensor that would go wholly to zero
    is stored as float32. The report's notes say which.
    The source is never changed, and `dst` appears whole or not at all.

    Args:
        src, to, round_mode, progress: as for `inspect`.
        dst: the new file, or the new folder if `src` is one.
        saturate: clamp values that overflow, instead of stopping.
        keep: shell-style patterns for the names of tensors to store as float32.
            One with a slash, such as "vae/*", also sees the tensor's folder.
        copy: such patterns for the tensors to leave byte for byte.
        narrow_all: also cast optimizer states, wider tensors, and those that go wholly to zero.
        keep_quantized: leave FP8 and FP4 weights and their scales as they are.
        force: replace `dst` if it is a file or a checkpoint, and holds no part of the source.

    Raises:
        TensorOverflowError: values overflow in tensors that are neither kept nor saturated.
        CheckpointError: the source cannot be read or changes meanwhile, its quantization is not
            known, or the destination cannot be written.
    """
    rules = Rules.resolve(to, round_mode, saturate, keep, copy, narrow_all, keep_quantized)
    source = Source(src, with_other_files=True)
    destination = Destination(dst, source, force)
    plan = SourcePlan(source, rules, will_write=True)
    with destination.staging(plan.new_nbytes) as root:
        report = write_copy(plan, root, progress)
    return replace(report, destination=destination.name, notes=(*report.notes, *destination.notes))
