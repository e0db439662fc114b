"""The eager operators that can use a frozen weight as it is held, whichever code calls them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import mindspore as ms
from mindspore import Tensor

from ..._mindspore.placeholder import holder_of
from .._products.eager import frozen_product
from .graph import look_up

# Any form of these only reads the weight, and has no use for a row's tiniest values.
_PRODUCT_NAMES = """
    Addmm BatchMatMul Dense MatMul MatMulExt Mm Conv1DExt Conv1DPadding Conv2D Conv2DBackpropInput
    Conv2DExt Conv2DPadding Conv2DTranspose Conv3D Conv3DExt Conv3DPadding Conv3DTranspose
    ConvTranspose2D Convolution ConvolutionStr
"""
_PRODUCTS = frozenset(_PRODUCT_NAMES.split())


def answer(operator: Any, arguments: tuple[Any, ...], weight: Any) -> Tensor | None:
    """The operator's result, where `weight` is the `FrozenWeight` behind one of its arguments."""
    shortcut = _SHORTCUTS.get(operator.name) if len(weight.whole_shape) == 2 else None
    result = shortcut(*arguments) if shortcut else None
    if result is None and operator.name in _PRODUCTS:
        return operator(*[weight.approximate() if holder_of(each) else each for each in arguments])
    return result


def _product(x: Any, weight: Any, bias: Any, transposed: bool) -> Tensor | None:
    frozen = holder_of(weight)
    if frozen is None or not (_is_float32(x) and x.ndim):
        return None
    columns = frozen.shape[0 if transposed else 1]
    if bias is not None and not (_is_float32(bias) and bias.shape == (columns,)):
        return None
    return frozen_product(x, frozen, bias, transposed)


def _is_float32(x: Any) -> bool:
    return isinstance(x, Tensor) and x.dtype == ms.float32


def _dense(x: Any, weight: Any, bias: Any = None) -> Tensor | None:
    return _product(x, weight, bias, True)


def _matmul(a: Any, b: Any, transpose_a: bool = False, transpose_b: bool = False) -> Tensor | None:
    return None if transpose_a else _product(a, b, None, transpose_b)


def _addmm(bias: Any, a: Any, b: Any, beta: Any = 1, alpha: Any = 1) -> Tensor | None:
    return _product(a, b, bias, False) if beta == alpha == 1 else None


def _gather(table: Any, ids: Any, axis: Any, batch_dims: int = 0) -> Tensor | None:
    frozen = holder_of(table)
    if frozen is None or not isinstance(ids, Tensor) or axis != 0 or batch_dims:
        return None
    values, units = frozen.operand()
    return look_up(values, units, ids, frozen.shape[1])


def _embedding(
    ids: Any, table: Any, padding: Any = None, max_norm: Any = None, *rest: Any
) -> Tensor | None:
    """With `max_norm`, it rewrites the table."""
    return _gather(table, ids, 0) if max_norm is None else None


_SHORTCUTS: dict[str, Callable[..., Tensor | None]] = {
    "Addmm": _addmm,
    "Dense": _dense,
    "Embedding": _embedding,
    "Gather": _gather,
    **dict.fromkeys(("MatMul", "MatMulExt", "Mm"), _matmul),
}
