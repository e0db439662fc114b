"""Exact casts and remainders for MindSpore, on the CPU and on Ascend 310P and 910B."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._pickles import publish as _publish
from ._pickles import serve_old_paths as _serve_old_paths

if TYPE_CHECKING:
    from . import amp, checkpoint
    from ._bfloat16.switch import enable_bfloat16
    from ._core.array import cast_array
    from ._core.options import supported_pairs
    from ._core.scalar import scalar_cast
    from ._mindspore.mindir import load_mindir
    from ._ops.cast import CastV3, cast_v3
    from ._ops.fmod import fmod, fmod_
    from ._ops.scaled_cast import scaled_cast

__version__ = "0.3.0"

__all__ = [
    "CastV3",
    "amp",
    "cast_array",
    "cast_v3",
    "checkpoint",
    "enable_bfloat16",
    "fmod",
    "fmod_",
    "load_mindir",
    "scalar_cast",
    "scaled_cast",
    "supported_pairs",
]

# Needs __version__, and must come before the process's first Ascend operator of any kind.
import_module(".ascend", __name__).expose()
import_module("._bfloat16.switch", __name__).load_library_early()
import_module("._mindspore.fork", __name__).guard()
_serve_old_paths(__name__)

# Names load on first use: importing MindSpore takes seconds, and checkpoint work does not need it.
_SUBPACKAGES = ("amp", "checkpoint")
_HOMES = {
    "CastV3": "_ops.cast",
    "cast_array": "_core.array",
    "cast_v3": "_ops.cast",
    "enable_bfloat16": "_bfloat16.switch",
    "fmod": "_ops.fmod",
    "fmod_": "_ops.fmod",
    "load_mindir": "_mindspore.mindir",
    "scalar_cast": "_core.scalar",
    "scaled_cast": "_ops.scaled_cast",
    "supported_pairs": "_core.options",
}


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f".{name}", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = getattr(import_module(f".{_HOMES[name]}", __name__), name)
    return globals().setdefault(name, _publish(value, __name__))


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
