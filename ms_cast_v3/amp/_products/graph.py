"""`x @ weight.T + bias` in a graph, for a 2-D float32 `x`.

The graph compiler fails on a function with an `if` that serves both passes, so each pass has its
own. It drops the gradients that nobody wants.
"""

from __future__ import annotations

from functools import cache
from typing import Any

import mindspore as ms
from mindspore import Tensor, mint, nn, ops

from ..._ops.product import linear_keeping, multiply
from .._saving import graph as saving
from .._saving.graph import BackwardCell


@cache
def linear(compute: str, recomputed: bool) -> nn.Cell:
    return saving.shared(_Float16Linear() if compute == "float16" else _Float32Linear(), recomputed)


def with_bias(y: Tensor, bias: Tensor | None) -> Tensor:
    # On the CPU, a broadcast by Add would keep two 64-bit indices for every element.
    return y if bias is None else ops.bias_add(y, bias)


class _Float32Linear(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.product = saving.product(ops.MatMul(transpose_b=True))

    def construct(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        return with_bias(self.product(x, weight), bias)


class _Float16Linear(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.with_copies = _WithCopies()

    def construct(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        if ops.isconstant(x.shape):
            return self.with_copies(x, weight, bias)[0]
        # On Ascend, an operator with several results needs to know their shapes.
        return with_bias(ops.MatMul(transpose_b=True)(x, weight), bias)


class _WithCopies(nn.Cell):
    """Both gradients multiply by the narrow copies that the forward pass made."""

    def __init__(self) -> None:
        super().__init__()
        self.gradients = _Float16Gradients()

    def construct(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Any:
        return linear_keeping(x, weight, bias, ms.float32)

    def bprop(self, x: Tensor, weight: Tensor, bias: Tensor | None, out: Any, dout: Any) -> Any:
        return self.gradients(out, weight.shape[1], bias, dout[0])


class _Float16Gradients(BackwardCell):
    def construct(self, out: Any, columns: int, bias: Tensor | None, dy: Tensor) -> Any:
        # The parameters' gradients go first. MindSpore would leave them all to the end of the
        # backward pass, and keep their operands until then.
        dbias = None
        if bias is not None:
            dbias = mint.sum(dy, 0)
            dy = ops.depend(dy, dbias)
        dweight = multiply(dy, out[1], out[2], columns, transpose_a=True)
        return multiply(ops.depend(dy, dweight), out[3], out[4], columns), dweight, dbias
