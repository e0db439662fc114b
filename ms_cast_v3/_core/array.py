"""cast_array: the CPU kernel for NumPy arrays. Does not import MindSpore."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from . import cpu
from .cpu import Array
from .options import resolve_cast
from .table import CAST_SOURCES

_Plan = tuple[Callable[[Array, Array], None], np.dtype[Any]]


def cast_array(
    array: Array,
    dst_type: object,
    round_mode: str | None = None,
    saturate: bool = False,
    *,
    src_type: object = None,
    out: Array | None = None,
) -> Array:
    """Cast a NumPy array on the CPU, to the same bits as `cast_v3` gives.

    Args:
        array: of any shape, strides and byte order. bfloat16 and FP8 are ml_dtypes' types.
        dst_type: a NumPy, ml_dtypes or MindSpore dtype, a name such as "bf16", or CANN's number.
        round_mode: as for `cast_v3`.
        saturate: clamp to the target's finite range.
        src_type: the FP8 format of a uint8 array.
        out: a writable array of the same shape and of the target's dtype, to hold the result.

    Returns:
        `out`, or else a new C-contiguous array, even if the type does not change.

    Examples:
        >>> cast_array(np.float32([0.5, 1e6]), "float16", saturate=True).tolist()
        [0.5, 65504.0]
    """
    if type(array) is not np.ndarray:
        array = _plain("array", np.asarray(array) if isinstance(array, np.generic) else array)
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    request = array.dtype, dst_type, round_mode, saturate, src_type
    try:
        run, dtype = _plan(*request)
    except TypeError:  # Perhaps only the cache's complaint of an unhashable argument.
        run, dtype = _plan.__wrapped__(*request)
    if out is not None and _can_write_directly(out, array, dtype):
        run(array, out)
        return out
    result = np.empty(array.shape, dtype)
    run(array, result)
    if out is None:
        return result
    out[...] = result
    return out


@lru_cache(maxsize=1024, typed=True)
def _plan(
    held: np.dtype[Any], dst_type: object, round_mode: object, saturate: object, src_type: object
) -> _Plan:
    options = resolve_cast(dst_type, round_mode, saturate, src_type=src_type)
    if held.name not in CAST_SOURCES:
        raise TypeError(f"array has dtype {held}; cast_array takes {', '.join(CAST_SOURCES)}")
    src = options.source(held.name)
    run = cpu.prepared_cast(src, options.dst, options.round_mode, options.saturate)
    return run, _numpy_dtype(options.dst)


def _numpy_dtype(name: str) -> np.dtype[Any]:
    if name in np.sctypeDict:
        return np.dtype(name)
    import ml_dtypes

    return np.dtype(getattr(ml_dtypes, name))


def _plain(role: str, array: object) -> Array:
    if not isinstance(array, np.ndarray):
        kind = f"{type(array).__module__}.{type(array).__name__}".removeprefix("builtins.")
        raise TypeError(f"{role} must be a NumPy array, not {kind}")
    if isinstance(array, np.ma.MaskedArray):
        raise TypeError(f"{role} is a masked array, and a cast ignores masks; pass its .data")
    return array


def _can_write_directly(out: Array, array: Array, dtype: np.dtype[Any]) -> bool:
    """Raises if `out` cannot take the result at all."""
    if _plain("out", out).dtype != dtype:
        raise TypeError(f"out has dtype {out.dtype}, but the result has dtype {dtype}")
    if out.shape != array.shape:
        raise ValueError(f"out has shape {out.shape}, but array has shape {array.shape}")
    if not out.flags.writeable:
        raise ValueError("out is read-only")
    return out.flags.c_contiguous and (
        not np.may_share_memory(out, array) or cpu.coincide(out, array)
    )
