"""Stores a result in an existing tensor, which MindSpore's CPU target cannot do for views."""

from __future__ import annotations

from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor, ops

from .._core.table import CAST_TYPES
from .._mindspore.bytecode_stores import require_original
from .._mindspore.graph import is_eager, on_ascend
from .._mindspore.graph_stores import expect_store
from .._mindspore.internals import (
    present,
    records_gradients,
    set_versions,
    synchronize,
    version,
)
from .._mindspore.memory import dense_array, destination
from .._mindspore.tensors import MS_TYPES, to_bits
from .cast import CastV3, cast_v3

_COPIED_TYPES = frozenset(MS_TYPES[name] for name in CAST_TYPES)


def preserved(operand: Any) -> Any:
    """An operand that a later `store` cannot take from the backward pass. Graphs copy their own."""
    if not (is_eager() and records_gradients() and isinstance(operand, Tensor)):
        return operand
    return cast_v3(operand, operand.dtype) if operand.dtype in _COPIED_TYPES else operand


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
    elif expect_store():
        x.copy_(values)
    return x


def _store_eagerly(x: Tensor, values: Tensor) -> None:
    if x.size == 0:
        return
    require_original(x)
    if any(stride == 0 and size > 1 for size, stride in zip(x.shape, x.stride())):
        raise ValueError(
            f"x, of shape {x.shape} and strides {tuple(x.stride())}, is a broadcast view whose "
            "elements share memory, so it cannot be changed in place"
        )
    if on_ascend():
        if x.dtype == ms.bfloat16 and not x.is_contiguous() and not records_gradients():
            x, values = x.view(ms.int16), values.view(ms.int16)  # A 310P transposes no bfloat16.
        x.copy_(values)
        return
    elements = destination(x)
    if records_gradients():
        if not _copied(x, values):
            raise ValueError(
                "MindSpore's CPU target cannot differentiate a change made through a view; "
                "use fmod instead of fmod_"
            )
        return
    # A backward pass that holds x, or its base, must raise instead of reading the new values.
    if present(version):  # MindSpore 2.7 counts no changes at all.
        if not present(set_versions) and _copied(x, values):
            return
        synchronize()
        set_versions([x], [version(x) + 1])
    elements[...] = dense_array(values)


def _copied(x: Tensor, values: Tensor) -> bool:
    """Use copy_ if it works. Given part of a storage, the CPU's changes only a temporary."""
    if not x.is_contiguous() or x.storage_offset():
        return False
    try:
        if x.untyped_storage().nbytes() != x.nbytes:
            return False
    except RuntimeError:  # MindSpore 2.7 has none on the CPU.
        x.copy_(values)
        return np.array_equal(to_bits(x), to_bits(values))
    x.copy_(values)
    return True
