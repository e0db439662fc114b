"""What `inspect` and `convert` return, and the error that carries it."""

from __future__ import annotations

import glob
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .._errors import CheckpointError, Option, Spelling
from .._plan.jobs import KEPT_TYPE
from .._wording import count_of, printable
from .tables import dtype_table, overflow_lines, tensor_table
from .tensors import TensorReport, totals_by_dtype

_JSON_VERSION = 1
_COUNTS = ("overflowed", "flushed", "rounded", "nan", "infinite")
_TENSOR_KEYS = ("name", "file", "dtype", "shape", "nbytes", "new_dtype", *_COUNTS, "largest")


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
        exceptions = self._exceptions()
        if not self.values and exceptions:
            return f"{exceptions}nothing else can become {self.to}."
        if not self.values:
            return f"There are no float values to cast to {self.to}."
        return f"Weights only, not activations: {exceptions}{self._outcome(not exceptions)}"

    def _exceptions(self) -> str:
        """Clauses on the weights that do not end up in the target type."""
        stay = [t.kept for t in self.tensors if t.kept and t.largest is None]
        wider = sum(t.largest is not None and t.new_dtype != self.to for t in self.tensors)
        clauses = {
            f"{_tensors_are(len(stay))} not cast ({', '.join(sorted({*stay}))}); ": len(stay),
            f"{_tensors_are(wider)} stored as {KEPT_TYPE}; ": wider,
        }
        return "".join(clause for clause, applies in clauses.items() if applies)

    def _outcome(self, is_whole: bool) -> str:
        if not self.changed and is_whole:
            return f"{self.to} holds all {self.values:,} values exactly."
        if not self.changed:
            return f"none of the {self.values:,} values that are cast changes."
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
            "dtypes": totals_by_dtype(self.tensors),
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
        """The report for a terminal: the `limit` worst tensors that matter, or with None, all."""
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
        yield self.verdict
        tables = dtype_table(self.tensors), tensor_table(self.tensors, limit)
        for block in ([heading], *tables, remarks):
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


def _tensors_are(count: int) -> str:
    return f"{count_of(count, 'tensor')} {'is' if count == 1 else 'are'}"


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
            f"{count_of(len(tensors), 'tensor')} would overflow {report.to}. Nothing was written.",
            *overflow_lines(report.tensors),
        ]
        if tensors[0].new_dtype != KEPT_TYPE:
            keep = spell(Option("keep", glob.escape(tensors[0].name)))
            lines.append(f"To leave a tensor in {KEPT_TYPE}, add its name: {keep}")
        saturate = spell(Option("saturate"))
        lines.append(f"To clamp such values to the largest finite one, add {saturate}")
        return "\n".join(map(printable, lines))
