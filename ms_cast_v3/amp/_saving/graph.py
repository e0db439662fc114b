"""A graph keeps whatever its backward pass reads, so these cells' gradients read only a copy."""

from __future__ import annotations

from functools import cache
from typing import Any

import mindspore as ms
from mindspore import Tensor, nn, ops

from ..._mindspore import internals
from ..._ops.cast import cast_v3


class BackwardCell(nn.Cell):
    """Recomputation knows the backward pass by its scope, which a Cell's `bprop` is not given."""

    def __init__(self) -> None:
        super().__init__()
        internals.set_scope(self, "Gradients/ms_cast_v3")


def shared(cell: nn.Cell, recomputed: bool) -> nn.Cell:
    """Many layers call one cell, which is no child of theirs, so the compiler analyses it once.

    `Cell.recompute` cannot reach that cell, so marked layers share another, which is marked here.
    """
    if recomputed:
        internals.recompute_inside(cell, False, True)
    return cell


class KeepsCopy(nn.Cell):
    """`operator(x, weight)`, or with no weight `operator(x)`, keeping `x` as `dtype`."""

    def __init__(self, operator: Any, gradients: BackwardCell, dtype: ms.Type) -> None:
        super().__init__()
        self.operator, self.with_copy = operator, _WithCopy(operator, gradients, dtype)

    def construct(self, x: Tensor, weight: Tensor | None = None) -> Tensor:
        if weight is not None and not ops.isconstant(x.shape):  # `GradOperation` needs the shape.
            return self.operator(x, weight)
        y, copy = self.with_copy(x, weight)
        return ops.depend(y, copy)  # Otherwise the copy would wait for its first reader.


class _WithCopy(nn.Cell):
    def __init__(self, operator: Any, gradients: BackwardCell, dtype: ms.Type) -> None:
        super().__init__()
        self.operator, self.gradients, self.kept_type = operator, gradients, dtype

    def construct(self, x: Tensor, weight: Tensor | None) -> tuple[Tensor, Tensor]:
        y = self.operator(x) if weight is None else self.operator(x, weight)
        return y, cast_v3(y if self.kept_type == ms.bool_ else x, self.kept_type)

    def bprop(self, x: Tensor, weight: Tensor | None, out: Any, dout: Any) -> Any:
        return self.gradients(out[1], weight, dout[0])


def _widened(copy: Tensor, dy: Tensor) -> Tensor:
    """The copy is widened only once the backward pass has reached `dy`."""
    return cast_v3(ops.depend(copy, dy), ms.float32)


class _ProductGradients(BackwardCell):
    def __init__(self, operator: ops.Primitive) -> None:
        super().__init__()
        self.operator = operator
        self.pull_back = ops.GradOperation(get_all=True, sens_param=True)

    def product(self, x: Tensor, weight: Tensor) -> Tensor:
        return self.operator(x, weight)

    def construct(self, copy: Tensor, weight: Tensor, dy: Tensor) -> Any:
        dx, dweight = self.pull_back(self.product)(_widened(copy, dy), weight, dy)
        # MindSpore would leave each weight's gradient to the end, and keep its operands until then.
        return ops.depend(dx, dweight), dweight


class _ReluGradient(BackwardCell):
    def __init__(self) -> None:
        super().__init__()
        self.gradient = internals.ReluGrad()

    def construct(self, mask: Tensor, weight: None, dy: Tensor) -> Any:
        return self.gradient(dy, _widened(mask, dy)), None


class _GeluGradient(BackwardCell):
    def __init__(self) -> None:
        super().__init__()
        self.gradient = internals.GeLUGrad()

    def construct(self, copy: Tensor, weight: None, dy: Tensor) -> Any:
        x = _widened(copy, dy)
        return self.gradient(dy, x, x), None  # The third is meant for the result, and is not read.


def product(operator: ops.Primitive) -> KeepsCopy:
    return KeepsCopy(operator, _ProductGradients(operator), ms.bfloat16)


@cache
def relu(recomputed: bool) -> nn.Cell:
    return shared(KeepsCopy(ops.ReLU(), _ReluGradient(), ms.bool_), recomputed)


@cache
def gelu(recomputed: bool) -> nn.Cell:
    return shared(KeepsCopy(ops.GeLU(), _GeluGradient(), ms.bfloat16), recomputed)
