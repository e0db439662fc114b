"""The types, pairs and round modes of op_proto/operators.yaml. Does not import MindSpore."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any, Literal

import yaml

from .paths import source_root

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

#: For each op type, the types of its inputs and outputs in each of its device binaries.
SIGNATURES: dict[str, tuple[tuple[str, ...], ...]] = {
    "CastV3": (*COMBINATIONS, *map(tuple, OPERATORS["CastV3"]["internal_pairs"])),
    "ModV3": tuple((name,) * 3 for name in MOD_TYPES),
}


def file_stem(name: str) -> str:
    """CANN's name for the files of an op type or an entry: CastV3 gives cast_v3."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()


def accepted_round_modes(src: str, dst: str) -> tuple[str, ...]:
    """The modes that a cast takes: all but those it would have to ignore, changing the result."""
    source, target = TYPES[src], TYPES[dst]
    if source.is_float and target.is_integer:
        return tuple(mode for mode in ROUND_MODES if mode != "odd")
    takes_modes = source.is_float and src in CAST_TYPES
    if target.is_float and source.digits > target.digits and not takes_modes:
        return ("none", "rint")
    return tuple(ROUND_MODES)
