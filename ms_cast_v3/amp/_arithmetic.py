"""Computes one sum of products, in float32, or in float16 with bfloat16's range.

For float16, each row of the left operand is scaled by the power of two that brings its 2-norm just
under 2^8, and each column of the right one under 2^7. By Cauchy-Schwarz no result or partial sum
then passes 2^15. The result is widened and scaled back, exactly.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor, mint, ops

from .._core.entries import scaled_cast_entry
from .._mindspore import internals
from .._mindspore.tensors import Shape
from .._ops.cast import cast_v3, in_type
from .._ops.scaled_cast import scaled_cast

Axes = tuple[int, ...]

_LEFT_BITS, _RIGHT_BITS = 8, 7

# Scales stay normal numbers, since graphs on the CPU take subnormal ones for zero.
_LOWEST, _HIGHEST = -126, 127
_SMALLEST, _LARGEST = 2.0**_LOWEST, 2.0**-_LOWEST
# The exponents that a norm can be just under. The last stands for one that float32 cannot hold.
_EXPONENTS = np.array([*range(_LOWEST, _HIGHEST + 2), _LEFT_BITS - _LOWEST])
_LAST_INDEX = float(len(_EXPONENTS) - 1)


@ms.jit_class
class Contraction:
    """An operator that sums products of two of a `Product`'s three tensors, to give the third."""

    def __init__(self, slots: tuple[int, int], left_axes: Axes, right_axes: Axes) -> None:
        #: Which two, left first.
        self.slots = slots
        #: The axes of each that are summed over. What lies along them has to share a scale.
        self.left_axes, self.right_axes = left_axes, right_axes

    def multiply(self, left: Tensor, right: Tensor, shape: Shape) -> Tensor:
        raise NotImplementedError

    def align_left(self, scale: Tensor, shape: Shape) -> Tensor:
        """A scale that broadcasts to the left operand, made to broadcast to the result."""
        raise NotImplementedError

    def align_right(self, scale: Tensor, shape: Shape) -> Tensor:
        raise NotImplementedError


@ms.jit_class
class Float32Arithmetic:
    def contract(self, how: Contraction, left: Tensor, right: Tensor, shape: Shape) -> Tensor:
        return how.multiply(in_type(left, ms.float32), in_type(right, ms.float32), shape)


@ms.jit_class
class Float16Arithmetic:
    def __init__(self) -> None:
        self.scaled = _scaled_cast()
        # The left scale is undone first, along with all the headroom, which leaves a value no
        # larger than the row's norm. So it cannot overflow on its way to a result that fits.
        self.left = RowScales(_LEFT_BITS, undone_early=_RIGHT_BITS)
        self.right = RowScales(_RIGHT_BITS, undone_early=-_RIGHT_BITS)

    def contract(self, how: Contraction, left: Tensor, right: Tensor, shape: Shape) -> Tensor:
        left, undo_left = self.left.narrow(left, how.left_axes)
        right, undo_right = self.right.narrow(right, how.right_axes)
        y = self.scaled(
            how.multiply(left, right, shape), how.align_left(undo_left, shape), ms.float32
        )
        return self.scaled(y, how.align_right(undo_right, shape), ms.float32)


@ms.jit_class
class RowScales:
    """Brings each row's norm just under `2**bits`.

    The powers of two come from tables, because a chip's `exp` and `pow` are not exact.
    """

    def __init__(self, bits: int, undone_early: int) -> None:
        self.scaled = _scaled_cast()
        # Whichever is faster, where the last bit does not matter.
        on_cpu = internals.device_target() == "CPU"
        self.roughly_scaled = scaled_cast if on_cpu else _multiply_then_cast
        exponents = np.clip(bits - _EXPONENTS, _LOWEST, -_LOWEST - max(undone_early, 0))
        exponents[0] = 0  # For rows of zeros, since ScaledCast is slow with an extreme scale.
        self.scales = _powers_of_two(exponents)
        self.inverses = _powers_of_two(-exponents - undone_early)
        self.sum = ops.ReduceSum(keep_dims=True)
        self.infinity = Tensor(np.float32(np.inf))
        self.log2_e = Tensor(np.float32(1 / math.log(2)))
        self.index_of_one = Tensor(np.float32(1 - _LOWEST))

    def narrow(self, x: Tensor, axes: Axes) -> tuple[Tensor, Tensor]:
        """`x` scaled and in float16, and the factors that undo the scaling."""
        index = self._index_of_norm(ops.stop_gradient(x), axes)
        narrow = self.scaled(x, ops.gather(self.scales, index, 0), ms.float16)
        # A 310P's product turns infinity into 65504 and NaN into 0. This factor brings them back.
        finite = mint.all(mint.isfinite(narrow), axes, True)
        return narrow, mint.where(finite, ops.gather(self.inverses, index, 0), self.infinity)

    def _index_of_norm(self, x: Tensor, axes: Axes) -> Tensor:
        # Squares overflow from 2e19 and vanish below 1e-19, so rows first get a sum of about 1.
        x = in_type(x, ms.float32)
        size = mint.clamp(self.sum(mint.abs(x), axes), _SMALLEST, _LARGEST)
        unit = self.roughly_scaled(x, mint.reciprocal(size), ms.float32)
        norm = mint.mul(size, mint.sqrt(self.sum(mint.mul(unit, unit), axes)))
        # An error in the logarithm is harmless: float16 holds twice the bound.
        index = ops.add(ops.mul(mint.log(norm), self.log2_e), self.index_of_one)
        return cast_v3(mint.clamp(index, 0.0, _LAST_INDEX), ms.int32, None, True)


def _powers_of_two(exponents: Any) -> Tensor:
    powers = np.where(exponents > _HIGHEST, np.inf, 2.0**exponents)
    return Tensor(powers.astype(np.float32))


def _multiply_then_cast(x: Tensor, scale: Tensor, dtype: ms.Type) -> Tensor:
    # In the other order, an Ascend graph takes this for part of a sparse loss's gradient.
    return in_type(mint.mul(scale, in_type(x, ms.float32)), dtype)


def _scaled_cast() -> Callable[[Tensor, Tensor, ms.Type], Tensor]:
    """An operator package that an earlier release installed has no ScaledCast."""
    if internals.device_target() == "Ascend":
        from .._mindspore import ascend

        if not ascend.serves(scaled_cast_entry(None, False)):
            return _multiply_then_cast
    return scaled_cast
