"""What a product is computed in, and whether its operands and result are rounded to bfloat16."""

from __future__ import annotations

from typing import NamedTuple

from .._mindspore import internals


class Precision(NamedTuple):
    #: "float16" or "float32".
    compute: str
    #: False in an excluded cell, whose products only have their range protected.
    rounds: bool = True


def multiplies_only_float16() -> bool:
    """Whether the device would run a float32 product in float16, as a 310P does."""
    if internals.device_target() != "Ascend":
        return False
    from .._mindspore import ascend

    return ascend.chip().products == "float16"


def default_compute() -> str:
    return "float16" if multiplies_only_float16() else "float32"
