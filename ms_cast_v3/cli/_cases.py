"""The operator calls that verify and bench go through, and the options that choose among them."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, Union

from .._bfloat16.table import ROWS
from .._core.options import resolve_dtype
from .._core.table import (
    CARRIED_TYPES,
    COMBINATIONS,
    MOD_TYPES,
    SCALED_PAIRS,
    TYPES,
    accepted_round_modes,
)
from ._common import add_json_argument, checked, positive_integer

TIMED_GROUPS = ("cast", "options", "scaled", "fmod")
#: Only `verify` has the others. The last changes the process, so it must stay the last.
GROUPS = (*TIMED_GROUPS, "names", "product", "bfloat16")
PRODUCT_ROWS = ("ordinary", "tiny", "huge", "infinite", "NaN")
#: The divisor as a tensor of the same shape, a short row, a Python number, and a tensor in place.
FMOD_FORMS = ("tensor", "broadcast", "scalar", "in-place")
#: One scale for the tensor, for each row, for each column, for each element, and for each block.
SCALE_FORMS = ("tensor", "row", "column", "element", "block")
ROW_LENGTH = 5
SCALAR_DIVISOR = 7
_MOST_ELEMENTS = 2**30


@dataclass(frozen=True)
class Cast:
    src: str
    dst: str
    round_mode: str | None = None
    saturate: bool = False

    @property
    def group(self) -> str:
        return "options" if self.round_mode or self.saturate else "cast"

    def __str__(self) -> str:
        options = [self.round_mode, self.saturate and "saturate"]
        return ", ".join([f"{self.src} -> {self.dst}", *(name for name in options if name)])


@dataclass(frozen=True)
class Fmod:
    dtype: str
    form: str

    @property
    def group(self) -> str:
        return "fmod"

    @property
    def src(self) -> str:
        return self.dtype

    @property
    def dst(self) -> str:
        return self.dtype

    def __str__(self) -> str:
        return f"fmod {self.dtype}, {self.form}"


@dataclass(frozen=True)
class Scaled:
    src: str
    dst: str
    form: str
    saturate: bool = False

    @property
    def group(self) -> str:
        return "scaled"

    def __str__(self) -> str:
        return f"{self.src} -> {self.dst}, scaled by {self.form}{', saturate' * self.saturate}"


@dataclass(frozen=True)
class CannName:
    """One of MindSpore's own calls, which reaches the package under --cann-cast-names."""

    src: str
    dst: str
    form: str

    @property
    def group(self) -> str:
        return "names"

    def __str__(self) -> str:
        return f"{self.src} -> {self.dst}, by Tensor.{self.form}"


@dataclass(frozen=True)
class Product:
    """Both passes of a protected product, with one row of this kind in each."""

    rows: str
    group, src, dst = "product", "float32", "float32"

    def __str__(self) -> str:
        return f"a protected product with {self.rows} rows"


@dataclass(frozen=True)
class Bfloat16Row:
    """A row of the table behind `ms-cast-v3 run`."""

    name: str
    group, src, dst = "bfloat16", "bfloat16", "bfloat16"

    def __str__(self) -> str:
        return f"the row {self.name}"


#: The cases whose bits are compared.
Exact = Union[Cast, Fmod, Scaled, CannName]
Case = Union[Exact, Product, Bfloat16Row]


def describe(case: Case) -> dict[str, Any]:
    """The case's keys in a JSON report."""
    return {"group": case.group, **asdict(case)}


def add_arguments(parser: argparse.ArgumentParser, default_elements: str) -> None:
    add = parser.add_argument
    add(
        "--only",
        choices=GROUPS,
        action="append",
        help="plain casts, casts with a round mode or saturate, scaled_cast or fmod; for verify "
        "also MindSpore's own casts under --cann-cast-names, the protected product, and the "
        "operators of `ms-cast-v3 run`; may be repeated",
    )
    for name, role in (("--src", "input"), ("--dst", "output")):
        add(
            name,
            type=checked(lambda text: resolve_dtype(text, tuple(TYPES), "the type")),
            action="append",
            metavar="TYPE",
            help=f"only this {role} type; may be repeated",
        )
    add(
        "--elements",
        type=checked(_element_count),
        metavar="N",
        help=f"elements a tensor, up to 2^30 (default: {default_elements})",
    )
    add_json_argument(parser)


def selected(arguments: argparse.Namespace) -> list[Case]:
    return [
        case
        for case in _every_case()
        if case.group in (arguments.only or GROUPS)
        and case.src in (arguments.src or TYPES)
        and case.dst in (arguments.dst or TYPES)
    ]


def _every_case() -> Iterator[Case]:
    yield from (Cast(src, dst) for src, dst in COMBINATIONS)
    for src, dst in COMBINATIONS:
        rounds = TYPES[src].is_float and src not in CARRIED_TYPES  # Casts from FP8 are exact.
        modes = accepted_round_modes(src, dst) if rounds else ()
        yield Cast(src, dst, None, True)
        yield from (Cast(src, dst, mode, saturate) for mode in modes for saturate in (False, True))
    for src, dst in SCALED_PAIRS:
        yield from (Scaled(src, dst, form) for form in SCALE_FORMS)
        yield Scaled(src, dst, "element", saturate=True)
    yield from (Fmod(dtype, form) for dtype in MOD_TYPES for form in FMOD_FORMS)
    for src, dst in COMBINATIONS:
        # The pair without bfloat16 must still reach CANN's own entries.
        if (src, dst) == ("int8", "float16") or (
            "bfloat16" in (src, dst) and src not in CARRIED_TYPES
        ):
            yield from (CannName(src, dst, form) for form in ("astype", "copy_"))
    yield from map(Product, PRODUCT_ROWS)
    yield from (Bfloat16Row(str(row)) for row in ROWS)


def scale_shape(form: str, shape: tuple[int, ...], block: tuple[int, int]) -> tuple[int, ...]:
    """The shape of a matrix's scale."""
    rows, columns = shape
    blocks = (-(-rows // block[0]), -(-columns // block[1]))
    return dict(zip(SCALE_FORMS, ((), (rows, 1), (columns,), shape, blocks)))[form]


def _element_count(text: str) -> int:
    count = positive_integer(text)
    if count > _MOST_ELEMENTS:
        raise ValueError(f"{count} is more than 2^30")
    return count
