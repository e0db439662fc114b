"""The types, round modes and pairs that the package promises, stated apart from its table.

Sweeps take their lists from here, so that a row dropped from the table fails instead of vanishing.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

#: Bit patterns, in the unsigned type of their width.
Bits = NDArray[Any]


class Type(NamedTuple):
    kind: str
    bytes: int
    #: The number in CANN's aclDataType.
    cann: int
    #: Binary digits held exactly: a float's hidden bit included, a sign bit not.
    digits: int
    has_infinity: bool = False

    @property
    def is_float(self) -> bool:
        return self.kind == "float"

    @property
    def is_integer(self) -> bool:
        return self.kind in ("signed", "unsigned")


TYPES = {
    "bool": Type("bool", 1, cann=12, digits=1),
    "int8": Type("signed", 1, cann=2, digits=7),
    "uint8": Type("unsigned", 1, cann=4, digits=8),
    "int16": Type("signed", 2, cann=6, digits=15),
    "int32": Type("signed", 4, cann=3, digits=31),
    "int64": Type("signed", 8, cann=9, digits=63),
    "float16": Type("float", 2, cann=1, digits=11, has_infinity=True),
    "bfloat16": Type("float", 2, cann=27, digits=8, has_infinity=True),
    "float32": Type("float", 4, cann=0, digits=24, has_infinity=True),
    "float64": Type("float", 8, cann=11, digits=53, has_infinity=True),
    "float8_e4m3fn": Type("float", 1, cann=36, digits=4),
    "float8_e5m2": Type("float", 1, cann=35, digits=3, has_infinity=True),
}

#: Each mode's number in AscendC::RoundMode.
ROUND_MODES = {"none": 0, "rint": 1, "floor": 2, "ceil": 3, "round": 4, "trunc": 5, "odd": 6}

INTEGERS = ("int8", "uint8", "int16", "int32", "int64")
FLOATS = ("float16", "bfloat16", "float32")
FLOAT8S = ("float8_e4m3fn", "float8_e5m2")
#: Each of these casts to each.
NINE_TYPES = ("bool", *INTEGERS, *FLOATS)

# Each list of (source, target) includes its same-type casts.
NINE_TYPE_PAIRS = tuple((src, dst) for src in NINE_TYPES for dst in NINE_TYPES)
FLOAT64_PAIRS = (
    *(("float64", dst) for dst in (*NINE_TYPES, "float64")),
    *((src, "float64") for src in FLOATS),
)
FLOAT8_PAIRS = tuple((src, dst) for src in FLOAT8S for dst in FLOATS)
ALL_PAIRS = (*NINE_TYPE_PAIRS, *FLOAT64_PAIRS, *FLOAT8_PAIRS)

SCALED_SOURCES = (*FLOATS, "int8", *FLOAT8S)
SCALED_PAIRS = tuple((src, dst) for src in SCALED_SOURCES for dst in FLOATS)

MOD_TYPES = (*INTEGERS, *FLOATS, "float64")


def bits_type(dtype: str) -> np.dtype[Any]:
    return np.dtype(f"u{TYPES[dtype].bytes}")


def accepted_round_modes(src: str, dst: str) -> tuple[str, ...]:
    """The modes that a cast takes, besides the default."""
    source, target = TYPES[src], TYPES[dst]
    if source.is_float and target.is_integer:
        return ("none", "rint", "floor", "ceil", "round", "trunc")
    if source.is_integer and target.is_float and source.digits > target.digits:
        return ("none", "rint")
    return tuple(ROUND_MODES)
