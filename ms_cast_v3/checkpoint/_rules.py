"""Decides what happens to each tensor."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from .._core.options import resolve_dtype, resolve_round_mode, resolve_saturate
from .._core.table import TYPES
from ._errors import Option, fault
from ._report import KEPT_TYPE
from ._source import Source
from ._stream import Cast
from ._weights import StoredTensor

TARGETS = ("float16", "bfloat16", "float32")
CAST_FLOATS = (*TARGETS, "float64")

Casts = dict[Path, list["Cast | None"]]


@dataclass(frozen=True)
class Rules:
    """The caller's options, checked."""

    to: str
    round_mode: str | None
    saturate: bool
    keep: tuple[str, ...]

    @classmethod
    def resolve(
        cls, to: object, round_mode: str | None, saturate: bool, keep: str | Iterable[str]
    ) -> Rules:
        target = resolve_dtype(to, TARGETS, argument="to")
        patterns = (keep,) if isinstance(keep, str) else tuple(keep)
        mode = resolve_round_mode(round_mode, dst=target)
        return cls(target, mode, resolve_saturate(saturate), patterns)

    def casts(self, source: Source) -> Casts:
        """Each tensor's cast, or None if it is copied."""
        names = [tensor.name for weights in source.weights.values() for tensor in weights.tensors]
        for pattern in self.keep:
            if not any(_matches(name, pattern) for name in names):
                raise fault(
                    source.path,
                    Option("keep", pattern),
                    " matches no tensor. A pattern covers the whole name, with * for any text, "
                    "as in '*norm*'; `inspect` lists the names.",
                )
        return {
            file: [self._cast(tensor) for tensor in weights.tensors]
            for file, weights in source.weights.items()
        }

    def _cast(self, tensor: StoredTensor) -> Cast | None:
        row = TYPES.get(tensor.dtype)
        if row is None or row.name not in CAST_FLOATS or _is_training_state(tensor):
            return None
        is_kept = any(_matches(tensor.name, pattern) for pattern in self.keep)
        dst = KEPT_TYPE if is_kept else self.to
        # Saturating an exact cast could only take its infinities away.
        is_exact = dst == row.name or TYPES[dst].bytes > row.bytes
        return Cast(row.name, dst, self.round_mode, self.saturate and not is_exact)


def _matches(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)


def _is_training_state(tensor: StoredTensor) -> bool:
    """A learning rate or a loss scale is metadata, which float16 would turn to 0 or infinity."""
    return tensor.is_appended and tensor.dtype in ("float32", "float64")


def new_dtype(tensor: StoredTensor, cast: Cast | None) -> str:
    return cast.dst if cast else tensor.dtype
