"""Turns on the rows of the installed vendor package."""

from __future__ import annotations

import ctypes
from functools import cache

from .._mindspore import ascend
from .._mindspore.internals import device_target, synchronize
from ..ascend import activation, chips


def enable_bfloat16() -> None:
    """Make bfloat16 a working type on an Ascend 310P, for the rest of this process.

    Operators that move bfloat16 keep its bits, arithmetic is done in float32 and rounded once, and
    products of bfloat16 or float32 get bfloat16's range. It does nothing on the CPU or a 910B.
    It raises RuntimeError, and changes nothing, if it cannot do all of that.
    """
    if device_target() == "Ascend" and chips.lacks_bfloat16(ascend.chip().name):
        _enable()


@cache
def _enable() -> None:
    library = ctypes.CDLL(str(activation.bfloat16_library(ascend.chip().name)))
    enable = library.MsCastV3EnableBfloat16
    enable.restype = ctypes.c_char_p
    synchronize()  # The library changes functions that a queued launch would be using.
    if reason := enable():
        raise RuntimeError(f"bfloat16 cannot be enabled: {reason.decode(errors='replace')}.")
