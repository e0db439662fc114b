"""The second operand of fmod and of scaled_cast: a tensor that broadcasts, or a number."""

from __future__ import annotations

import math
from functools import lru_cache

from mindspore import Tensor

from .._core.scalar import float_bits
from .._mindspore.internals import device_target
from .._mindspore.tensors import Shape, to_tensor

#: How MindSpore marks a dynamic shape.
UNKNOWN_SIZE, UNKNOWN_RANK = -1, -2


def broadcasts(shape: Shape, to: Shape) -> bool:
    """Whether `shape` may broadcast to `to`, as far as is known."""
    if not shape or shape == to or UNKNOWN_RANK in (*shape, *to):
        return True
    if len(shape) > len(to):
        return False
    for size, wanted in zip(reversed(shape), reversed(to)):
        if size not in (1, UNKNOWN_SIZE, wanted) and wanted != UNKNOWN_SIZE:
            return False
    return True


def float_constant(number: float, dtype: str) -> Tensor:
    """A shared 0-d tensor with the value nearest to `number`."""
    return _shared(device_target(), number, dtype, number == 0 and math.copysign(1, number))


@lru_cache(maxsize=256)
def _shared(target: str, number: float, dtype: str, sign_of_zero: float) -> Tensor:
    return to_tensor(float_bits(number, dtype), dtype)
