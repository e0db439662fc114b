"""The CPU kernels on NumPy arrays of bit patterns. Does not import MindSpore."""

from __future__ import annotations

import ctypes
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .paths import CPU_LIBRARY
from .table import DEFAULT_ROUND_MODE, ROUND_MODES, TYPES, ElementType

Array = NDArray[Any]

_INT, _POINTER, _TEXT = ctypes.c_int, ctypes.c_void_p, ctypes.c_char_p

# Result and argument types, as in op_cpu/api.h.
_SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "cast": (_TEXT, [_POINTER, _POINTER, ctypes.c_int64, _INT, _INT, _INT, _INT]),
    "fmod": (_TEXT, [_POINTER, _POINTER, _INT, _POINTER, _POINTER, _INT, _POINTER, _INT]),
    "check_environment": (_TEXT, []),
    "variants": (_TEXT, []),
    "variant": (_TEXT, []),
    "set_variant": (_TEXT, [_TEXT]),
    "threads": (_INT, []),
    "set_threads": (_TEXT, [_INT]),
}


def check(error: bytes | None) -> None:
    """Raise the message that a C entry returned, if any."""
    if error is not None:
        raise ValueError(error.decode(errors="replace"))


@cache
def library() -> ctypes.CDLL:
    """The loaded library. Raises if it was never built, or if a setting is not valid."""
    try:
        loaded = ctypes.CDLL(str(CPU_LIBRARY))
    except OSError as error:
        raise RuntimeError(
            f"cannot load the CPU kernels ({error}). Reinstall the package, "
            "or in a checkout run: python setup.py build_ext --inplace"
        ) from None
    for name, (result, arguments) in _SIGNATURES.items():
        function = getattr(loaded, f"ms_cast_v3_{name}")
        function.restype, function.argtypes = result, arguments
    check(loaded.ms_cast_v3_check_environment())
    return loaded


def variants() -> tuple[str, ...]:
    """The variants that this processor runs, best first."""
    return tuple(library().ms_cast_v3_variants().decode().split())


def variant() -> str:
    """The variant in use."""
    return str(library().ms_cast_v3_variant().decode())


def set_variant(name: str) -> None:
    check(library().ms_cast_v3_set_variant(name.encode()))


def threads() -> int:
    """The most threads that one call uses."""
    return int(library().ms_cast_v3_threads())


def set_threads(count: int) -> None:
    """Use at most `count` threads a call; 0 follows CPU affinity."""
    check(library().ms_cast_v3_set_threads(count))


def cast(
    x: Array,
    src: str,
    dst: str,
    *,
    round_mode: str | None = None,
    saturate: bool = False,
    out: Array | None = None,
) -> Array:
    """Cast `x`, read as `src` whatever its dtype, and return the bit patterns of `dst`.

    `out` may be `x` itself if both types have the same size.
    """
    source, target = _element_type(src), _element_type(dst)
    if round_mode is not None and round_mode not in ROUND_MODES:
        raise ValueError(f"unknown round mode {round_mode!r}; expected {', '.join(ROUND_MODES)}")
    mode = DEFAULT_ROUND_MODE if round_mode is None else ROUND_MODES[round_mode].cann
    _check_array("x", x, source)
    y = _output(out, target, x)
    check(
        library().ms_cast_v3_cast(
            x.ctypes.data, y.ctypes.data, x.size, source.cann, target.cann, mode, bool(saturate)
        )
    )
    return y


def fmod(x: Array, other: Array, dtype: str, *, out: Array | None = None) -> Array:
    """The bit patterns of the remainders of `x` by `other`, which broadcasts to it.

    `out` may be `x` itself, and so may `other`.
    """
    element = _element_type(dtype)
    _check_array("x", x, element)
    _check_array("other", other, element)
    y = _output(out, element, x, other)
    check(library().ms_cast_v3_fmod(*_tensor(x), *_tensor(other), y.ctypes.data, element.cann))
    return y


def _tensor(array: Array) -> tuple[int, Any, int]:
    return array.ctypes.data, (ctypes.c_int64 * array.ndim)(*array.shape), array.ndim


def _element_type(name: str) -> ElementType:
    if name not in TYPES:
        raise ValueError(f"unknown type {name!r}; expected one of {', '.join(TYPES)}")
    return TYPES[name]


def _check_array(role: str, array: Array, element: ElementType) -> None:
    if not isinstance(array, np.ndarray):
        raise TypeError(f"{role} must be a NumPy array, not {type(array).__name__}")
    if array.itemsize != element.bytes or array.dtype.hasobject or not array.dtype.isnative:
        raise TypeError(
            f"{role} has dtype {array.dtype}, but {element.name} needs "
            f"{element.bytes}-byte numbers in native byte order"
        )
    if not array.flags.c_contiguous:
        raise ValueError(f"{role} must be C-contiguous; use numpy.ascontiguousarray")


def _output(out: Array | None, element: ElementType, *inputs: Array) -> Array:
    """A new array shaped like the first input, or `out` once it is known to be safe to write."""
    patterns = f"u{element.bytes}"
    if out is None:
        return np.empty(inputs[0].shape, patterns)
    _check_array("out", out, element)
    if out.size != inputs[0].size:
        raise ValueError(f"out has {out.size} elements, but x has {inputs[0].size}")
    if not out.flags.writeable:
        raise ValueError("out is read-only")
    for array in inputs:
        if np.may_share_memory(out, array) and (
            out.ctypes.data != array.ctypes.data or out.nbytes != array.nbytes
        ):
            raise ValueError("out overlaps an input without being the very same memory")
    return out.view(patterns)
