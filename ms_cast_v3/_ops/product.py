"""The protected matrix product and its two halves, for `amp`.

A narrow operand is float16 values, padded to multiples of 16 in their last two axes, and an int32
unit for each row: the row is about its values times 2**unit. Nothing here has a gradient.
The graph compiler parses these functions, so they follow the rules in _mindspore/graph.py.
"""

from __future__ import annotations

import mindspore as ms
import numpy as np
from mindspore import Tensor, ops

from .._core.entries import KEEPING_ENTRY, NARROW_ENTRY, PRODUCT_ENTRY, WIDEN_ENTRY
from .._mindspore.graph import Shared
from .._mindspore.operator import type_name
from .._mindspore.step import Step
from .._mindspore.tensors import Shape, to_tensor
from .cast import in_type
from .operands import UNKNOWN_RANK, UNKNOWN_SIZE

_PAD_TO = 16
_WIDE = ("float32", "bfloat16")
_NARROW = ("float16", "int32")


def narrow(x: Tensor) -> tuple[Tensor, Tensor]:
    """The values and the units of float matrices, whose shape a graph must know."""
    return _narrow()(_wide(x))  # type: ignore[no-any-return]


def widen(values: Tensor, units: Tensor, columns: int, dtype: ms.Type) -> Tensor:
    """The float32 or bfloat16 matrices for which a narrow operand stands."""
    return _widen(dtype)(values, units, _options(columns))


def multiply(
    a: Tensor,
    b: Tensor,
    b_units: Tensor | None = None,
    columns: int = 0,
    bias: Tensor | None = None,
    transpose_a: bool = False,
    transpose_b: bool = False,
    dtype: ms.Type = ms.float32,
) -> Tensor:
    """`a @ b + bias`, for equal batch axes. With `b_units`, `b` is narrow and had `columns`."""
    options = _options(transpose_a, transpose_b, b_units is not None, columns)
    b = in_type(b, _operand_type(b.dtype, b_units is not None))
    units = _optional(b_units, ms.int32)
    return _product(dtype)(_wide(a), b, units, _optional(bias, ms.float32), options)


def linear_keeping(
    x: Tensor, weight: Tensor, bias: Tensor | None, dtype: ms.Type
) -> tuple[Tensor, ...]:
    """`x @ weight.T + bias` for matrices, then the values and the units of `x` and of `weight`."""
    return _keeping(dtype)(_wide(x), _wide(weight), _optional(bias, ms.float32))  # type: ignore[no-any-return]


# Both passes of a graph call these, so like `in_type` they have no `if`.


def _wide(x: Tensor) -> Tensor:
    return in_type(x, _operand_type(x.dtype, False))


@ops.constexpr
def _operand_type(dtype: ms.Type, is_narrow: bool) -> ms.Type:
    return dtype if is_narrow or dtype == ms.bfloat16 else ms.float32


def _optional(x: Tensor | None, dtype: ms.Type) -> Tensor:
    return (in_type, _nothing)[int(x is None)](x, dtype)


def _nothing(x: None, dtype: ms.Type) -> Tensor:
    return _absent()


def _padded(length: int) -> int:
    return length if length == UNKNOWN_SIZE else length + -length % _PAD_TO


def _narrow_shapes(x: Shape) -> tuple[Shape, Shape]:
    if len(x) < 2 or min(x) < 0:
        raise ValueError(f"only matrices of a known shape can be narrowed, not a shape of {x}")
    return (*x[:-2], *map(_padded, x[-2:])), x[:-1]


def _require_fit(a: Shape, b: Shape, bias: Shape, *pairs: tuple[int, int]) -> None:
    pairs += tuple(zip(a[:-2], b[:-2]))
    if (
        len(a) != len(b)
        or len(bias) != 1
        or any(i != j and UNKNOWN_SIZE not in (i, j) for i, j in pairs)
    ):
        with_bias = "" if bias == (0,) else f", with a bias of shape {bias},"
        raise ValueError(f"operands of shapes {a} and {b}{with_bias} make no matrix product")


class _Narrow(Step):
    def __init__(self) -> None:
        super().__init__(NARROW_ENTRY, _NARROW)

    def result_shapes(self, *shapes: Shape) -> tuple[Shape, ...]:
        return _narrow_shapes(*shapes)


class _Widen(Step):
    def __init__(self, dtype: ms.Type) -> None:
        super().__init__(WIDEN_ENTRY, [type_name(dtype, _WIDE, "the result")])

    def result_shapes(self, *shapes: Shape) -> tuple[Shape, ...]:
        _, units, (_, columns) = shapes
        return (units if UNKNOWN_RANK in units else (*units, columns),)


class _Product(Step):
    def __init__(self, dtype: ms.Type) -> None:
        super().__init__(PRODUCT_ENTRY, [type_name(dtype, _WIDE, "the result")])

    def result_shapes(self, *shapes: Shape) -> tuple[Shape, ...]:
        a, b, units, bias, (_, transpose_a, transpose_b, is_narrow, columns) = shapes
        if UNKNOWN_RANK in (*a, *b, *units):
            return ((UNKNOWN_RANK,),)
        if min(len(a), len(b)) < 2:
            raise ValueError(f"a matrix product takes matrices, not shapes {a} and {b}")
        b = (*units, columns) if is_narrow else b
        rows, depth = a[:-3:-1] if transpose_a else a[-2:]
        summed, columns = b[:-3:-1] if transpose_b else b[-2:]
        _require_fit(a, b, bias, (depth, summed), (columns, sum(bias) or columns))
        return ((*a[:-2], rows, columns),)


class _Keeping(Step):
    def __init__(self, dtype: ms.Type) -> None:
        super().__init__(KEEPING_ENTRY, [type_name(dtype, _WIDE, "the result"), *_NARROW * 2])

    def result_shapes(self, *shapes: Shape) -> tuple[Shape, ...]:
        x, weight, bias = shapes
        kept = *_narrow_shapes(x), *_narrow_shapes(weight)
        columns = weight[0]
        _require_fit(
            x, weight, bias, (len(x), 2), (x[1], weight[1]), (columns, sum(bias) or columns)
        )
        return (x[0], columns), *kept


def _shaped_as(*options: int) -> Tensor:
    """PyNative passes only tensors to an aclnn entry, so options travel as an empty one's shape."""
    return to_tensor(np.empty((0, *map(int, options)), np.uint32), "float32")


_options = _absent = Shared(_shaped_as)
_narrow = Shared(_Narrow)
_widen = Shared(_Widen, "dtype")
_product = Shared(_Product, "dtype")
_keeping = Shared(_Keeping, "dtype")
