"""Activations whose own gradients would keep more than they need."""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import Tensor, nn, ops

from .._mindspore import internals
from .._ops.cast import cast_v3
from ._storage import BackwardCell, Internal, RoundResult, narrow_copy, saved_as


class RoundedRelu(Internal):
    """Its gradient needs only the rounded result, which the next product keeps anyway."""

    def __init__(self) -> None:
        super().__init__()
        self.relu, self.in_graph, self.round_result = ops.ReLU(), _GraphRelu(), RoundResult()

    def construct(self, x: Tensor) -> Tensor:
        return self.in_graph(x)[0] if x.dtype == ms.float32 else self.relu(x)

    def __call__(self, x: Tensor) -> Tensor:
        if x.dtype != ms.float32:
            return self.relu(x)
        with saved_as(narrow_copy):
            y = self.relu(x)
        return self.round_result(y)


class _GraphRelu(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.relu, self.round_result, self.gradient = ops.ReLU(), RoundResult(), _ReluGradient()

    def construct(self, x: Tensor) -> tuple[Tensor, Tensor]:
        y = self.round_result(self.relu(x))
        return y, cast_v3(y, ms.bfloat16)  # The compiler merges this cast with the next product's.

    def bprop(self, x: Tensor, out: Any, dout: Any) -> tuple[Tensor]:
        return (self.gradient(dout[0], out[1]),)


class _ReluGradient(BackwardCell):
    def __init__(self) -> None:
        super().__init__()
        self.gradient = internals.ReluGrad()

    def construct(self, dy: Tensor, narrow_y: Tensor) -> Tensor:
        return self.gradient(dy, cast_v3(ops.depend(narrow_y, dy), ms.float32))


class _GeluGradient(BackwardCell):
    def __init__(self) -> None:
        super().__init__()
        self.gradient = internals.GeLUGrad()

    def construct(self, dy: Tensor, x: Tensor) -> Tensor:
        return self.gradient(dy, x, x)  # The third is meant for the result, and is never read.


class Gelu(Internal):
    """The tanh approximation, as `ops.GeLU` computes it."""

    def __init__(self) -> None:
        super().__init__()
        self.gelu, self.gradient = ops.GeLU(), _GeluGradient()

    def construct(self, x: Tensor) -> Tensor:
        return self.gelu(x)

    def bprop(self, x: Tensor, out: Tensor, dout: Tensor) -> tuple[Tensor]:
        return (self.gradient(dout, x),)

    def __call__(self, x: Tensor) -> Tensor:
        return _EagerGelu.apply(x, lambda: self)


class _SoftmaxGradient(BackwardCell):
    def construct(self, dy: Tensor, y: Tensor, axis: int) -> Tensor:
        total = ops.sum(y * dy, axis, True)
        return y * (dy - ops.broadcast_to(total, y.shape))


class LeanSoftmax(Internal):
    """For graphs on the CPU, with the same values as `ops.softmax` in both passes.

    There, an operator that broadcasts keeps two 64-bit indices for each element, for good. The
    built-in gradient has one such, which takes four times the memory of the attention weights.
    """

    def __init__(self) -> None:
        super().__init__()
        self.gradient = _SoftmaxGradient()

    def construct(self, x: Tensor, axis: int) -> Tensor:
        return ops.softmax(x, axis)

    def bprop(self, x: Tensor, axis: int, out: Tensor, dout: Tensor) -> tuple[Tensor, int]:
        return self.gradient(dout, out, axis), axis

    def __call__(self, x: Tensor, axis: int) -> Tensor:
        return ops.softmax(x, axis)


class _EagerGelu(internals.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, cell: Any) -> Tensor:
        ctx.save_for_backward(x)
        ctx.gradient = cell().gradient.construct
        return cell().gelu(x)

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor, None]:
        return ctx.gradient(dy, *ctx.saved_tensors), None
