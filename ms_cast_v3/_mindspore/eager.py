"""An operator in PyNative: its launch on the CPU, and its place in the backward pass.

On the CPU a launch goes straight to the kernel, on the caller's thread. An `ops.Custom` would
cost ten times as much, copy every view, and keep a compiled graph for each shape.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import mindspore as ms
from mindspore import Tensor

from .internals import Function, from_dense_array, pause_queues, present, resume_queues
from .memory import dense_array, new_array, source
from .tensors import numpy_type

Launch = Callable[..., Tensor]

_CAN_PAUSE = present(pause_queues, resume_queues)


def cpu_launch(kernel: Callable[..., None], dst: str, operands: int) -> Launch:
    """Calls `kernel(x, y)`, or with two operands `kernel(x, other, y)`. y is shaped like x."""
    dtype = numpy_type(dst)

    def unary(x: Tensor) -> Tensor:
        y = new_array(x.shape, dtype)
        kernel(source(x), y)
        return from_dense_array(y)

    def binary(x: Tensor, other: Tensor, *unread: Tensor) -> Tensor:
        y = new_array(x.shape, dtype)
        by_address = other.shape == y.shape and other.is_contiguous()
        kernel(source(x), source(other) if by_address else dense_array(other), y)
        return from_dense_array(y)

    launches: dict[int, Launch] = {1: unary, 2: binary}
    return launches[operands]


class Gradient(NamedTuple):
    #: (*inputs, result, the result's gradient) -> the gradient of each input: a `bprop`.
    rule: Callable[..., Any]
    #: The positions in (*inputs, result) whose values it reads. The rest lend a dtype and a shape.
    reads: tuple[int, ...] = ()


class _Unread(NamedTuple):
    dtype: ms.Type
    shape: tuple[int, ...]


class _Recorded(Function):
    """A launch that keeps only what its gradient reads. A Custom would keep every tensor."""

    @staticmethod
    def forward(ctx: Any, launch: Launch, gradient: Gradient, *inputs: Tensor) -> Tensor:
        y = launch(*inputs)
        tensors = (*inputs, y)
        ctx.facts = gradient, [_Unread(each.dtype, each.shape) for each in tensors]
        if gradient.reads:
            ctx.save_for_backward(*[tensors[position] for position in gradient.reads])
        return y

    @staticmethod
    def backward(ctx: Any, dout: Tensor) -> tuple[Tensor | None, ...]:
        gradient, described = ctx.facts
        tensors = list(described)
        if gradient.reads:
            for position, tensor in zip(gradient.reads, ctx.saved_tensors):
                tensors[position] = tensor
        return None, None, *gradient.rule(*tensors, dout)


def recorded(launch: Launch, gradient: Gradient, inputs: tuple[Tensor, ...]) -> Tensor:
    """Launch, and record that for the backward pass.

    MindSpore would hand the record to a worker thread, and the next call would wait for it.
    """
    paused_here = _CAN_PAUSE and not pause_queues()
    try:
        return _Recorded.apply(launch, gradient, *inputs)
    finally:
        if paused_here:
            resume_queues()
