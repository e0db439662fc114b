"""Decides what happens to each tensor."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from ..._core.losses import Losses
from ..._core.options import resolve_dtype, resolve_round_mode, resolve_saturate
from .._cast import Cast, changes_a_value
from .._errors import Option, fault
from .._formats.ranges import Readers
from .._formats.weights import BITS, StoredTensor
from .._model.source import Source
from .._model.weight_set import WeightSet
from .._quantized.encodings import FLOATS
from .._quantized.pairing import Quantized, find_quantized
from .._quantized.scaled import Scaled
from .jobs import COPIED, KEPT_TYPE, OPTIMIZER, PACKED, SCALAR, TINY, WIDE, Job, Plan
from .traits import CAST_FLOATS, has_16_bit_type, optimizer_states

TARGETS = FLOATS
_SMALLEST = {"float16": 2.0**-24, "bfloat16": 2.0**-133, "float32": 2.0**-149}


@dataclass(frozen=True)
class Rules:
    """The caller's options, checked."""

    to: str
    round_mode: str | None
    saturate: bool = False
    keep: tuple[str, ...] = ()
    copy: tuple[str, ...] = ()
    narrow_all: bool = False
    keep_quantized: bool = False

    @classmethod
    def resolve(
        cls,
        to: object,
        round_mode: str | None,
        saturate: bool = False,
        keep: str | Iterable[str] = (),
        copy: str | Iterable[str] = (),
        narrow_all: bool = False,
        keep_quantized: bool = False,
    ) -> Rules:
        target = resolve_dtype(to, TARGETS, argument="to")
        mode = resolve_round_mode(round_mode, dst=target)
        patterns = ((each,) if isinstance(each, str) else tuple(each) for each in (keep, copy))
        keep, copy = patterns
        switches = bool(narrow_all), bool(keep_quantized)
        return cls(target, mode, resolve_saturate(saturate), tuple(keep), tuple(copy), *switches)

    def require_matches(self, source: Source, plans: Iterable[Plan]) -> None:
        """A pattern that matches nothing is a typing error, which would go unnoticed."""
        unmatched = [Option("keep", each) for each in self.keep]
        unmatched += [Option("copy", each) for each in self.copy]
        for plan in plans if unmatched else ():
            for file in plan.weights.files:
                names = [tensor.name for tensor in file.tensors]
                names += [job.tensor.name for job in plan.jobs[file.path]]
                label = source.label(file.path)
                unmatched = [
                    option
                    for option in unmatched
                    if not any(_matches([option.value or ""], label, name) for name in names)
                ]
        if unmatched:
            raise fault(
                Path(source.name),
                unmatched[0],
                " matches no tensor. A pattern covers the whole name, with * for any text, as in "
                "'*norm*', or a folder, as in 'vae/*'; `inspect` lists the names.",
            )

    def plan(self, source: Source, weights: WeightSet, is_model_16_bit: bool) -> Plan:
        labels = {file.path: source.label(file.path) for file in weights.files}

        def matches(patterns: tuple[str, ...], tensor: StoredTensor, name: str = "") -> bool:
            return bool(patterns) and _matches(patterns, labels[tensor.path], name or tensor.name)

        copied = (
            {t.name for t in weights.tensors() if matches(self.copy, t)} if self.copy else set()
        )
        quantized = self._quantized(weights, copied)
        states = optimizer_states(weights)
        is_16_bit = has_16_bit_type(weights, quantized, states)
        # A wider part of a 16-bit model, such as a VAE, stays whole, so that its config stays true.
        is_wide_part = is_model_16_bit and not is_16_bit and self._changes_any(weights)

        def stays_wide(tensor: StoredTensor, cast: Cast, readers: Readers) -> bool:
            if BITS[tensor.dtype] == 16:
                return False
            return is_wide_part or (is_16_bit and changes_a_value(readers, tensor, cast))

        def job(tensor: StoredTensor, readers: Readers) -> Job:
            if scaled := quantized.scaled.get(tensor.name):
                is_kept = matches(self.keep, tensor) or matches(self.keep, tensor, scaled.name)
                return Job(scaled, self._cast(scaled, is_kept))
            if tensor.name in quantized.packed:
                return Job(tensor, None, PACKED)
            if tensor.dtype not in CAST_FLOATS:
                return Job(tensor, None)
            if matches(self.copy, tensor):
                return Job(tensor, None, COPIED)
            # A learning rate or a loss scale, which float16 would turn to 0 or infinity.
            if tensor.is_appended and BITS[tensor.dtype] > 16:
                return Job(tensor, None, SCALAR)
            is_kept = matches(self.keep, tensor)
            cast = self._cast(tensor, is_kept)
            if not (is_kept or self.narrow_all or _is_exact(tensor.dtype, cast.dst)):
                if tensor.name in states:
                    return Job(tensor, None, OPTIMIZER)
                if stays_wide(tensor, cast, readers):
                    return Job(tensor, None, WIDE)
            return Job(tensor, cast)

        jobs = {}
        for file in weights.files:
            with Readers() as readers:
                jobs[file.path] = [
                    job(tensor, readers)
                    for tensor in weights.tensors(file)
                    if tensor.name not in quantized.dropped
                ]
        return Plan(weights, jobs, bool(quantized.scaled))

    def rescue(self, job: Job, lost: Losses) -> Job | None:
        """The job that keeps a tensor's values, if its cast turned them all to zero."""
        if self.narrow_all or not (job.cast and lost.flushed) or lost.rounded:
            return None
        if lost.largest >= _SMALLEST[job.cast.dst]:
            return None
        is_wide = BITS[job.tensor.dtype] >= BITS[KEPT_TYPE]
        return Job(job.tensor, None if is_wide else self._cast(job.tensor, is_kept=True), TINY)

    def _changes_any(self, weights: WeightSet) -> bool:
        for file in weights.files:
            wide = (
                t for t in file.tensors if t.dtype in CAST_FLOATS and BITS[t.dtype] > BITS[self.to]
            )
            with Readers() as readers:
                if any(changes_a_value(readers, t, self._cast(t, is_kept=False)) for t in wide):
                    return True
        return False

    def _quantized(self, weights: WeightSet, copied: set[str]) -> Quantized:
        if copied or self.keep_quantized:
            as_it_is = find_quantized(weights, dequantize=False)
            # No config describes a model that is only partly dequantized.
            if self.keep_quantized or copied & as_it_is.packed:
                return as_it_is
        return find_quantized(weights, dequantize=True)

    def _cast(self, tensor: StoredTensor | Scaled, is_kept: bool) -> Cast:
        dst = KEPT_TYPE if is_kept else self.to
        # Saturating an exact cast could only take its infinities away.
        is_exact = not isinstance(tensor, Scaled) and _is_exact(tensor.dtype, dst)
        return _shared_cast(tensor.dtype, dst, self.round_mode, self.saturate and not is_exact)


_shared_cast = cache(Cast)


def _is_exact(src: str, dst: str) -> bool:
    return src == dst or BITS[dst] > BITS[src]


def _matches(patterns: Iterable[str], file: str, name: str) -> bool:
    """A pattern with a slash, or one that is a folder's name, also sees where the tensor is."""
    for pattern in patterns:
        if name == pattern or fnmatchcase(name, pattern):
            return True
        if file.startswith(f"{pattern.removeprefix('./').rstrip('/')}/"):
            return True
        if "/" in pattern:
            places = (f"{file.rpartition('/')[0]}/{name}", f"{file}/{name}")
            if any(fnmatchcase(place, pattern.removeprefix("./")) for place in places):
                return True
    return False
