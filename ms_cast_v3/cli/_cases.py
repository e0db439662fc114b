"""The operator calls that verify and bench go through, and the options that choose among them."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, Union

from .._core.options import resolve_dtype
from .._core.table import COMBINATIONS, MOD_TYPES, TYPES, accepted_round_modes
from ._common import add_json_argument, checked, positive_integer

GROUPS = ("cast", "options", "fmod")
#: The divisor as a tensor of the same shape, a short row, a Python number, and a tensor in place.
FMOD_FORMS = ("tensor", "broadcast", "scalar", "in-place")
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


Case = Union[Cast, Fmod]


def describe(case: Case) -> dict[str, Any]:
    """The case's keys in a JSON report."""
    return {"group": case.group, **asdict(case)}


def add_arguments(parser: argparse.ArgumentParser, default_elements: str) -> None:
    add = parser.add_argument
    add(
        "--only",
        choices=GROUPS,
        action="append",
        help="plain casts, casts with a round mode or saturate, or fmod; may be repeated",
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
        modes = accepted_round_modes(src, dst) if TYPES[src].is_float else ()
        yield Cast(src, dst, None, True)
        yield from (Cast(src, dst, mode, saturate) for mode in modes for saturate in (False, True))
    yield from (Fmod(dtype, form) for dtype in MOD_TYPES for form in FMOD_FORMS)


def _element_count(text: str) -> int:
    count = positive_integer(text)
    if count > _MOST_ELEMENTS:
        raise ValueError(f"{count} is more than 2^30")
    return count
