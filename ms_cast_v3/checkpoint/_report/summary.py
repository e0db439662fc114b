"""Turns the outcome of a pass into a report."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ..._core.losses import Losses
from .._plan.jobs import (
    COPIED,
    KEPT_TYPE,
    OPTIMIZER,
    PACKED,
    SCALAR,
    TINY,
    WIDE,
    Job,
    Plan,
    new_dtype,
)
from .._plan.planning import SourcePlan
from .._plan.rules import Rules
from .._quantized.packed import SMALL_FLOATS
from .._quantized.scaled import Scaled
from .._wording import count_of, some_of
from .report import Report
from .tensors import TensorReport


def summarize(whole: SourcePlan, tensors: Sequence[TensorReport]) -> Report:
    source, rules = whole.source, whole.rules
    source.listing.require_unchanged(source.files_read)
    notes = [*source.notes, *whole.folder.notes, *whole.notes]
    for plan in whole.model:
        lead = f"{source.label(plan.weights.path)}: " if len(whole.model) > 1 else ""
        notes += [lead + note for note in _plan_notes(plan, rules)]
    return Report(
        path=source.name,
        to=rules.to,
        round_mode=rules.round_mode,
        saturate=rules.saturate,
        tensors=tuple(sorted(tensors, key=lambda t: (-t.overflowed, -t.flushed, -t.rounded))),
        declared=whole.folder.declared,
        notes=(*notes, *_value_notes(tensors)),
    )


def tensor_reports(file: str, jobs: Sequence[Job], losses: Sequence[Losses]) -> list[TensorReport]:
    return [
        TensorReport(
            tensor.name,
            file,
            tensor.dtype,
            tensor.shape,
            tensor.nbytes,
            cast.dst if cast else tensor.dtype,
            *(lost.overflowed, lost.flushed, lost.rounded, lost.nan, lost.infinite),
            lost.largest if cast else None,
            kept,
        )
        for (tensor, cast, kept), lost in zip(jobs, losses)
    ]


def _value_notes(tensors: Sequence[TensorReport]) -> list[str]:
    groups = {
        "NaN already in the source": [t.name for t in tensors if t.nan],
        "infinity already in the source": [t.name for t in tensors if t.infinite],
    }
    return [f"{what}: {some_of(names)}." for what, names in groups.items() if names]


def _plan_notes(plan: Plan, rules: Rules) -> Iterator[str]:
    """What was kept or dequantized and why, and what a loader will make of it."""
    kept: dict[str, list[str]] = defaultdict(list)
    for job in plan.all_jobs():
        if job.kept:
            kept[job.kept].append(job.tensor.name)
    reasons = {
        WIDE: f"kept wide, since the authors stored them so and {rules.to} would change them",
        OPTIMIZER: f"optimizer states, which are not cast, since {rules.to} loses small values",
        SCALAR: "MindSpore scalars, which are not cast",
        TINY: f"kept wide, since {rules.to} would turn all their values to zero",
        COPIED: "copied byte for byte, as asked",
    }
    yield from (f"{reasons[why]}: {some_of(kept[why])}." for why in reasons if why in kept)
    has_wide = not kept.keys().isdisjoint((WIDE, TINY)) or any(
        job.new_dtype == KEPT_TYPE != rules.to and not job.kept for job in plan.all_jobs()
    )
    is_loaded_narrow = new_dtype(plan, rules.to) == rules.to or WIDE in kept
    if has_wide and plan.weights.config is not None and is_loaded_narrow:
        yield (
            f"transformers and diffusers narrow wider tensors again when they load in {rules.to}, "
            "unless the model's class lists them in _keep_in_fp32_modules."
        )
    if plan.is_dequantized:
        count = sum(isinstance(job.tensor, Scaled) for job in plan.all_jobs())
        yield (
            f"convert dequantizes {count_of(count, 'weight')} and drops the scales. Losses are "
            "counted from each code times its scale, in float32."
        )
    yield from _packed_notes(plan, rules, [job for job in plan.all_jobs() if job.kept == PACKED])


def _names(jobs: Iterable[Job]) -> list[str]:
    return [job.tensor.name for job in jobs]


def _packed_notes(plan: Plan, rules: Rules, packed: Sequence[Job]) -> Iterator[str]:
    method = plan.weights.method
    if not packed:
        if method and not plan.is_dequantized:
            yield f"the config names the quantization '{method.name}', but no weight shows it."
        return
    is_floats = all(job.new_dtype.startswith(SMALL_FLOATS) for job in packed)
    what = "quantized floats" if is_floats else "quantized weights and their scales"
    how = f" ({method.name})" if method else ""
    yield f"{what}{how}, which are not cast: {some_of(_names(packed))}."
    if method and not method.is_known:
        yield f"the method '{method.name}' is not known, so only norms and embeddings are cast."
    other = [job for job in packed if job.new_dtype in {"float16", "bfloat16"} - {rules.to}]
    if other:
        yield (
            f"some of those are labelled {other[0].new_dtype}: {some_of(_names(other))}. A loader "
            f"may need them in the model's new type; if so, quantize a {rules.to} copy of the "
            "original model instead."
        )
    if rules.to == "float16" and any(
        job.tensor.name.endswith("deq_scale") and job.new_dtype == "float32" for job in packed
    ):
        yield (
            "in a float16 model, Ascend's W8A8 kernels take deq_scale packed into int64, which "
            "convert does not write. Quantize a float16 copy of the original model instead."
        )
