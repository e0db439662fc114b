"""The product of an activation and a weight, on operands rounded to bfloat16, and its gradients.

Overflow. `cast_v3` turns what float16 cannot hold into infinity, but a 310P's arithmetic saturates,
so the next multiplication would hide it again. A float16 product therefore inspects its own
operands and results, and if any overflowed, makes its gradients infinite for the loss scaler.
"""

from __future__ import annotations

import mindspore as ms
import numpy as np
from mindspore import Tensor, mint, nn, ops

from .._mindspore.internals import BiasAddGrad, Conv2DBackpropFilter
from .._mindspore.operator import Shape
from .._ops.cast import cast_v3, in_type

#: A frozen table is widened in blocks of rows of at most this many elements, never whole.
BLOCK_ELEMENTS = 1 << 21

_FLOAT16_MAX = float(np.finfo(np.float16).max)


@ops.constexpr
def row_blocks(shape: Shape, dtype: ms.Type) -> tuple[tuple[int, int], ...]:
    """The first row and the row count of each block in which a weight is widened."""
    rows = shape[0]
    if dtype != ms.bfloat16 or len(shape) != 2:
        return ((0, rows),)
    step = max(1, BLOCK_ELEMENTS // shape[1])
    return tuple((first, min(step, rows - first)) for first in range(0, rows, step))


def _whole(x: Tensor, axis: int, first: int, count: int) -> Tensor:
    return ops.reshape(x, x.shape)  # A graph would copy a Parameter that went straight to `depend`.


def widen_rows(weight: Tensor, first: int, count: int, dtype: ms.Type, after: Tensor) -> Tensor:
    """Rows of a weight, rounded to bfloat16, in `dtype`. A graph makes them only after `after`."""
    # Narrowing to the whole would copy it. This has no `if` for the reason that `in_type` has none.
    rows = (mint.narrow, _whole)[int(count == weight.shape[0])](weight, 0, first, count)
    return cast_v3(ops.depend(in_type(rows, ms.bfloat16), after), dtype)


@ms.jit_class
class Product:
    """`round(x) * round(weight) + bias`. Subclasses supply the operator and its gradients.

    It is not a Cell, because MindSpore counts whatever a Cell's methods do as the forward pass.
    """

    def __init__(self, compute_dtype: ms.Type) -> None:
        self.compute_dtype = compute_dtype
        self.can_overflow = compute_dtype == ms.float16
        self.true = Tensor(True)

    def multiply(self, x: Tensor, weight: Tensor) -> Tensor:
        raise NotImplementedError

    def multiply_for_input(self, dy: Tensor, weight: Tensor, shape: Shape) -> Tensor:
        raise NotImplementedError

    def multiply_for_weight(self, dy: Tensor, x: Tensor, shape: Shape) -> Tensor:
        raise NotImplementedError

    def add_bias(self, y: Tensor, bias: Tensor) -> Tensor:
        raise NotImplementedError

    def bias_gradient(self, dy: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> tuple[Tensor, Tensor]:
        """The result in float32, and whether everything stayed in range."""
        y, in_range = self._multiply_blocks(x, weight)
        return y if bias is None else self.add_bias(y, bias), in_range

    def incoming_gradient(self, dy: Tensor, in_range: Tensor) -> tuple[Tensor, Tensor]:
        dy = in_type(dy, self.compute_dtype)
        return dy, self._check_cast(in_range, dy)

    def input_gradient(
        self, dy: Tensor, weight: Tensor, shape: Shape, dtype: ms.Type, in_range: Tensor
    ) -> Tensor:
        dx = dy
        for first, count in row_blocks(weight.shape, weight.dtype):
            rows = widen_rows(weight, first, count, self.compute_dtype, dx)
            part = dy if count == weight.shape[0] else mint.narrow(dy, -1, first, count)
            term = self.multiply_for_input(part, rows, shape)
            in_range = self._check_result(in_range, term)
            term = in_type(term, ms.float32)
            dx = term if first == 0 else mint.add(dx, term)
        return in_type(self._infinite_unless(in_range, dx), dtype)

    def weight_gradient(self, dy: Tensor, x: Tensor, shape: Shape, in_range: Tensor) -> Tensor:
        dweight = self.multiply_for_weight(dy, in_type(x, self.compute_dtype), shape)
        in_range = self._check_result(in_range, dweight)
        return self._infinite_unless(in_range, in_type(dweight, ms.float32))

    def _multiply_blocks(self, x: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
        x = cast_v3(in_type(x, ms.bfloat16), self.compute_dtype)
        in_range = self._check_cast(self.true, x)
        blocks: tuple[Tensor, ...] = ()
        y = x
        for first, count in row_blocks(weight.shape, weight.dtype):
            rows = widen_rows(weight, first, count, self.compute_dtype, y)
            y = self.multiply(x, rows)
            in_range = self._check_result(self._check_cast(in_range, rows), y)
            y = ops.depend(y, in_range)
            blocks += (y,)
        if len(blocks) > 1:
            y = mint.cat(blocks, -1)
        return in_type(y, ms.float32), in_range

    def _check_cast(self, in_range: Tensor, x: Tensor) -> Tensor:
        if not self.can_overflow:
            return in_range
        return mint.logical_and(in_range, mint.all(mint.isfinite(x)))

    def _check_result(self, in_range: Tensor, y: Tensor) -> Tensor:
        """Saturated arithmetic leaves the largest finite value where IEEE's leaves infinity."""
        if not self.can_overflow:
            return in_range
        return mint.logical_and(in_range, mint.all(mint.less(mint.abs(y), _FLOAT16_MAX)))

    def _infinite_unless(self, in_range: Tensor, gradient: Tensor) -> Tensor:
        """Arithmetic on a 310P cannot make an infinity, so push out of range and let a cast."""
        if not self.can_overflow:
            return gradient
        push = mint.mul(cast_v3(mint.logical_not(in_range), ms.float32), _FLOAT16_MAX**2)
        return cast_v3(cast_v3(mint.add(gradient, push), ms.float16), ms.float32)


def _matrix(x: Tensor) -> Tensor:
    return ops.reshape(x, (-1, x.shape[-1]))


class MatrixProduct(Product):
    """`x @ weight.T`, over the last axis of `x`."""

    def __init__(self, compute_dtype: ms.Type) -> None:
        super().__init__(compute_dtype)
        self.a_bt = ops.MatMul(transpose_b=True)
        self.at_b = ops.MatMul(transpose_a=True)
        self.bias_add = ops.BiasAdd()
        self.bias_add_gradient = BiasAddGrad()

    def multiply(self, x: Tensor, weight: Tensor) -> Tensor:
        return ops.reshape(self.a_bt(_matrix(x), weight), x.shape[:-1] + weight.shape[:1])

    def multiply_for_input(self, dy: Tensor, weight: Tensor, shape: Shape) -> Tensor:
        return mint.matmul(dy, weight)  # Through a reshaped view, second-order gradients are lost.

    def multiply_for_weight(self, dy: Tensor, x: Tensor, shape: Shape) -> Tensor:
        return self.at_b(_matrix(dy), _matrix(x))

    def add_bias(self, y: Tensor, bias: Tensor) -> Tensor:
        return self.bias_add(y, bias) if y.ndim == 2 else mint.add(y, bias)

    def bias_gradient(self, dy: Tensor) -> Tensor:
        return self.bias_add_gradient(_matrix(dy))


class Convolution(Product):
    """The convolution of an `nn.Conv2d`."""

    def __init__(self, layer: nn.Conv2d, compute_dtype: ms.Type) -> None:
        super().__init__(compute_dtype)
        geometry = {
            "out_channel": layer.out_channels,
            "kernel_size": layer.kernel_size,
            "pad_mode": layer.pad_mode,
            "pad": layer.padding,
            "stride": layer.stride,
            "dilation": layer.dilation,
            "group": layer.group,
            "data_format": layer.data_format,
        }
        self.convolve = ops.Conv2D(**geometry)
        self.convolve_for_input = ops.Conv2DBackpropInput(**geometry)
        self.convolve_for_weight = Conv2DBackpropFilter(**geometry, pad_list=None)
        self.bias_add = ops.BiasAdd(layer.data_format)
        self.bias_add_gradient = BiasAddGrad(layer.data_format)

    def multiply(self, x: Tensor, weight: Tensor) -> Tensor:
        return self.convolve(x, weight)

    def multiply_for_input(self, dy: Tensor, weight: Tensor, shape: Shape) -> Tensor:
        return self.convolve_for_input(dy, weight, shape)

    def multiply_for_weight(self, dy: Tensor, x: Tensor, shape: Shape) -> Tensor:
        return self.convolve_for_weight(dy, x, shape)

    def add_bias(self, y: Tensor, bias: Tensor) -> Tensor:
        return self.bias_add(y, bias)

    def bias_gradient(self, dy: Tensor) -> Tensor:
        return self.bias_add_gradient(dy)
