"""Turns the outcome of a pass into a report."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from .._core.losses import Losses
from ._configs import declared_dtypes
from ._report import Report, TensorReport, worst_first
from ._rules import CAST_FLOATS, Casts, Rules, new_dtype
from ._source import Source


def summarize(
    source: Source, rules: Rules, casts: Casts, losses: dict[Path, list[Losses]]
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
                new_dtype=new_dtype(tensor, cast),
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
        "quantized floats, which are not cast": [t for t in uncast if t.dtype not in CAST_FLOATS],
        "MindSpore scalars, which are not cast": [t for t in uncast if t.dtype in CAST_FLOATS],
    }
    return [
        f"{what}: {', '.join(tensor.name for tensor in group[:3])}"
        + (f" and {len(group) - 3:,} more." if len(group) > 3 else ".")
        for what, group in groups.items()
        if group
    ]
