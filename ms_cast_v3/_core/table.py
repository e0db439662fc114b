"""The types, round modes, chips and operators of op_proto/operators.yaml."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import yaml

from .paths import source_root

DEFAULT_ROUND_MODE = -1

#: The limit of CANN's tensors, and of a broadcast on either target.
MAX_RANK: int = 8

_Record = TypeVar("_Record")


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
    roles: tuple[Literal["source", "target"], ...]
    aliases: tuple[str, ...]
    bias: int = 0
    specials: Literal["none", "ieee", "nan_only"] = "none"
    carrier: str | None = None
    widens_to: str | None = None

    @property
    def is_float(self) -> bool:
        return self.kind == "float"

    @property
    def is_integer(self) -> bool:
        return self.kind in ("signed", "unsigned")


@dataclass(frozen=True)
class RoundMode:
    """One row of the table of round modes."""

    name: str
    cann: int
    cann_name: str
    rule: str
    targets: tuple[Literal["integer", "float"], ...]


@dataclass(frozen=True)
class Chip:
    """One row of the table of chips."""

    name: str
    aicore: int
    products: str
    capabilities: tuple[str, ...]


def _load() -> dict[str, Any]:
    text = (source_root() / "op_proto" / "operators.yaml").read_text(encoding="utf-8")
    table: dict[str, Any] = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    return table


def _records(record: Callable[..., _Record], section: str) -> dict[str, _Record]:
    return {
        name: record(name, **{k: tuple(v) if isinstance(v, list) else v for k, v in row.items()})
        for name, row in _TABLE[section].items()
    }


_TABLE = _load()

OPERATORS: dict[str, dict[str, Any]] = _TABLE["operators"]

TYPES = _records(ElementType, "types")
ROUND_MODES = _records(RoundMode, "round_modes")
CHIPS = _records(Chip, "chips")

#: The modes that the others resolve to. Each kernel has a rule for each.
RULES = tuple(dict.fromkeys(mode.rule for mode in ROUND_MODES.values()))
DEFAULT_RULES: dict[str, str] = _TABLE["default_rules"]

CAST_SOURCES = tuple(name for name, row in TYPES.items() if "source" in row.roles)
CAST_TARGETS = tuple(name for name, row in TYPES.items() if "target" in row.roles)
#: The types with both roles.
CAST_TYPES = tuple(name for name in CAST_SOURCES if name in CAST_TARGETS)
MOD_TYPES: tuple[str, ...] = tuple(OPERATORS["ModV3"]["types"])

#: The sources that the device reads from a tensor of another type.
CARRIED_TYPES = tuple(name for name, row in TYPES.items() if row.carrier is not None)
SCALED_SOURCES: tuple[str, ...] = tuple(OPERATORS["ScaledCast"]["sources"])
SCALED_TARGETS: tuple[str, ...] = tuple(OPERATORS["ScaledCast"]["targets"])
SCALE_TYPE: str = OPERATORS["ScaledCast"]["scale"]
SCALED_PAIRS = tuple((src, dst) for src in SCALED_SOURCES for dst in SCALED_TARGETS)

#: (source, target) to the pair's group, in type order. Same-type casts are not listed.
PAIRS: dict[tuple[str, str], str] = {
    (src, dst): group
    for src in CAST_SOURCES
    for dst in CAST_TARGETS
    for group, targets in OPERATORS["CastV3"]["pairs"][src].items()
    if dst in targets
}

#: Everything CastV3 takes: the pairs, then the same-type casts.
COMBINATIONS: tuple[tuple[str, str], ...] = (*PAIRS, *((name, name) for name in CAST_TYPES))

INTERNAL_PAIRS: tuple[tuple[str, str], ...] = tuple(
    map(tuple, OPERATORS["CastV3"]["internal_pairs"])
)

#: For each op type, the types of its inputs and outputs in each of its device binaries.
SIGNATURES: dict[str, tuple[tuple[str, ...], ...]] = {
    "CastV3": (*(pair for pair in COMBINATIONS if pair[0] not in CARRIED_TYPES), *INTERNAL_PAIRS),
    "ScaledCast": tuple(
        dict.fromkeys((TYPES[src].carrier or src, SCALE_TYPE, dst) for src, dst in SCALED_PAIRS)
    ),
    "ModV3": tuple((name,) * 3 for name in MOD_TYPES),
    "NarrowOperand": tuple(
        (src, "int32", "int32", "float16", "int32") for src in OPERATORS["NarrowOperand"]["sources"]
    ),
    "WidenProduct": tuple(
        (src, "int32", "int32", "float32", dst)
        for src in OPERATORS["WidenProduct"]["sources"]
        for dst in OPERATORS["WidenProduct"]["targets"]
    ),
}


def file_stem(name: str) -> str:
    """CANN's name for the files of an op type or an entry: CastV3 gives cast_v3."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()


def accepted_round_modes(src: str, dst: str) -> tuple[str, ...]:
    """The modes that a cast takes: all but those it would have to ignore, changing the result."""
    source, target = TYPES[src], TYPES[dst]
    if source.is_float and target.is_integer:
        return tuple(name for name, mode in ROUND_MODES.items() if "integer" in mode.targets)
    takes_modes = source.is_float and src in CAST_SOURCES
    if target.is_float and source.digits > target.digits and not takes_modes:
        return tuple(name for name in ROUND_MODES if rule_of(name, dst) == rule_of(None, dst))
    return tuple(ROUND_MODES)


def rule_of(round_mode: str | None, dst: str) -> str:
    """The rule that a mode, or the default, means for a target."""
    if round_mode is None:
        return DEFAULT_RULES["float" if TYPES[dst].is_float else "integer"]
    return ROUND_MODES[round_mode].rule
