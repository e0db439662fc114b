"""Keeps activations for the backward pass in bfloat16.

The two execution modes need different means.

PyNative hands every tensor that an operator saves to a pair of hooks, which narrow and widen it.

A compiled graph has no such hooks: it keeps whatever a backward node reads. So results are rounded
by a narrowing and a widening cast, and the widening is marked for recomputation, as are the cheap
cells that follow it. The backward pass then reads nothing but the narrow tensor.
"""

from __future__ import annotations

import re
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import mindspore as ms
from mindspore import Tensor, nn, ops

from .._mindspore import internals
from .._ops.cast import cast_v3, in_type
from ._blocking import blocking
from ._classes import Internal, RefusesToFloat, change_class, combine

# The gradients of these operators look for their result among their inputs, by equality.
_SELECTS_AN_INPUT = re.compile("Max|Min|Median|LpNorm")

_copies: WeakValueDictionary[tuple[int, int, int], Tensor] = WeakValueDictionary()


def _identity(activation: Tensor) -> tuple[int, int, int]:
    """Hooks are handed a new Python object each time, so go by what produced the tensor."""
    node = internals.node_id(internals.grad_node(activation))
    return node, internals.output_index(activation), internals.version(activation)


def narrow_copy(x: Tensor) -> Tensor:
    """`x` in bfloat16, in PyNative. All who keep the same activation share one copy."""
    shared = _is_activation(x)
    copy = _copies.get(_identity(x)) if shared else None
    if copy is None:
        copy = in_type(ops.stop_gradient(x), ms.bfloat16)
        if shared:
            _copies[_identity(x)] = copy
    return copy


class _Saved(NamedTuple):
    tensor: Tensor
    dtype: ms.Type


def _is_activation(x: Tensor) -> bool:
    """Weights, inputs and constants are not: their owners keep them, so a copy would only add."""
    node = internals.grad_node(x)
    if x.dtype != ms.float32 or node is None or internals.is_leaf(x):
        return False
    if _SELECTS_AN_INPUT.search(node.name()):  # It is rounded only if its inputs are.
        sources = (source for source, _ in node.next_functions)
        return any(each is not None and not each.is_leaf() for each in sources)
    return True


def _pack_narrow(x: Tensor) -> _Saved:
    return _Saved(narrow_copy(x), x.dtype) if _is_activation(x) else _pack_as_is(x)


def _pack_as_is(x: Tensor) -> _Saved:
    return _Saved(ops.stop_gradient(x), x.dtype)  # Detached, or it would keep its own node alive.


def _unpack(saved: _Saved) -> Tensor:
    return in_type(saved.tensor, saved.dtype)


class SavesAsIs(nn.Cell):
    """Sets the hooks in `__call__`, which only PyNative runs.

    `Cell.register_saved_tensors_hooks` would set them in graphs too. There nothing orders the two
    casts, so they run back to back and save no memory.
    """

    _pack_saved_tensor = staticmethod(_pack_as_is)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with blocking():
            if not internals.records_gradients():
                return super().__call__(*args, **kwargs)
            with ms.saved_tensors_hooks(self._pack_saved_tensor, _unpack):
                return super().__call__(*args, **kwargs)


class _SavesNarrow(SavesAsIs, RefusesToFloat):
    _pack_saved_tensor = staticmethod(_pack_narrow)


def save_activations(cell: nn.Cell, *, narrow: bool) -> None:
    """Choose how PyNative keeps what operators save while `cell` runs. The innermost cell wins."""
    if not isinstance(cell, SavesAsIs):
        saving: type = _SavesNarrow if narrow else SavesAsIs
        original: type = type(cell)
        change_class(cell, combine(original, (saving, original)))


def recompute_in_graphs(cell: nn.Cell) -> None:
    """Have a compiled backward pass run this cell's own operators again, rather than keep results.

    `Cell.recompute` would keep the cell's output, take in its children, and act in PyNative too.
    """
    internals.set_recompute_scope(cell)


class _Widen(nn.Cell):
    def construct(self, x: Tensor, dtype: ms.Type) -> Tensor:
        return cast_v3(x, dtype)


class RoundResult(Internal):
    """Rounds a tensor to bfloat16 and keeps its type. The gradient passes through unchanged."""

    def __init__(self) -> None:
        super().__init__()
        self.widen = _Widen()
        recompute_in_graphs(self.widen)

    def construct(self, x: Tensor) -> Tensor:
        return self.widen(cast_v3(x, ms.bfloat16), x.dtype)

    def bprop(self, x: Tensor, out: Tensor, dout: Tensor) -> tuple[Tensor]:
        return (dout,)

    def __call__(self, x: Tensor) -> Tensor:
        """PyNative's way in. Through `bprop` it would keep both `x` and the result."""
        narrow = narrow_copy(x)
        if narrow is getattr(x, "_narrow_copy", None):  # Rounded already, and unchanged since.
            return x
        rounded = _EagerRound.apply(x, narrow)
        if _is_activation(rounded):  # Its copy is at hand: keep it for as long as it may be wanted.
            _copies[_identity(rounded)] = rounded._narrow_copy = narrow
        return rounded


class _EagerRound(internals.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, narrow: Tensor) -> Tensor:
        return cast_v3(narrow, x.dtype)

    @staticmethod
    def backward(ctx: Any, dout: Tensor) -> tuple[Tensor, None]:
        return dout, None
