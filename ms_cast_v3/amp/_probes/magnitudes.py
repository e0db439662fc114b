"""What float16 would lose of one tensor, and which of its values are an attention mask."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, NamedTuple

import mindspore as ms
import numpy as np
from mindspore import Tensor

from ..._core import cpu
from ..._core.bits import Bits
from ..._core.losses import cast_counting
from ..._mindspore.tensors import TYPE_NAMES, to_bits
from .watcher import float_tensors, leaves

# Masks are -1e9, `finfo.min` or minus infinity, perhaps added to scores or scaled with them.
_MASK_SIZE = 1e8
_FLOAT16_MAX = 65504.0
_NEAR_FLOAT16_MIN = (0.95 * _FLOAT16_MAX, 1.05 * _FLOAT16_MAX)
# The least magnitude that float16 turns into infinity.
_OVERFLOW = 65520.0
# From a mask, these can only make another mask.
_ARITHMETIC_NAMES = """
    Add AddExt AddScalar Sub SubExt SubScalar Mul Muls Div Divs RealDiv
    Sqrt Rsqrt Reciprocal Log Pow PowTensorScalar
"""


class Magnitudes(NamedTuple):
    size: int = 0
    #: The largest finite one that is not a mask.
    largest: float = 0.0
    overflowed: int = 0
    vanished: int = 0

    def plus(self, other: Magnitudes) -> Magnitudes:
        return Magnitudes(
            self.size + other.size,
            max(self.largest, other.largest),
            self.overflowed + other.overflowed,
            self.vanished + other.vanished,
        )


class Meter:
    """Measures the tensors of one run."""

    def __init__(self) -> None:
        # Whether float16's own `finfo.min` has been seen. Scores added to it land close by.
        self._float16_masks = False

    def measure(
        self,
        tensor: Tensor,
        *,
        narrowed: bool = True,
        masks: bool = True,
        fills: Collection[float] = (),
    ) -> Magnitudes:
        """Counts what float16 loses if the tensor is `narrowed`, and NaN and +inf in any case.

        With `masks`, huge negative values do not count, unless others overflow beside them: a real
        blow-up has all sizes and both signs. Nor do values that are as large as one of `fills`.
        """
        values = _values_of(tensor)
        _, lost = cast_counting(values.view(np.uint32), "float32", "float16")
        if not lost.infinite and lost.largest < _NEAR_FLOAT16_MIN[0]:
            return Magnitudes(values.size, lost.largest, lost.nan, lost.flushed * narrowed)
        sizes = np.abs(values)
        is_mask = np.isin(sizes, list(fills)) | (masks & (values <= -_MASK_SIZE))
        self._float16_masks |= bool(np.any(values == -_FLOAT16_MAX))
        if self._float16_masks:
            is_mask |= (-values > _NEAR_FLOAT16_MIN[0]) & (-values < _NEAR_FLOAT16_MIN[1])
        beyond = (sizes >= _OVERFLOW) & ~is_mask
        if tensor.dtype != ms.float16:  # Only there does an overflow give minus infinity.
            beyond &= ~np.isneginf(values)
        if beyond.any():
            is_mask &= np.isinf(values)
            beyond |= (sizes >= _OVERFLOW) & np.isfinite(values)
        largest = float(sizes.max(initial=0, where=np.isfinite(values) & ~is_mask))
        overflowed = np.count_nonzero(beyond if narrowed else beyond & np.isinf(values))
        return Magnitudes(values.size, largest, lost.nan + overflowed, lost.flushed * narrowed)

    def measure_result(self, result: Tensor, arguments: Any) -> Magnitudes:
        """A result holds a mask only if an operand held one, or a constant was filled in."""
        seen = self.measure(result, masks=False)
        if not seen.overflowed:
            return seen
        operands = [_values_of(each) for each in float_tensors(arguments)]
        numbers = [each for each in leaves(arguments) if isinstance(each, (int, float))]
        numbers += [each.item() for each in operands if each.size == 1]
        with np.errstate(over="ignore"):
            fills = [float(np.float32(abs(each))) for each in numbers if abs(each) >= _MASK_SIZE]
        inherits = any(np.any(np.abs(each) >= _MASK_SIZE) for each in operands if each.size > 1)
        if result.dtype == ms.float16:  # There a mask has become minus infinity.
            inherits |= bool(fills) or self._float16_masks
        return self.measure(result, masks=inherits, fills=fills)


def count_false_masks(operator: str, arguments: Any, result: Tensor) -> int:
    """Counts the ordinary values that arithmetic has made of huge ones.

    A mask stands for infinity, so its size never matters. Where it does, it is a large number, and
    float16 cannot hold it. Only a factor of zero may take a mask away.
    """
    if operator not in _ARITHMETIC_NAMES.split():
        return 0
    operands = [_values_of(each) for each in float_tensors(arguments)]
    operands += [np.array(each, float) for each in leaves(arguments) if type(each) in (int, float)]
    values = _values_of(result)
    is_ordinary = np.abs(values) < _OVERFLOW
    if operator.startswith("Mul"):
        is_ordinary &= values != 0
    counts = (np.isfinite(each) & (np.abs(each) >= _MASK_SIZE) & is_ordinary for each in operands)
    return max(map(np.count_nonzero, counts), default=0)


def _values_of(tensor: Tensor) -> Bits:
    bits = np.ascontiguousarray(to_bits(tensor))
    if tensor.dtype != ms.float32:
        bits = cpu.cast(bits, TYPE_NAMES[tensor.dtype], "float32")
    return bits.view(np.float32)
