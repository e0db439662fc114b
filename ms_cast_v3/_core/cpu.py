"""The CPU kernels on NumPy arrays of bit patterns. Does not import MindSpore."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from importlib import import_module
from types import ModuleType, SimpleNamespace
from typing import Any, Union

import numpy as np
from numpy.typing import NDArray

from .paths import CPU_LIBRARY
from .table import DEFAULT_ROUND_MODE, ROUND_MODES, SCALE_TYPE, TYPES, ElementType

Array = NDArray[Any]
#: An array, or the address of dense memory in the output's shape.
Input = Union[Array, int]

#: `id(array) + FIELDS` is where NumPy's C interface keeps an array's data pointer, rank, shape and
#: strides: an Array of op_cpu/api.h. Asking through `array.ctypes` costs more than a small cast.
FIELDS = object.__basicsize__

_INT, _INT64, _POINTER, _TEXT = ctypes.c_int, ctypes.c_int64, ctypes.c_void_p, ctypes.c_char_p

# Result and argument types, as in op_cpu/api.h.
_SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "narrow": (_TEXT, [*[_POINTER] * 5, *[_INT] * 3]),
    "widen": (_TEXT, [*[_POINTER] * 5, _INT, _INT]),
    "cast_with_losses": (
        _TEXT,
        [*[_POINTER] * 3, _INT, _INT, _INT64, _INT64, _INT, _INT, _POINTER],
    ),
    "unpack_float4": (None, [_POINTER, _POINTER, ctypes.c_size_t]),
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
            f"cannot load the CPU kernels ({error}). Reinstall the package with pip"
        ) from None
    for name, (result, arguments) in _SIGNATURES.items():
        function = getattr(loaded, f"ms_cast_v3_{name}")
        function.restype, function.argtypes = result, arguments
    check(loaded.ms_cast_v3_check_environment())
    sample = np.empty(1)
    if _POINTER.from_address(id(sample) + FIELDS).value != sample.ctypes.data:
        raise RuntimeError(f"the CPU kernels cannot read the arrays of NumPy {np.__version__}")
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
    """Use at most `count` threads a call; 0 follows CPU affinity and quota."""
    check(library().ms_cast_v3_set_threads(count))


# Each prepared_* gives a function that writes into its last argument, a C-contiguous array. It
# trusts its caller for the operands' classes, element sizes and overlap, and for C-contiguity of
# all but `x`.


@cache
def prepared_cast(
    src: str, dst: str, round_mode: str | None = None, saturate: bool = False
) -> Callable[[Input, Array], None]:
    """`cast` at the least cost a call: f(x, y)."""
    types = element_type(src).cann, element_type(dst).cann
    return partial(extension().cast, *types, mode_number(round_mode), bool(saturate))


@lru_cache(maxsize=1024)
def prepared_scaled_cast(
    src: str, dst: str, block: tuple[int, int] | None = None, saturate: bool = False
) -> Callable[[Input, Input, Array], None]:
    """`scaled_cast` at the least cost a call: f(x, scale, y)."""
    types = element_type(src).cann, element_type(dst).cann
    return partial(extension().scaled_cast, *types, *block_lengths(block), bool(saturate))


@cache
def prepared_fmod(dtype: str) -> Callable[[Input, Input, Array], None]:
    """`fmod` at the least cost a call: f(x, other, y)."""
    return partial(extension().fmod, element_type(dtype).cann)


def extension() -> ModuleType:
    """The same library as a module: see op_cpu/python_module.cpp."""
    library()
    return import_module(f"..{CPU_LIBRARY.stem}", __package__)


def array_at(
    address: int, shape: Sequence[int], strides: Sequence[int] | None, itemsize: int
) -> Array:
    """Bit patterns over memory that the caller keeps alive. Strides are in bytes, or None."""
    interface = {
        "version": 3,
        "data": (address, False),
        "typestr": f"<u{itemsize}",
        "shape": tuple(shape),
        "strides": None if strides is None else tuple(strides),
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface))


def cast(
    x: Array,
    src: str,
    dst: str,
    *,
    round_mode: str | None = None,
    saturate: bool = False,
    out: Array | None = None,
) -> Array:
    """Cast `x`, read as `src` whatever its dtype and strides, and return the patterns of `dst`.

    `out` may be a C-contiguous `x` itself if both types have the same size.
    """
    run = prepared_cast(src, dst, round_mode, saturate)
    check_array("x", x, src)
    y = output(out, dst, x.shape, x)
    run(x, y)
    return y


def scaled_cast(
    x: Array,
    src: str,
    scale: Array,
    dst: str,
    *,
    block: tuple[int, int] | None = None,
    saturate: bool = False,
    out: Array | None = None,
) -> Array:
    """As `cast`, of the float32 products of `x` and a float32 `scale`.

    `scale` broadcasts to `x`, or has one value for each `block` of its last two axes.
    """
    run = prepared_scaled_cast(src, dst, block_lengths(block), saturate)
    check_array("x", x, src)
    scale = dense("scale", scale, SCALE_TYPE)
    y = output(out, dst, x.shape, x, scale)
    run(x, scale, y)
    return y


def fmod(x: Array, other: Array, dtype: str, *, out: Array | None = None) -> Array:
    """The bit patterns of the remainders of `x` by `other`, which broadcasts to it.

    `out` may be a C-contiguous `x` itself, and so may `other`.
    """
    run = prepared_fmod(dtype)
    check_array("x", x, dtype)
    other = dense("other", other, dtype)
    y = output(out, dtype, x.shape, x, other)
    run(x, other, y)
    return y


def unpack_float4(packed: Array, *, out: Array | None = None) -> Array:
    """The float8_e4m3fn patterns of FP4 e2m1 values stored two to a byte, the low nibble first.

    The last axis doubles. All work stays on this thread.
    """
    packed = np.atleast_1d(dense("packed", packed, "uint8"))
    y = output(out, "uint8", (*packed.shape[:-1], 2 * packed.shape[-1]), packed)
    library().ms_cast_v3_unpack_float4(packed.ctypes.data, y.ctypes.data, packed.size)
    return y


def element_type(name: str) -> ElementType:
    if name not in TYPES:
        raise ValueError(f"unknown type {name!r}; expected one of {', '.join(TYPES)}")
    return TYPES[name]


def mode_number(round_mode: str | None) -> int:
    if round_mode is not None and round_mode not in ROUND_MODES:
        raise ValueError(f"unknown round mode {round_mode!r}; expected {', '.join(ROUND_MODES)}")
    return DEFAULT_ROUND_MODE if round_mode is None else ROUND_MODES[round_mode].cann


def block_lengths(block: tuple[int, int] | None) -> tuple[int, int]:
    rows, columns = (1, 1) if block is None else block
    if not (0 < rows < 2**63 and 0 < columns < 2**63):  # The kernel takes them as int64.
        raise ValueError(f"a block is two positive integers below 2**63, not {block}")
    return int(rows), int(columns)


def check_array(role: str, array: Array, dtype: str) -> None:
    """Raise unless `array` can hold patterns of `dtype`."""
    size = element_type(dtype).bytes
    if not isinstance(array, np.ndarray):
        raise TypeError(f"{role} must be a NumPy array, not {type(array).__name__}")
    if array.itemsize != size or array.dtype.hasobject or not array.dtype.isnative:
        raise TypeError(
            f"{role} has dtype {array.dtype}, but {dtype} needs "
            f"{size}-byte numbers in native byte order"
        )


def dense(role: str, array: Array, dtype: str) -> Array:
    """`array`, checked, or a C-contiguous copy if it is not."""
    check_array(role, array, dtype)
    return np.asarray(array, order="C")


def output(out: Array | None, dtype: str, shape: tuple[int, ...], *inputs: Array) -> Array:
    """A new array of patterns, or `out` once it is known to be safe to write."""
    patterns = f"u{element_type(dtype).bytes}"
    if out is None:
        return np.empty(shape, patterns)
    check_array("out", out, dtype)
    if out.size != math.prod(shape):
        raise ValueError(f"out has {out.size} elements, but the result has {math.prod(shape)}")
    if not out.flags.c_contiguous:
        raise ValueError("out must be C-contiguous")
    if not out.flags.writeable:
        raise ValueError("out is read-only")
    if any(np.may_share_memory(out, each) and not coincide(out, each) for each in inputs):
        raise ValueError("out overlaps an input without being the very same memory")
    return out.view(patterns)


def coincide(out: Array, array: Array) -> bool:
    """Whether each element of a C-contiguous `out` lies exactly on that of `array`."""
    alike = array.flags.c_contiguous and (out.size, out.itemsize) == (array.size, array.itemsize)
    return bool(alike and out.ctypes.data == array.ctypes.data)
