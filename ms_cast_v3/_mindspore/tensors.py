"""Moves bit patterns between NumPy and MindSpore without running an operator on them."""

from __future__ import annotations

from typing import Any

import mindspore as ms
import numpy as np
from mindspore.common import np_dtype

from .._core.bits import Bits, bits_type
from .._core.table import TYPES

#: The table's name to MindSpore's dtype, and back.
MS_TYPES: dict[str, ms.Type] = {
    name: getattr(ms, "bool_" if name == "bool" else name) for name in TYPES
}
TYPE_NAMES: dict[ms.Type, str] = {dtype: name for name, dtype in MS_TYPES.items()}


def to_tensor(bits: Bits, dtype: str, *, copy: bool = True) -> ms.Tensor:
    """A Tensor of `dtype` with these patterns. With `copy=False` it may share their memory."""
    bits = np.asarray(bits)
    if bits.itemsize != TYPES[dtype].bytes:
        raise TypeError(f"{dtype} patterns are held as {bits_type(dtype)}, not {bits.dtype}")
    # Copied as integers: MindSpore's NumPy bfloat16 copies with OpenMP, which hangs after a fork.
    if copy or not bits.flags.carray:
        bits = bits.copy()
    numpy_type: Any = np_dtype.bfloat16 if dtype == "bfloat16" else dtype
    return ms.Tensor.from_numpy(bits.view(numpy_type))


def to_bits(tensor: ms.Tensor) -> Bits:
    """The tensor's patterns as unsigned integers, in its shape. They may share its memory."""
    bits: Bits = tensor.asnumpy().view(bits_type(TYPE_NAMES[tensor.dtype]))
    return bits
