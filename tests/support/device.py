"""Shorthand for running the device kernels on the simulator."""

import struct
from typing import NamedTuple

from .spec import FLOAT64_PAIRS, NINE_TYPE_PAIRS, ROUND_MODES

SOCS = ("ascend310p", "ascend910b")
USABLE_BUFFER = {"ascend310p": 253952, "ascend910b": 188416}
#: ScaledCast reads the FP8 sources.
CAST_V3_PAIRS = (*NINE_TYPE_PAIRS, *FLOAT64_PAIRS)


class Plan(NamedTuple):
    """The launch settings, then the fields of TilePlan, with which all tiling data begins."""

    key: int
    block_dim: int
    elements: int
    blocks_per_core: int
    longer_cores: int
    cores: int
    block_elements: int
    tile_elements: int


def plan_of(tiling):
    return Plan(tiling.key, tiling.block_dim, *struct.unpack_from("<2Q4I", tiling.data))


def cast_tiling(chip, elements, src, dst):
    return plan_of(chip.tile("CastV3", inputs=[((elements,), src)], output=((elements,), dst)))


def cast_on(chip, x, src, dst, round_mode=None, saturate=False, offsets=(0, 0)):
    attrs = {"saturate": saturate}
    if round_mode is not None:
        attrs["round_mode"] = ROUND_MODES[round_mode]
    return chip.run(
        "CastV3", inputs=[(x, src)], output=(x.shape, dst), attrs=attrs, offsets=offsets
    )
