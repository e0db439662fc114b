"""`x @ weight.T + bias` in PyNative, for an `x` of any rank."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial
from typing import Any, Optional

import mindspore as ms
from mindspore import Tensor, mint, ops

from ..._mindspore import internals
from ..._mindspore.placeholder import holder_of
from ..._mindspore.tensors import Shape
from ..._ops.product import linear_keeping, multiply, widen
from .._device import block_until_the_backward_pass_ends, blocking
from .._saving.eager import can_choose_what_is_saved, in_bfloat16, saving
from .rows import as_rows, in_shape_of

#: `explain` sets this. It is entered around each product, and is given
#: its operands' shapes and the type that it multiplies in.
observer: ContextVar[Callable[[Shape, Shape, str], Any]] = ContextVar(
    "observer", default=lambda *facts: nullcontext()
)

_Gradients = tuple[Optional[Tensor], ...]


@contextmanager
def _running(x: Tensor, weight: Shape, compute: str) -> Iterator[None]:
    if x.shape[-1:] != weight[1:]:
        raise ValueError(f"a weight of shape {weight} cannot take an input of shape {x.shape}")
    with observer.get()(x.shape, weight, compute), blocking():
        yield


def linear(x: Tensor, weight: Tensor, bias: Tensor | None, compute: str) -> Tensor:
    if (frozen := holder_of(weight)) is not None:
        return frozen_product(x, frozen, bias, True)
    with _running(x, weight.shape, compute):
        rows = as_rows(x)
        if compute == "float32":
            with saving(in_bfloat16):
                y = ops.dense(rows, weight, bias)
        elif not internals.records_gradients():
            y = multiply(rows, weight, bias=bias, transpose_b=True)
        else:
            y = _recorded_float16_linear(rows, weight, bias)
        return in_shape_of(y, x)


def _recorded_float16_linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    narrow_x: list[Tensor] = []
    kept = narrow_x if can_choose_what_is_saved() else None
    columns = x.shape[1]
    # `x` is saved too, which gives a gradient of the gradient its way back. Its copy stands for it.
    with saving(lambda _: partial(widen, narrow_x[0], narrow_x[1], columns, ms.float32)):
        return _Float16Linear.apply(x, weight, bias, lambda: kept)


class _Float16Linear(internals.Function):
    """Both gradients multiply by the narrow copies that the forward pass made."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, narrow_x: Any) -> Tensor:
        y, *made = linear_keeping(x, weight, bias, ms.float32)
        wants_dx, wants_dweight = ctx.needs_input_grad[:2]
        ctx.save_for_backward(x if wants_dweight else None, weight if wants_dx else None)
        ctx.columns, ctx.copies = x.shape[1], None
        if narrow_x() is not None:
            narrow_x().extend(made[:2])
            ctx.copies = made[:2] * wants_dweight, made[2:] * wants_dx
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> _Gradients:
        wants_dx, wants_dweight, wants_dbias = ctx.needs_input_grad[:3]
        copies, ctx.copies = ctx.copies, None
        block_until_the_backward_pass_ends()
        if copies is None or internals.records_gradients():
            # MindSpore can differentiate its own products, and a 310P protects them too.
            x, weight = ctx.saved_tensors
            dx = ops.matmul(dy, weight) if wants_dx else None
            dweight = ops.matmul(dy.T, x) if wants_dweight else None
        else:
            (x, weight), times = copies, partial(multiply, dy, columns=ctx.columns)
            dx = times(*weight) if wants_dx else None
            dweight = times(*x, transpose_a=True) if wants_dweight else None
        return dx, dweight, mint.sum(dy, 0) if wants_dbias else None, None


def frozen_product(x: Tensor, matrix: Any, bias: Tensor | None, transposed: bool) -> Tensor:
    """`x @ matrix + bias`, or the same with `matrix.T`, for a `FrozenWeight`."""
    with _running(x, matrix.shape if transposed else matrix.shape[::-1], matrix.compute):
        return in_shape_of(_times_frozen(as_rows(x), bias, matrix, transposed), x)


def _times_frozen(x: Tensor, bias: Tensor | None, matrix: Any, transposed: bool) -> Tensor:
    if internals.records_gradients():
        return _TimesFrozen.apply(x, bias, lambda: (matrix, transposed))
    return matrix.times(x, bias, transposed)


class _TimesFrozen(internals.Function):
    """It saves nothing: the gradient is the same product, the other way round."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, bias: Tensor | None, facts: Any) -> Tensor:
        matrix, transposed = ctx.facts = facts()
        return matrix.times(x, bias, transposed)

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> _Gradients:
        (matrix, transposed), (wants_dx, wants_dbias) = ctx.facts, ctx.needs_input_grad[:2]
        block_until_the_backward_pass_ends()
        dx = _times_frozen(dy, None, matrix, not transposed) if wants_dx else None
        return dx, mint.sum(dy, 0) if wants_dbias else None, None
