"""Moves bit patterns between NumPy and MindSpore without computing on them."""

from __future__ import annotations

from typing import Any

import mindspore as ms
import numpy as np
from mindspore.common import np_dtype

from .._core.bits import Bits, bits_type
from .._core.table import TYPES

Shape = tuple[int, ...]

_ATTRIBUTES = {name: name for name in TYPES} | {"bool": "bool_"}

#: The table's name to MindSpore's dtype, and back. Older releases lack FP8.
MS_TYPES: dict[str, ms.Type] = {
    name: getattr(ms, attribute)
    for name, attribute in _ATTRIBUTES.items()
    if hasattr(ms, attribute)
}
TYPE_NAMES: dict[ms.Type, str] = {dtype: name for name, dtype in MS_TYPES.items()}


def numpy_type(dtype: str) -> np.dtype[Any]:
    """The NumPy type that `mindspore.from_numpy` takes for `dtype`. FP8 has none."""
    return np.dtype(np_dtype.bfloat16 if dtype == "bfloat16" else dtype)


def to_tensor(bits: Bits, dtype: str, *, copy: bool = True) -> ms.Tensor:
    """A Tensor of `dtype` with these patterns. With `copy=False` it may share their memory."""
    bits, carrier = np.asarray(bits), TYPES[dtype].carrier
    if bits.itemsize != TYPES[dtype].bytes:
        raise TypeError(f"{dtype} patterns are held as {bits_type(dtype)}, not {bits.dtype}")
    if carrier is not None:
        return to_tensor(bits, carrier, copy=copy).view(MS_TYPES[dtype])
    # Copied as integers: MindSpore's NumPy bfloat16 copies with OpenMP, which hangs after a fork.
    if copy or not bits.flags.carray:
        bits = bits.copy()
    return ms.from_numpy(bits.view(numpy_type(dtype)))


def to_bits(tensor: ms.Tensor) -> Bits:
    """The tensor's patterns as unsigned integers, in its shape. They may share its memory."""
    dtype = TYPE_NAMES[tensor.dtype]
    carrier = TYPES[dtype].carrier
    readable = tensor if carrier is None else tensor.view(MS_TYPES[carrier])
    bits: Bits = readable.asnumpy().view(bits_type(dtype))
    return bits


def describe(given: object) -> str:
    """A class for a message, with its library: PyTorch's tensors are named Tensor too."""
    if not isinstance(given, type) or given.__module__ == "builtins":
        return str(getattr(given, "__name__", given))
    return f"{given.__module__.partition('.')[0]}.{given.__name__}"
