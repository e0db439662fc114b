"""The types, pairs and round modes of op_proto/operators.yaml. Does not import MindSpore."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import yaml

from ._paths import source_root

DEFAULT_ROUND_MODE = -1


@dataclass(frozen=True)
class ElementType:
    """One row of the type table; the YAML file explains the columns."""

    name: str
    cann: int
    ge: str
    c_type: str
    kind: Literal["bool", "signed", "unsigned", "float"]
    bytes: int
    digits: int
    aliases: tuple[str, ...]

    @property
    def is_float(self) -> bool:
        return self.kind == "float"

    @property
    def is_integer(self) -> bool:
        return self.kind in ("signed", "unsigned")


@dataclass(frozen=True)
class RoundMode:
    """A rounding rule, with CANN's number and name for it."""

    name: str
    cann: int
    cann_name: str


def _load() -> dict[str, Any]:
    text = (source_root() / "op_proto" / "operators.yaml").read_text(encoding="utf-8")
    table: dict[str, Any] = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    return table


_TABLE = _load()

OPERATORS: dict[str, dict[str, Any]] = _TABLE["operators"]

TYPES = {
    name: ElementType(name=name, **{**row, "aliases": tuple(row["aliases"])})
    for name, row in _TABLE["types"].items()
}
ROUND_MODES = {name: RoundMode(name=name, **row) for name, row in _TABLE["round_modes"].items()}

CAST_TYPES: tuple[str, ...] = tuple(OPERATORS["CastV3"]["pairs"])
MOD_TYPES: tuple[str, ...] = tuple(OPERATORS["ModV3"]["types"])

#: (source, target) to "base" or "extended", in type order. Same-type casts are not listed.
PAIRS: dict[tuple[str, str], str] = {
    (src, dst): group
    for src, groups in OPERATORS["CastV3"]["pairs"].items()
    for dst in CAST_TYPES
    for group, targets in groups.items()
    if dst in targets
}

#: Everything CastV3 takes: the pairs, then the same-type casts.
COMBINATIONS: tuple[tuple[str, str], ...] = (*PAIRS, *((name, name) for name in CAST_TYPES))


def accepted_round_modes(src: str, dst: str) -> tuple[str, ...]:
    """The modes that a cast takes: all but those it would have to ignore, changing the result."""
    source, target = TYPES[src], TYPES[dst]
    if source.is_float and target.is_integer:
        return tuple(mode for mode in ROUND_MODES if mode != "odd")
    if source.is_integer and target.is_float and source.digits > target.digits:
        return ("none", "rint")
    return tuple(ROUND_MODES)
