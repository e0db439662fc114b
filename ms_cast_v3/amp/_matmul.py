"""A product, written as a function, that opts in to bfloat16's rounding and memory."""

from __future__ import annotations

from functools import cache
from typing import Any

import mindspore as ms
from mindspore import Tensor, mint, nn, ops

from .._mindspore.graph import Abstract, CompileTime, is_eager
from .._ops.cast import cast_v3, in_type
from ._device import protect_products
from ._saving.eager import in_bfloat16, saving
from ._saving.graph import BackwardCell

_FLOATS = (ms.float32, ms.bfloat16, ms.float16)


def matmul(a: Tensor, b: Tensor) -> Tensor:
    """As `mint.matmul`, with bfloat16's range on every device, and in half the memory.

    The operands and the result are rounded to bfloat16, and the backward pass keeps the operands in
    that type. It needs no prepared network.

    Args:
        a, b: float32, bfloat16 or float16 tensors of rank 1 or more. Their batch axes broadcast.

    Returns:
        A float32 tensor.

    Raises:
        TypeError: an operand is not a tensor of such a type and rank.

    Example:
        >>> amp.matmul(Tensor([[300.0, 400.0]]), Tensor([[300.0], [400.0]])).item()
        249856.0
    """
    for x in (a, b):
        if not isinstance(x, Tensor) or x.dtype not in _FLOATS or x.ndim == 0:
            raise TypeError(
                "amp.matmul takes float32, bfloat16 or float16 tensors of rank 1 or more"
            )
    product = _protected_product()
    return cast_v3(product.of(in_type(a, ms.bfloat16), in_type(b, ms.bfloat16)), ms.float32)


def _widened_product(a: Tensor, b: Tensor) -> Tensor:
    return cast_v3(mint.matmul(cast_v3(a, ms.float32), cast_v3(b, ms.float32)), ms.bfloat16)


class _Gradients(BackwardCell):
    def __init__(self) -> None:
        super().__init__()
        self.pull_back = ops.GradOperation(get_all=True, sens_param=True)

    def construct(self, a: Tensor, b: Tensor, dy: Tensor) -> Any:
        # Without `depend`, the forward pass's float32 operands would be kept for this.
        return self.pull_back(_widened_product)(ops.depend(a, dy), ops.depend(b, dy), dy)


class _KeepsOperands(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.gradients = _Gradients()

    def construct(self, a: Tensor, b: Tensor) -> Tensor:
        return _widened_product(a, b)

    def bprop(self, a: Tensor, b: Tensor, out: Tensor, dout: Tensor) -> Any:
        return self.gradients(a, b, dout)


class _InGraphs(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.keeps_operands = _KeepsOperands()

    def construct(self, a: Tensor, b: Tensor) -> Tensor:
        if ops.isconstant(a.shape) and ops.isconstant(b.shape):  # `GradOperation` needs them.
            return self.keeps_operands(a, b)
        return _widened_product(a, b)


@ms.jit_class
class _Product:
    def __init__(self, of: Any) -> None:
        self.of = of


def _eagerly(a: Tensor, b: Tensor) -> Tensor:
    with saving(in_bfloat16):
        return _widened_product(a, b)


class _ProtectedProduct(CompileTime):
    """Gives the product for the mode, once the device protects products."""

    def __call__(self) -> _Product:
        protect_products()
        return _Product(_eagerly if is_eager() else _widened_product)

    def in_graph(self, *arguments: Abstract) -> _Product:
        protect_products()
        return _in_graphs()


@cache
def _in_graphs() -> _Product:
    return _Product(_InGraphs())


_protected_product = _ProtectedProduct("ProtectedProduct")
