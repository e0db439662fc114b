"""A report's tensors as lines for a terminal. They are given worst first."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..._core.text import table
from .._wording import count_of, format_bytes, printable
from .tensors import TensorReport, totals_by_dtype

_MAX_NAMED_TENSORS = 50
_NOTABLE_SHARE_OF_ZEROS = 0.01
_SMALLEST_NORMAL = {"float16": 2.0**-14, "bfloat16": 2.0**-126, "float32": 2.0**-126}


def dtype_table(tensors: Sequence[TensorReport]) -> Iterator[str]:
    rows = [
        (
            row["dtype"],
            "(stays)" if row["new_dtype"] == row["dtype"] else row["new_dtype"],
            f"{row['tensors']:,}",
            f"{row['values']:,}",
            format_bytes(row["nbytes"]),
        )
        for row in totals_by_dtype(tensors)
    ]
    return table(("type", "cast to", "tensors", "values", "size"), lambda: rows, text_columns=2)


def tensor_table(tensors: Sequence[TensorReport], limit: int | None) -> Iterator[str]:
    """The `limit` worst tensors that matter, or with None, all."""
    named = zip(tensors, _distinct_names(tensors))
    shown = [(tensor, name) for tensor, name in named if limit is None or _matters(tensor)][:limit]

    def rows() -> Iterator[Sequence[str]]:
        for tensor, name in shown:
            counts = (f"{n:,}" for n in (tensor.overflowed, tensor.flushed, tensor.rounded))
            largest = "" if tensor.largest is None else f"{tensor.largest:.5g}"
            last = f"kept: {tensor.kept}" if tensor.kept else largest
            yield name, tensor.dtype, str(list(tensor.shape)), *counts, last

    header = ("tensor", "type", "shape", "overflow", "to zero", "rounded", "largest")
    yield from table(header, rows, text_columns=3)
    rest = sum(tensor.changed > 0 for tensor in tensors) - len(shown)
    if limit is not None and rest and any(map(_matters, tensors)):
        yield f"and {rest:,} more with losses; --all lists them"
    elif limit is not None and rest:
        yield f"The losses in {count_of(rest, 'tensor')} are slight; --all lists them."


def _matters(tensor: TensorReport) -> bool:
    """Whether it overflows, loses many values to zero, or loses digits of even its largest."""
    return tensor.changed > 0 and (
        tensor.overflowed > 0
        or tensor.flushed >= _NOTABLE_SHARE_OF_ZEROS * tensor.size
        or (tensor.largest or 0) < _SMALLEST_NORMAL[tensor.new_dtype]
    )


def overflow_lines(tensors: Sequence[TensorReport]) -> Iterator[str]:
    count = sum(tensor.overflowed > 0 for tensor in tensors)
    for tensor, name in zip(tensors[: min(count, _MAX_NAMED_TENSORS)], _distinct_names(tensors)):
        yield f"  {name}: {count_of(tensor.overflowed, 'value')}, up to {tensor.largest:.5g}"
    if count > _MAX_NAMED_TENSORS:
        yield f"  and {count - _MAX_NAMED_TENSORS:,} more, which `inspect` lists"


def _distinct_names(tensors: Sequence[TensorReport]) -> Iterator[str]:
    """Printable names, each led by its file if any two tensors share a name."""
    is_ambiguous = len({tensor.name for tensor in tensors}) < len(tensors)
    return (printable(f"{t.file}: {t.name}" if is_ambiguous else t.name) for t in tensors)
