"""Matrix products and convolutions, each with the two that give its gradients.

A product relates three tensors, in the slots LEFT, RIGHT and RESULT. Any two give the third by a
`Contraction`: with a gradient in RESULT, the one for LEFT gives the left operand's gradient. The
same holds for the gradients of gradients, and a transposed convolution is just the one for LEFT.
"""

from __future__ import annotations

from functools import cache
from typing import Any, Optional

import mindspore as ms
from mindspore import Tensor, mint, nn, ops

from .._mindspore.graph import is_eager
from .._mindspore.internals import Conv2DBackpropFilter, device_target
from .._mindspore.tensors import Shape
from .._ops.cast import in_type
from ._arithmetic import Axes, Contraction, Float16Arithmetic, Float32Arithmetic
from ._precision import Precision, multiplies_only_float16

LEFT, RIGHT, RESULT = 0, 1, 2

#: The tensors by slot, with None in the one that is to be computed.
Slots = tuple[Optional[Tensor], Optional[Tensor], Optional[Tensor]]

#: A frozen table is widened in blocks of rows of at most this many elements, never whole.
BLOCK_ELEMENTS = 1 << 21

_ARITHMETIC: dict[str, type[Float32Arithmetic | Float16Arithmetic]] = {
    "float32": Float32Arithmetic,
    "float16": Float16Arithmetic,
}


@ms.jit_class
class Product:
    """It is not a Cell, because MindSpore counts whatever a Cell's methods do as the forward pass.

    Graphs compile these methods for both passes, and fail on a function with an `if` in both.
    """

    #: What `explain` calls it.
    name = "matmul"
    #: Where the forward pass puts its first operand and finds its result. The second is RIGHT.
    source, target = LEFT, RESULT
    #: Whether the second operand is a weight, which its owner keeps whatever happens here.
    has_weight = True
    #: If not, `contract` takes the second operand as it is, and rounds it itself.
    narrows_right = True
    #: A bias has this shape against the result, and its gradient is a sum over these axes.
    bias_shape: Shape = (-1,)
    bias_axes: Axes = (0,)

    def __init__(self, precision: Precision, contractions: tuple[Contraction, ...]) -> None:
        self.precision = precision
        self.arithmetic = _ARITHMETIC[precision.compute]()
        self.storage = ms.bfloat16 if precision.rounds else ms.float32
        self.contractions = contractions
        #: The cells through which graphs run it.
        self.graph_cells: dict[bool, nn.Cell] = {}
        # On the CPU, a broadcast by Add keeps two 64-bit indices for every element.
        self.add_bias = ops.BiasAdd() if device_target() == "CPU" else self._broadcast_bias

    def narrow(self, x: Tensor) -> Tensor:
        return in_type(x, self.storage)

    def narrow_right(self, right: Tensor) -> Tensor:
        return self.narrow(right) if self.narrows_right else right

    def contract(self, slot: int, tensors: Slots, shape: Shape, extra: Any) -> Tensor:
        """The tensor of `slot`, in float32. `shape` is its shape, unless the slot is RESULT."""
        how = self.contractions[slot]
        return self.arithmetic.contract(how, tensors[how.slots[0]], tensors[how.slots[1]], shape)

    def forward(self, x: Tensor, right: Tensor, bias: Tensor | None, extra: Any) -> Tensor:
        """Of operands that are narrow already."""
        y = self.contract(self.target, self.in_slots(x, right, None), extra, extra)
        if bias is None:
            return y
        return self.add_bias(y, in_type(bias, ms.float32))

    def _broadcast_bias(self, y: Tensor, bias: Tensor) -> Tensor:
        return mint.add(y, ops.reshape(bias, self.bias_shape))

    def in_slots(self, x: Tensor | None, right: Tensor | None, y: Tensor | None) -> Slots:
        return (x, right, y) if self.source == LEFT else (y, right, x)

    def bias_gradient(self, dy: Tensor) -> Tensor:
        return mint.sum(dy, self.bias_axes)

    def flatten(self, x: Tensor) -> Tensor:
        """The first operand as the contractions take it."""
        return x

    def unflatten(self, y: Tensor, x: Tensor) -> Tensor:
        return y


class _MatrixContraction(Contraction):
    def __init__(self, operator: type, slots: tuple[int, int], ta: bool, tb: bool) -> None:
        super().__init__(slots, (-2 if ta else -1,), (-1 if tb else -2,))
        self.operator = operator(ta, tb)

    def multiply(self, left: Tensor, right: Tensor, shape: Shape) -> Tensor:
        return self.operator(left, right)

    def align_left(self, scale: Tensor, shape: Shape) -> Tensor:
        return ops.reshape(scale, (*scale.shape[:-2], scale.shape[-2] * scale.shape[-1], 1))

    def align_right(self, scale: Tensor, shape: Shape) -> Tensor:
        return ops.reshape(scale, (*scale.shape[:-2], 1, scale.shape[-2] * scale.shape[-1]))


class Matrices(Product):
    """As `ops.MatMul` or `ops.BatchMatMul`, for operands with the same batch shape."""

    has_weight = False

    def __init__(self, precision: Precision, operator: type, ta: bool, tb: bool) -> None:
        for_left = ((RIGHT, RESULT), tb, True) if ta else ((RESULT, RIGHT), False, not tb)
        for_right = ((RESULT, LEFT), True, ta) if tb else ((LEFT, RESULT), not ta, False)
        ways = (for_left, for_right, ((LEFT, RIGHT), ta, tb))
        super().__init__(precision, tuple(_MatrixContraction(operator, *each) for each in ways))


class RowsTimesMatrix(Matrices):
    """The last axis of a tensor of any rank, times one matrix."""

    def __init__(self, precision: Precision, transposed: bool) -> None:
        super().__init__(precision, ops.MatMul, False, transposed)

    def flatten(self, x: Tensor) -> Tensor:
        return x if x.ndim == 2 else ops.reshape(x, (-1, x.shape[-1]))

    def unflatten(self, y: Tensor, x: Tensor) -> Tensor:
        return y if x.ndim == 2 else ops.reshape(y, x.shape[:-1] + y.shape[-1:])


def row_blocks(shape: Shape, dtype: ms.Type) -> Any:
    """The first row and the row count of each block in which a weight is widened."""
    return _row_blocks(shape, dtype, is_eager())


@ops.constexpr
def _row_blocks(shape: Shape, dtype: ms.Type, eager: bool) -> tuple[tuple[int, int], ...]:
    rows = shape[0]
    # A graph copies a weight of which it takes a view, and a 310P cannot copy bfloat16.
    if dtype == ms.float32 or (not eager and multiplies_only_float16()):
        return ((0, rows),)
    step = max(1, BLOCK_ELEMENTS // shape[1])
    return tuple((first, min(step, rows - first)) for first in range(0, rows, step))


def _whole(x: Tensor, axis: int, first: int, count: int) -> Tensor:
    return ops.reshape(x, x.shape)  # A graph would copy a Parameter that went straight to `depend`.


def take_rows(weight: Tensor, first: int, count: int) -> Tensor:
    # Narrowing to the whole would copy it. This has no `if` for the reason that `in_type` has none.
    return (mint.narrow, _whole)[int(count == weight.shape[0])](weight, 0, first, count)


class Linear(RowsTimesMatrix):
    """`x @ weight.T`. A frozen weight, in any type but float32, is widened a block at a time."""

    name = "linear"
    has_weight, narrows_right = True, False

    def __init__(self, precision: Precision) -> None:
        super().__init__(precision, transposed=True)

    def rows(self, weight: Tensor, first: int, count: int, extra: Any, after: Tensor) -> Tensor:
        """Rows of the weight in a float type. A graph widens them only once it has `after`."""
        rows = take_rows(weight, first, count)
        return ops.depend(self.narrow(rows) if weight.dtype == ms.float32 else rows, after)

    def contract(self, slot: int, tensors: Slots, shape: Shape, extra: Any) -> Tensor:
        x, weight, dy = tensors
        if slot == RESULT:
            return self._result(x, weight, extra)
        if slot == LEFT:
            return self._input_gradient(dy, weight, extra)
        return self.arithmetic.contract(self.contractions[RIGHT], dy, x, shape)

    def _result(self, x: Tensor, weight: Tensor, extra: Any) -> Tensor:
        blocks: tuple[Tensor, ...] = ()
        y = x
        for first, count in row_blocks(weight.shape, weight.dtype):
            rows = self.rows(weight, first, count, extra, y)
            y = self.arithmetic.contract(self.contractions[RESULT], x, rows, ())
            blocks += (y,)
        return y if len(blocks) == 1 else mint.cat(blocks, -1)

    def _input_gradient(self, dy: Tensor, weight: Tensor, extra: Any) -> Tensor:
        dx = dy
        for first, count in row_blocks(weight.shape, weight.dtype):
            rows = self.rows(weight, first, count, extra, dx)
            part = dy if count == weight.shape[0] else mint.narrow(dy, -1, first, count)
            term = self.arithmetic.contract(self.contractions[LEFT], part, rows, ())
            dx = term if first == 0 else mint.add(dx, term)
        return dx


@cache
def _shared_linear(target: str, precision: Precision) -> Linear:
    return Linear(precision)


def linear(precision: Precision) -> Linear:
    return _shared_linear(device_target(), precision)


# Windows overlap, so they cannot have a scale each. A whole sample, or a whole channel, bounds the
# norm of every window in it.
_EACH_FIRST, _EACH_SECOND = (1, 2, 3), (0, 2, 3)


class _Convolve(Contraction):
    def __init__(self, geometry: dict[str, Any]) -> None:
        super().__init__((LEFT, RIGHT), _EACH_FIRST, _EACH_FIRST)
        self.operator = ops.Conv2D(**geometry)

    def multiply(self, left: Tensor, right: Tensor, shape: Shape) -> Tensor:
        return self.operator(left, right)

    def align_left(self, scale: Tensor, shape: Shape) -> Tensor:
        return scale

    def align_right(self, scale: Tensor, shape: Shape) -> Tensor:
        return ops.reshape(scale, (1, -1, 1, 1))


class _ConvolveForInput(Contraction):
    def __init__(self, geometry: dict[str, Any]) -> None:
        super().__init__((RESULT, RIGHT), _EACH_FIRST, _EACH_SECOND)
        self.operator, self.groups = ops.Conv2DBackpropInput(**geometry), geometry["group"]

    def multiply(self, left: Tensor, right: Tensor, shape: Shape) -> Tensor:
        return self.operator(left, right, shape)

    def align_left(self, scale: Tensor, shape: Shape) -> Tensor:
        return scale

    def align_right(self, scale: Tensor, shape: Shape) -> Tensor:
        """The groups share their scales."""
        return ops.reshape(ops.broadcast_to(scale, (self.groups, *scale.shape[1:])), (1, -1, 1, 1))


class _ConvolveForWeight(Contraction):
    def __init__(self, geometry: dict[str, Any]) -> None:
        super().__init__((RESULT, LEFT), _EACH_SECOND, _EACH_SECOND)
        self.operator = Conv2DBackpropFilter(**geometry, pad_list=None)
        self.groups = geometry["group"]

    def multiply(self, left: Tensor, right: Tensor, shape: Shape) -> Tensor:
        return self.operator(left, right, shape)

    def align_left(self, scale: Tensor, shape: Shape) -> Tensor:
        return ops.reshape(scale, (-1, 1, 1, 1))

    def align_right(self, scale: Tensor, shape: Shape) -> Tensor:
        """Each filter reads the channels of its own group."""
        by_group = (self.groups, shape[0] // self.groups, shape[1])
        scale = ops.broadcast_to(ops.reshape(scale, (self.groups, 1, shape[1])), by_group)
        return ops.reshape(scale, (*shape[:2], 1, 1))


class Convolution(Product):
    """As an `ops.Conv2D` with these arguments, in NCHW."""

    name = "convolution"
    bias_shape, bias_axes = (-1, 1, 1), _EACH_SECOND

    def __init__(self, precision: Precision, geometry: dict[str, Any]) -> None:
        kinds = (_ConvolveForInput, _ConvolveForWeight, _Convolve)
        super().__init__(precision, tuple(kind(geometry) for kind in kinds))


class TransposedConvolution(Convolution):
    """As an `ops.Conv2DTranspose`. Its `extra` is the shape of the result."""

    name = "transposed convolution"
    source, target = RESULT, LEFT
