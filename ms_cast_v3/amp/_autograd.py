"""Joins a `Product` to MindSpore's automatic differentiation, in each execution mode."""

from __future__ import annotations

from copy import copy
from typing import Any

import mindspore as ms
from mindspore import Tensor, nn, ops

from .._mindspore import internals
from ._blocking import block_until_backward_ends
from ._classes import Internal
from ._product import Product
from ._storage import narrow_copy


class ProductCell(Internal):
    """Graphs compile `construct` and `bprop`. PyNative comes in through `__call__`, since `bprop`
    would have it keep the result, and compute gradients that nobody asked for."""

    def __init__(self, product: Product) -> None:
        super().__init__()
        self.product = product
        self.gradients = _GraphGradients(product)

    def construct(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> tuple[Tensor, Tensor]:
        return self.product.forward(x, weight, bias)

    def bprop(self, x: Tensor, weight: Tensor, bias: Tensor | None, out: Any, dout: Any) -> Any:
        return self.gradients(x, weight, bias, dout[0], out[1])

    def __call__(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> tuple[Tensor]:
        return (_EagerProduct.apply(x, weight, bias, narrow_copy(x), self.product),)


class _GraphGradients(nn.Cell):
    def __init__(self, product: Product) -> None:
        super().__init__()
        self.product = copy(product)  # MindSpore cannot share a branch with the forward graph.
        # Recomputation knows the backward pass by this prefix, which a Cell's `bprop` is not given.
        internals.set_scope(self, "Gradients/ms_cast_v3")

    def construct(
        self, x: Tensor, weight: Tensor, bias: Tensor | None, dout: Tensor, in_range: Tensor
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        # The parameters' gradients go first. MindSpore would leave them all to the end of the
        # backward pass, and keep their float32 inputs until then.
        dy, in_range = self.product.incoming_gradient(dout, in_range)
        dweight = weight  # If frozen, nobody reads this; and a 310P cannot make bfloat16 zeros.
        dbias = None
        if bias is not None:
            dbias = self.product.bias_gradient(dout)
            dy = ops.depend(dy, dbias)
        if weight.dtype != ms.bfloat16:
            dweight = self.product.weight_gradient(dy, ops.depend(x, dy), weight.shape, in_range)
            dy = ops.depend(dy, dweight)
        return self.product.input_gradient(dy, weight, x.shape, x.dtype, in_range), dweight, dbias


class _EagerProduct(internals.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, narrow_x: Tensor, product: Product
    ) -> Tensor:
        y, in_range = product.forward(narrow_x, weight, bias)
        ctx.save_for_backward(x if ctx.needs_input_grad[1] else None, weight)
        ctx.facts = (product, x.shape, x.dtype, in_range)
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        block_until_backward_ends()
        x, weight = ctx.saved_tensors
        product, shape, dtype, in_range = ctx.facts
        dx = dweight = dbias = None
        if ctx.needs_input_grad[2]:
            dbias = product.bias_gradient(dy)
        dy, in_range = product.incoming_gradient(dy, in_range)
        if x is not None:
            dweight = product.weight_gradient(dy, x, weight.shape, in_range)
            del x  # Widened for this alone: let the input's gradient have its memory.
        if ctx.needs_input_grad[0]:
            dx = product.input_gradient(dy, weight, shape, dtype, in_range)
        return dx, dweight, dbias, None, None
