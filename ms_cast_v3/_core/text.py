"""Tables for the terminal."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain


def table(
    header: Sequence[str], rows: Callable[[], Iterable[Sequence[str]]], text_columns: int
) -> Iterator[str]:
    """Text columns to the left, numbers to the right. One huge name does not widen every row."""
    widths, is_empty = list(map(len, header)), True
    for row in rows():
        widths, is_empty = list(map(max, widths, map(len, row))), False
    for row in () if is_empty else chain([header], rows()):
        yield "  ".join(
            cell.ljust(min(width, 100)) if index < text_columns else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths))
        ).rstrip()
