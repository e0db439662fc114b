"""Makes and checks tensors through NumPy alone, so that no built-in operator is needed."""

from __future__ import annotations

from typing import Any

import mindspore as ms
from numpy.typing import ArrayLike

from ms_cast_v3._mindspore.tensors import TYPE_NAMES, to_bits, to_tensor

from . import inputs, reference
from .spec import Bits


def tensor_of(numbers: ArrayLike, dtype: str) -> ms.Tensor:
    return to_tensor(inputs.bits_of(numbers, dtype), dtype)


def values(tensor: ms.Tensor) -> Any:
    """The tensor as nested lists of Python numbers."""
    return inputs.values_of(to_bits(tensor), TYPE_NAMES[tensor.dtype]).tolist()


def assert_tensor(tensor: ms.Tensor, expected: Bits, dtype: str, *given: Bits) -> None:
    """Fail unless the tensor has this dtype, shape and patterns."""
    __tracebackhide__ = True
    if not isinstance(tensor, ms.Tensor) or TYPE_NAMES[tensor.dtype] != dtype:
        raise AssertionError(f"expected a {dtype} tensor, got {tensor!r}")
    reference.assert_same_bits(to_bits(tensor), expected, dtype, *given)
