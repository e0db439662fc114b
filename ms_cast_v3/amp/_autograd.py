"""Joins a `Product` to MindSpore's automatic differentiation, in each execution mode.

The backward pass keeps the bfloat16 operands that the forward pass multiplied, and no others.
"""

from __future__ import annotations

from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Any

import mindspore as ms
from mindspore import Parameter, Tensor, mint, nn, ops

from .._mindspore import internals
from .._mindspore.tensors import Shape
from .._ops.cast import in_type
from ._blocking import blocking
from ._products import RIGHT, Product, Slots
from ._storage import (
    BackwardCell,
    RoundResult,
    Sharing,
    exact_copy,
    narrow_copy,
    saved_as,
    saved_unwidened,
)

#: The product that PyNative is computing, and the shapes of its operands.
running: ContextVar[tuple[Product, Shape, Shape] | None] = ContextVar("running", default=None)


class Multiply(Sharing):
    """`round(round(x) * round(right) + bias)`, in float32. `extra` is the product's own."""

    def __init__(self, product: Product) -> None:
        super().__init__()
        self.product = product
        self.share("in_graph", partial(_graph_product, product))
        self.round_result = RoundResult() if product.precision.rounds else nn.Identity()

    def construct(
        self, x: Tensor, right: Tensor, bias: Tensor | None = None, extra: Any = None
    ) -> Tensor:
        # Reshaped out here, because a graph does not free a tensor that is reshaped in a `bprop`.
        y = self.in_graph(self.product.flatten(x), right, bias, extra)
        return self.round_result(self.product.unflatten(y, x))

    def __call__(
        self, x: Tensor, right: Tensor, bias: Tensor | None = None, extra: Any = None
    ) -> Tensor:
        """PyNative's way in. `bprop` would keep the result, and compute unwanted gradients."""
        product = self.product
        token = running.set((product, x.shape, right.shape))
        try:
            with blocking():
                y = _multiply_eagerly(product, x, right, bias, extra)
        finally:
            running.reset(token)
        y = product.unflatten(y, x)
        return self.round_result(y) if product.precision.rounds else y


def _graph_product(product: Product, recomputed: bool) -> nn.Cell:
    if recomputed not in product.graph_cells:
        product.graph_cells[recomputed] = _GraphProduct(product)
    return product.graph_cells[recomputed]


class _GraphProduct(nn.Cell):
    def __init__(self, product: Product) -> None:
        super().__init__()
        self.product = copy(product)
        self.gradients = _GraphGradients(product)

    def construct(self, x: Tensor, right: Tensor, bias: Tensor | None, extra: Any) -> Any:
        x, right = self.product.narrow(x), self.product.narrow_right(right)
        return self.product.forward(x, right, bias, extra)

    def bprop(
        self, x: Tensor, right: Tensor, bias: Tensor | None, extra: Any, out: Any, dout: Any
    ) -> Any:
        dx, dright, dbias = self.gradients(x, right, bias, extra, dout)
        return in_type(dx, x.dtype), dright, dbias, extra


class _GraphContraction(nn.Cell):
    """Gives the tensor in `slot` from those in the slots `first` and `second`."""

    def __init__(self, product: Product, slot: int, first: int, second: int) -> None:
        super().__init__()
        self.product, self.slot = copy(product), slot
        self.order = tuple((first, second, slot).index(each) for each in range(3))

    def construct(self, first: Tensor, second: Tensor, shape: Shape, extra: Any) -> Tensor:
        given, order = (first, second, None), self.order
        tensors = (given[order[0]], given[order[1]], given[order[2]])
        return self.product.contract(self.slot, tensors, shape, extra)


class _ScaledContraction(_GraphContraction):
    """As `_EagerContraction`. `jvp` too is a gradient of a gradient."""

    def __init__(self, product: Product, slot: int, first: int, second: int) -> None:
        super().__init__(product, slot, first, second)
        self.for_first = _GraphContraction(product, first, slot, second)
        self.for_second = _GraphContraction(product, second, slot, first)

    def bprop(
        self, first: Tensor, second: Tensor, shape: Shape, extra: Any, out: Tensor, dout: Tensor
    ) -> Any:
        dfirst = in_type(self.for_first(dout, second, first.shape, extra), first.dtype)
        return dfirst, self.for_second(dout, first, second.shape, extra), shape, extra


class _GraphGradients(BackwardCell):
    def __init__(self, product: Product) -> None:
        super().__init__()
        self.product = copy(product)  # MindSpore cannot share a branch with the forward graph.
        kind = _ScaledContraction if product.precision.compute == "float16" else _GraphContraction
        self.for_x = kind(product, product.source, RIGHT, product.target)
        self.for_right = kind(product, RIGHT, product.source, product.target)

    def construct(
        self, x: Tensor, right: Tensor, bias: Tensor | None, extra: Any, dy: Tensor
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        # The parameters' gradients go first. MindSpore would leave them all to the end of the
        # backward pass, and keep their float32 inputs until then.
        product, dtype = self.product, right.dtype
        # The compiler merges these casts with those of the forward pass, and keeps their results.
        x, right = product.narrow(x), product.narrow_right(right)
        dbias = None
        if bias is not None:
            dbias = in_type(product.bias_gradient(dy), bias.dtype)
            dy = ops.depend(dy, dbias)
        # `depend` also keeps an operand from being widened once for both passes.
        dright = self.for_right(ops.depend(x, dy), dy, right.shape, extra)
        if product.has_weight and dtype == ms.float32:  # That of a frozen one is dropped unused.
            dy = ops.depend(dy, dright)
        if product.narrows_right:
            right = ops.depend(right, dy)
        dx = self.for_x(right, dy, x.shape, extra)
        return dx, in_type(dright, dtype), dbias


@dataclass
class _Call:
    """What a `Function` needs besides the tensors that it differentiates."""

    product: Product
    extra: Any
    #: The two operands as they are multiplied.
    narrow: tuple[Tensor, Tensor]
    #: For each tensor that is yet to be saved, what to keep in its place, if anything.
    kept: list[Tensor | None]


def _multiply_eagerly(
    product: Product, x: Tensor, right: Tensor, bias: Tensor | None, extra: Any
) -> Tensor:
    rounds = product.precision.rounds
    exact = exact_copy(x) if rounds else x
    narrow_x = narrow_copy(x) if exact is None else exact
    narrow_right = narrow_copy(right) if rounds and product.narrows_right else right
    kept = [  # A Parameter's owner keeps it, so a copy would only add.
        None if narrow is each or isinstance(each, Parameter) else narrow
        for each, narrow in ((x, narrow_x), (right, narrow_right))
    ]
    rounded_x = narrow_x if exact is None else x  # Which needs no widening.
    call = _Call(product, extra, (product.flatten(rounded_x), narrow_right), kept)
    with saved_as(lambda _: call.kept.pop(0)):
        return _EagerProduct.apply(product.flatten(x), right, bias, call)


class _EagerProduct(internals.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, right: Tensor, bias: Tensor | None, call: _Call) -> Tensor:
        keeps_right, keeps_x = ctx.needs_input_grad[:2]  # Each serves the other's gradient.
        call.kept = list(compress(call.kept, (keeps_x, keeps_right)))
        ctx.save_for_backward(x if keeps_x else None, right if keeps_right else None)
        types = [None if each is None else each.dtype for each in (x, right, bias)]
        ctx.facts = (call.product, call.extra, x.shape, right.shape, types)
        return call.product.forward(*call.narrow, bias, call.extra)

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        product, extra, x_shape, right_shape, types = ctx.facts
        if 0 in dy.shape:  # MindSpore's CPU kernels leave a sum of nothing uninitialised.
            facts = zip((x_shape, right_shape, dy.shape[1:2]), types, ctx.needs_input_grad)
            zeros = [mint.zeros(shape, dtype=of) if wanted else None for shape, of, wanted in facts]
            return *zeros, None
        dx = dright = dbias = None
        with blocking():
            x, right = saved_unwidened(ctx)
            if ctx.needs_input_grad[2]:
                dbias = in_type(product.bias_gradient(dy), types[2])
            # Rounded again, in case they were kept in float32.
            if x is not None:
                x = product.narrow(x)
                slots = product.in_slots(x, None, dy)
                dright = in_type(_contract(product, RIGHT, slots, right_shape, extra), types[1])
            if right is not None:
                right = product.narrow_right(right)
                slots = product.in_slots(None, right, dy)
                dx = in_type(_contract(product, product.source, slots, x_shape, extra), types[0])
        return dx, dright, dbias, None


def _contract(product: Product, slot: int, tensors: Slots, shape: Shape, extra: Any) -> Tensor:
    if not internals.records_gradients():
        return product.contract(slot, tensors, shape, extra)
    return _EagerContraction.apply(*tensors, lambda: (product, slot, shape, extra))


class _EagerContraction(internals.Function):
    """For gradients of gradients, which would underflow on their way through float16 operands."""

    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Tensor:
        *tensors, facts = arguments
        ctx.product, ctx.slot, shape, ctx.extra = facts()
        ctx.save_for_backward(*tensors)
        return ctx.product.contract(ctx.slot, tuple(tensors), shape, ctx.extra)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        tensors = ctx.saved_tensors
        gradients: list[Tensor | None] = [None] * 4
        for slot, each in enumerate(tensors):
            if ctx.needs_input_grad[slot]:
                known: Any = [*tensors]
                known[ctx.slot], known[slot] = gradient, None
                found = _contract(ctx.product, slot, tuple(known), each.shape, ctx.extra)
                gradients[slot] = in_type(found, each.dtype)
        return tuple(gradients)
