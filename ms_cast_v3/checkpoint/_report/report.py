"""What `inspect` and `convert` return, as data and as text."""

from __future__ import annotations

import glob
import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ..._core.text import table
from .._errors import CheckpointError, Option, Spelling, count_of, printable
from .._plan.jobs import KEPT_TYPE

_MAX_NAMED_TENSORS = 50
_JSON_VERSION = 1
_COUNTS = ("overflowed", "flushed", "rounded", "nan", "infinite")
_TENSOR_KEYS = ("name", "file", "dtype", "shape", "nbytes", "new_dtype", *_COUNTS, "largest")


@dataclass(frozen=True)
class TensorReport:
    """One tensor, and what the cast does to it. No value is counted as lost in two ways."""

    name: str
    file: str
    dtype: str
    shape: tuple[int, ...]
    nbytes: int
    #: The type after conversion.
    new_dtype: str
    #: Values beyond the new type's range, and infinities that `saturate` made finite.
    overflowed: int
    #: Non-zero values that became zero.
    flushed: int
    #: Other values that changed.
    rounded: int
    #: NaNs and infinities in the source.
    nan: int
    infinite: int
    #: The largest finite magnitude in the source; None for a tensor that is not cast.
    largest: float | None
    #: Why it is not cast: "wide", "optimizer", "scalar", "quantized" or "copy".
    kept: str | None = None

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def changed(self) -> int:
        return self.overflowed + self.flushed + self.rounded


@dataclass(frozen=True)
class Report:
    """A checkpoint's tensors, and what a cast to `to` loses."""

    path: str
    to: str
    round_mode: str | None
    saturate: bool
    #: Worst first: by values overflowed, then flushed, then rounded.
    tensors: tuple[TensorReport, ...]
    #: For each config.json, the type that each `torch_dtype` or `dtype` names in the source.
    declared: dict[str, dict[str, str]]
    notes: tuple[str, ...]
    #: Where the converted copy now is; None if nothing was written.
    destination: str | None = None

    @property
    def values(self) -> int:
        """How many float values the cast applies to."""
        return sum(tensor.size for tensor in self.tensors if tensor.largest is not None)

    @property
    def overflowed(self) -> int:
        return self._total("overflowed")

    @property
    def flushed(self) -> int:
        return self._total("flushed")

    @property
    def rounded(self) -> int:
        return self._total("rounded")

    @property
    def changed(self) -> int:
        return self._total("changed")

    @property
    def verdict(self) -> str:
        """The outcome in one line."""
        if not self.values:
            return f"There are no float values to cast to {self.to}."
        return f"Weights only, not activations: {self._outcome()}"

    def _outcome(self) -> str:
        if not self.changed:
            return f"{self.to} holds all {self.values:,} values exactly."
        summary = (
            f"{self.to} {'changed' if self.destination else 'would change'} {self.changed:,} "
            f"of {self.values:,} values, {self.flushed:,} of them to zero"
        )
        if not self.overflowed:
            return f"{summary}; none overflows."
        tensors = count_of(sum(tensor.overflowed > 0 for tensor in self.tensors), "tensor")
        outcome = "saturated" if self.saturate else "would overflow: use --keep or --saturate"
        return f"{summary}; {self.overflowed:,} in {tensors} {outcome}."

    def to_dict(self) -> dict[str, Any]:
        """The report as plain JSON types, as `--json` prints it."""
        return {
            key: list(value) if isinstance(value, Iterator) else value
            for key, value in self._json().items()
        }

    def json_pieces(self) -> Iterator[str]:
        """`to_dict` as ASCII text, a tensor a line, without ever holding all of it."""
        for place, (key, value) in enumerate(self._json().items()):
            yield f'{"," if place else "{"}\n  "{key}": '
            if isinstance(value, Iterator):
                yield "["
                yield from (
                    f"{',' * bool(n)}\n    {json.dumps(each)}" for n, each in enumerate(value)
                )
                yield "\n  ]"
            else:
                yield json.dumps(value, indent=2).replace("\n", "\n  ")
        yield "\n}\n"

    def _json(self) -> dict[str, Any]:
        return {
            "version": _JSON_VERSION,
            "path": self.path,
            "destination": self.destination,
            "to": self.to,
            "round_mode": self.round_mode,
            "saturate": self.saturate,
            "verdict": self.verdict,
            "totals": {
                "values": self.values,
                **{count: self._total(count) for count in ("changed", *_COUNTS)},
            },
            "dtypes": self._by_dtype(),
            "declared": self.declared,
            "notes": list(self.notes),
            "kept": (
                {"name": t.name, "file": t.file, "reason": t.kept} for t in self.tensors if t.kept
            ),
            "tensors": (
                {**{key: getattr(tensor, key) for key in _TENSOR_KEYS}, "shape": list(tensor.shape)}
                for tensor in self.tensors
            ),
        }

    def to_text(self, limit: int | None = 10) -> str:
        """The report for a terminal: the `limit` worst tensors that change, or with None, all."""
        return "\n".join(self.lines(limit))

    def lines(self, limit: int | None = 10) -> Iterator[str]:
        """The lines of `to_text`."""
        heading = self.path + (f" -> {self.destination}" if self.destination else "")
        remarks = [
            f"{file} says {key} = {dtype}" + self._comment_on(file, dtype)
            for file, settings in self.declared.items()
            for key, dtype in settings.items()
        ]
        remarks += [f"Note: {note}" for note in self.notes]
        yield printable(heading)
        for block in (self._dtype_table(), self._tensor_table(limit), remarks, [self.verdict]):
            for place, line in enumerate(block):
                if not place:
                    yield ""
                yield printable(line)

    def __str__(self) -> str:
        return self.to_text()

    def _comment_on(self, file: str, declared: str) -> str:
        if self.destination:
            folder = file.rpartition("/")[0]
            cast = (t for t in self.tensors if t.largest is not None)
            targets = {t.new_dtype for t in cast if t.file.rpartition("/")[0] == folder}
            return f", now {KEPT_TYPE if targets == {KEPT_TYPE} else self.to}."
        is_true = any(tensor.dtype == declared for tensor in self.tensors)
        return "." if is_true else ", but no tensor has that type."

    def _total(self, count: str) -> int:
        return sum(getattr(tensor, count) for tensor in self.tensors)

    def _by_dtype(self) -> list[dict[str, Any]]:
        groups = defaultdict(list)
        for tensor in self.tensors:
            groups[tensor.dtype, tensor.new_dtype].append(tensor)
        return [
            {
                "dtype": dtype,
                "new_dtype": new_dtype,
                "tensors": len(tensors),
                "values": sum(tensor.size for tensor in tensors),
                "nbytes": sum(tensor.nbytes for tensor in tensors),
            }
            for (dtype, new_dtype), tensors in sorted(groups.items())
        ]

    def _dtype_table(self) -> Iterator[str]:
        rows = [
            (
                row["dtype"],
                "(stays)" if row["new_dtype"] == row["dtype"] else row["new_dtype"],
                f"{row['tensors']:,}",
                f"{row['values']:,}",
                format_bytes(row["nbytes"]),
            )
            for row in self._by_dtype()
        ]
        return table(("type", "cast to", "tensors", "values", "size"), lambda: rows, text_columns=2)

    def _tensor_table(self, limit: int | None) -> Iterator[str]:
        listed = [tensor for tensor in self.tensors if limit is None or tensor.changed]
        shown, names = listed[:limit], distinct_names(self.tensors)

        def rows() -> Iterator[Sequence[str]]:
            for tensor, name in zip(shown, names):
                counts = (f"{n:,}" for n in (tensor.overflowed, tensor.flushed, tensor.rounded))
                largest = "" if tensor.largest is None else f"{tensor.largest:.5g}"
                last = f"kept: {tensor.kept}" if tensor.kept else largest
                yield name, tensor.dtype, str(list(tensor.shape)), *counts, last

        header = ("tensor", "type", "shape", "overflow", "to zero", "rounded", "largest")
        yield from table(header, rows, text_columns=3)
        if len(listed) > len(shown):
            yield f"and {len(listed) - len(shown):,} more with losses; --all lists them"


class TensorOverflowError(CheckpointError):
    """Values do not fit the target type. `report` covers the whole checkpoint."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        return self.worded(Option.as_argument)

    def worded(self, spell: Spelling) -> str:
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
            lines.append(f"  and {len(tensors) - _MAX_NAMED_TENSORS:,} more, which `inspect` lists")
        if tensors[0].new_dtype != KEPT_TYPE:
            keep = spell(Option("keep", glob.escape(tensors[0].name)))
            lines.append(f"To leave a tensor in {KEPT_TYPE}, add its name: {keep}")
        saturate = spell(Option("saturate"))
        lines.append(f"To clamp such values to the largest finite one, add {saturate}")
        return "\n".join(map(printable, lines))


def worst_first(tensors: Sequence[TensorReport]) -> tuple[TensorReport, ...]:
    return tuple(sorted(tensors, key=lambda t: (-t.overflowed, -t.flushed, -t.rounded)))


def distinct_names(tensors: Sequence[TensorReport]) -> list[str]:
    """Printable names, each led by its file if any two tensors share a name."""
    is_ambiguous = len({tensor.name for tensor in tensors}) < len(tensors)
    return [printable(f"{t.file}: {t.name}" if is_ambiguous else t.name) for t in tensors]


def format_bytes(nbytes: int) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if nbytes >= scale:
            return f"{nbytes / scale:,.1f} {unit}"
    return f"{nbytes} B"
