"""Keeps a graph on Ascend from recomputing the logits of a loss.

MindSpore has no kernel there for SparseSoftmaxCrossEntropyWithLogits. It replaces that operator and
its gradient as a pair, and only if both read the very same node. A rounded result is widened anew
for the backward pass, which makes two nodes, so the loss is given a copy that is not.
"""

from __future__ import annotations

import inspect
from types import MethodType
from typing import Any

import mindspore as ms
from mindspore import Tensor, nn, ops

from .._mindspore import internals
from .._mindspore.graph import is_eager
from .._ops.cast import cast_v3
from ._changes import set_attribute, set_method
from ._source import copy_function
from ._storage import Internal


def _kept(value: Any) -> Any:
    if isinstance(value, Tensor):
        may_be_logits = value.dtype == ms.float32 and value.ndim == 2
        return cast_v3(value, ms.float32) if may_be_logits else value
    if isinstance(value, tuple) and not hasattr(value, "_fields"):
        return tuple([_kept(each) for each in value])
    return value


def _construct_and_keep(self: Any, *args: Any, **kwargs: Any) -> Any:
    result = self.construct_and_round(*args, **kwargs)
    return result if is_eager() else _kept(result)


class _SparseLoss(Internal):
    def __init__(self, loss: ops.Primitive) -> None:
        super().__init__()
        self.loss = loss

    def construct(self, logits: Tensor, labels: Tensor) -> Tensor:
        return self.loss(_kept(logits), labels)

    def __call__(self, logits: Tensor, labels: Tensor) -> Tensor:
        return self.loss(logits, labels)


def keep_logits(cell: nn.Cell, *, is_root: bool) -> None:
    """For a loss in this cell and, at the root, for one outside the network."""
    if internals.device_target() != "Ascend":
        return
    for name, primitive in internals.cell_primitives(cell).items():
        if type(primitive) is ops.SparseSoftmaxCrossEntropyWithLogits:
            set_attribute(cell, name, _SparseLoss(primitive))
    if is_root:
        construct: MethodType = cell.construct
        wrapper = copy_function(_construct_and_keep)
        wrapper.__signature__ = inspect.signature(construct.__func__)
        set_attribute(cell, "construct_and_round", construct)
        set_method(cell, "construct", wrapper)
