"""Turns on the rows of the installed vendor package. Importing this imports no MindSpore."""

from __future__ import annotations

import ctypes
from contextlib import suppress
from functools import cache
from pathlib import Path

from ..ascend import activation, chips
from .startup.sitecustomize import on_ascend


def enable_bfloat16() -> None:
    """Make bfloat16 a working type on an Ascend 310P, for the rest of this process.

    Operators that move bfloat16 keep its bits, arithmetic is done in float32 and rounded once, and
    products of bfloat16 or float32 get bfloat16's range. It does nothing on the CPU or a 910B.

    Raises:
        RuntimeError: it cannot do all of that. Nothing has changed then.
    """
    from .._mindspore import ascend, internals

    if internals.device_target() == "Ascend" and chips.lacks_bfloat16(ascend.chip().name):
        _enable(ascend.chip().name)


@cache
def _enable(soc: str) -> None:
    from .._mindspore.internals import synchronize

    enable = ctypes.CDLL(str(activation.bfloat16_library(soc))).MsCastV3EnableBfloat16
    enable.restype = ctypes.c_char_p
    synchronize()  # The library changes functions that a queued launch would be using.
    if reason := enable():
        raise RuntimeError(f"bfloat16 cannot be enabled: {reason.decode(errors='replace')}.")


def load_library_early() -> None:
    """To protect a convolution that has run before, the library must have seen its attributes."""
    if library := activation.exposed_library():
        on_ascend(lambda: _load(library))


def _load(library: Path) -> None:
    with suppress(OSError):  # The first call that needs the library says what is wrong with it.
        ctypes.CDLL(str(library))
