"""What each entry is as a node of CANN's graph engine (GE), which MindSpore Lite uses too.

MindSpore's default backend calls an aclnn entry, whose name spells the options. GE knows only the
operators' prototypes: it wants their names, their inputs and their attributes.
"""

from __future__ import annotations

from typing import NamedTuple, NoReturn

from .entries import ENTRIES, FLOAT64_ENTRY, MOD_ENTRY, PRODUCT
from .table import DEFAULT_ROUND_MODE, OPERATORS, ROUND_MODES, SIGNATURES, TYPES

#: Without this attribute, MindSpore Lite's default has GE run a node's float16 kernel instead.
KEEPS_TYPES = "_keep_dtype"
_CPU_NAMES = {FLOAT64_ENTRY: "CastFloat64", MOD_ENTRY: "ModV3"}


def cpu_name(entry: str) -> str:
    """The CPU library's name for an aclnn entry."""
    return _CPU_NAMES.get(entry, entry.removeprefix("aclnn"))


#: The aclnn entry that each name of either library stands for.
ENTRY_NAMED = {name: entry for entry in ENTRIES for name in (entry, cpu_name(entry))}


class _Options(NamedTuple):
    round_mode: int
    src_type: int
    saturate: bool


def _options(entry: str) -> _Options:
    option = entry.partition("_")[2].removesuffix("_saturate")
    holds_other_type = option in TYPES and entry != FLOAT64_ENTRY
    return _Options(
        round_mode=ROUND_MODES[option].cann if option in ROUND_MODES else DEFAULT_ROUND_MODE,
        src_type=TYPES[option].cann if holds_other_type else -1,
        saturate=entry.endswith("_saturate"),
    )


def attributes(entry: str, dst: str, block: tuple[int, ...] = (1, 1)) -> dict[str, int | bool]:
    """The prototype's attributes for a call of `entry` whose result has the type `dst`."""
    values = {"dst_type": TYPES[dst].cann, **_options(entry)._asdict()}
    values.update(zip(("block_rows", "block_columns"), block))
    return {name: values[name] for name in OPERATORS[ENTRIES[entry]]["attributes"]}


def refuse_product_on_ge() -> NoReturn:
    """GE compiles products itself, in float16, so nothing there would have bfloat16's range."""
    raise TypeError(
        "the GE backend and MindSpore Lite cannot run the protected products of amp; use the "
        "default backend, or a plain network with float16 weights from `ms-cast-v3 convert`"
    )


def ge_names(entry: str) -> dict[str, object]:
    """The attributes from which MindSpore's adapter takes a node's op type and its inputs.

    It leaves out an input that has no name here, such as the one that carries a block's shape.
    """
    op_type = ENTRIES[entry]
    if op_type == PRODUCT:
        refuse_product_on_ge()
    if op_type == "CastV3" and _options(entry).src_type != -1:
        raise TypeError(
            "the GE backend and MindSpore Lite have no plain cast from FP8; hold the values as "
            "uint8, and call scaled_cast(x, 1.0, dst_type, src_type=...)"
        )
    inputs = OPERATORS[op_type]["inputs"]
    return {"reg_op_name": op_type, "pure_input_names": inputs, KEEPS_TYPES: 1}


def check_ge_types(entry: str, inputs: tuple[str, ...], result: str) -> None:
    """Refuse types that the aclnn entry would adapt, since GE runs the bare kernel."""
    op_type = ENTRIES[entry]
    inputs = inputs[: len(OPERATORS[op_type]["inputs"])]
    if (*inputs, result) not in SIGNATURES[op_type]:
        raise TypeError(
            f"on the GE backend {op_type} has no kernel from {' and '.join(inputs)} to {result}; "
            "hold FP8 values as uint8 and name their src_type, or use the default backend"
        )
