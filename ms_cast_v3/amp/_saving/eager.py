"""PyNative hands each tensor that an operator saves to a pair of hooks, which may keep less."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import mindspore as ms
from mindspore import Tensor, ops

from ..._mindspore import internals
from ..._ops.cast import cast_v3
from .._device import block_until_the_backward_pass_ends, blocking

#: Gives a saved tensor back.
Recall = Callable[[], Tensor]


def can_choose_what_is_saved() -> bool:
    """False under other hooks, such as those of `recompute`, which keep even less."""
    return internals.records_gradients() and not internals.hooks_are_set()


@contextmanager
def saving(keep: Callable[[Tensor], Recall]) -> Iterator[None]:
    """Inside, an operator saves `keep(x)` in place of a float32 activation `x`."""
    if not can_choose_what_is_saved():
        yield
        return

    def pack(x: Tensor) -> Recall:
        if x.dtype == ms.float32 and x.param_info is None:
            return keep(x)
        return partial(_if_unchanged, x, internals.version(x))

    with blocking(), ms.saved_tensors_hooks(pack, _unpack):
        yield


def _unpack(recall: Recall) -> Tensor:
    block_until_the_backward_pass_ends()
    return recall()


def _if_unchanged(x: Tensor, version: int) -> Tensor:
    """Hooks turn off MindSpore's own check."""
    if internals.version(x) != version:
        raise RuntimeError(
            f"a tensor of shape {x.shape}, which the backward pass needs, has been modified by "
            "an in-place operation; use the operation's other form, or change a copy"
        )
    return x


def in_bfloat16(x: Tensor) -> Recall:
    return partial(cast_v3, cast_v3(ops.stop_gradient(x), ms.bfloat16), ms.float32)


def as_mask(x: Tensor) -> Recall:
    """ReLU's gradient asks only where its result is zero, so a bool is enough."""
    return partial(cast_v3, cast_v3(ops.stop_gradient(x), ms.bool_), ms.float32)


class Gelu(internals.Function):
    """As `ops.GeLU`, which also saves its result, and never reads it."""

    gelu, gradient = ops.GeLU(), internals.GeLUGrad()

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        ctx.save_for_backward(x)
        return Gelu.gelu(x)

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> Tensor:
        (x,) = ctx.saved_tensors
        return Gelu.gradient(dy, x, x)
