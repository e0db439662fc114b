"""Stores a result in an existing tensor, which MindSpore's CPU target cannot do for views."""

from __future__ import annotations

import ctypes
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor, mint, ops

from .._core.bits import Bits
from .._mindspore.eager import avoids_worker_threads
from .._mindspore.graph import is_eager, on_ascend
from .._mindspore.internals import device_target, records_gradients
from .._mindspore.tensors import to_bits
from .cast import CastV3


def preserved(operand: Any) -> Any:
    """An operand that a later `store` cannot take from the backward pass. Graphs copy their own."""
    if is_eager() and records_gradients() and isinstance(operand, Tensor):
        if device_target() != "CPU":
            return mint.empty(operand.shape, dtype=operand.dtype).copy_(operand)
        # The CPU has no clone, its copy_ cannot read every view, and arithmetic may flush.
        return ops.Concat()((operand.reshape(-1),)).reshape(operand.shape)
    return operand


def unaliased(operand: Any, divisor: Any) -> Any:
    """As `preserved`, for Ascend's graphs, which do not copy an operand that is a view.

    Only the gradient of a tensor divisor reads the operands.
    """
    if is_eager() or not on_ascend():
        return operand
    if not (isinstance(operand, Tensor) and isinstance(divisor, Tensor)):
        return operand
    if operand.dtype not in (ms.float16, ms.bfloat16, ms.float32, ms.float64):
        return operand
    if operand.dtype == ms.float64:
        return operand * 1
    return _copier(operand.dtype)(operand)


@ops.constexpr
def _copier(dtype: ms.Type) -> CastV3:
    """A same-type cast that takes its input by reference, as the in-place remainder does."""
    copier = CastV3(dtype)
    copier.add_prim_attr("side_effect_mem", True)
    return copier


def store(x: Tensor, values: Tensor) -> Tensor:
    """Overwrite `x` with `values`, of the same shape and type, and return it."""
    if is_eager():
        _store_eagerly(x, values)
    else:
        x.copy_(values)
    return x


def _store_eagerly(x: Tensor, values: Tensor) -> None:
    if x.size == 0:
        return
    if any(stride == 0 and size > 1 for size, stride in zip(x.shape, x.stride())):
        raise ValueError(
            f"x, of shape {x.shape} and strides {tuple(x.stride())}, is a broadcast view whose "
            "elements share memory, so it cannot be changed in place"
        )
    if _copied(x, values):
        return
    if records_gradients():
        raise ValueError(
            "MindSpore's CPU target cannot differentiate a change made through a view; "
            "use fmod instead of fmod_"
        )
    _memory_of(x)[...] = to_bits(values)


def _storage(x: Tensor) -> Any:
    try:
        return x.untyped_storage()
    except RuntimeError:  # MindSpore 2.7 has none on the CPU.
        return None


def _copied(x: Tensor, values: Tensor) -> bool:
    """Use copy_ if it works. Given part of a storage, the CPU's changes only a temporary."""
    if device_target() != "CPU":
        x.copy_(values)
        return True
    if avoids_worker_threads() or not x.is_contiguous() or x.storage_offset():
        return False
    storage = _storage(x)
    if storage is not None and storage.nbytes() != x.nbytes:
        return False
    x.copy_(values)
    return storage is not None or np.array_equal(to_bits(x), to_bits(values))


def _memory_of(x: Tensor) -> Bits:
    if avoids_worker_threads() and x.is_contiguous() and not x.storage_offset():
        return to_bits(x)  # No operator has run on it, so it may have no storage yet.
    # Where there is no storage to ask, data_ptr leaves out the offset too.
    storage = _storage(x)
    start = (x if storage is None else storage).data_ptr() + x.storage_offset() * x.itemsize
    strides = [stride * x.itemsize for stride in x.stride()]
    extent = x.itemsize + sum((size - 1) * stride for size, stride in zip(x.shape, strides))
    memory = (ctypes.c_char * extent).from_address(start)
    return np.ndarray(x.shape, f"u{x.itemsize}", memoryview(memory), strides=strides)
