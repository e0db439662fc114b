"""Keeps in bfloat16, for the backward pass, the values that the forward pass itself rounded.

PyNative hands every tensor that an operator saves to a pair of hooks. They swap a rounded value for
its bfloat16 copy, which loses nothing, and leave every other value as it is.

A compiled graph has no such hooks: it keeps whatever a backward node reads. So results are rounded
by a narrowing and a widening cast, and the widening is marked for recomputation, as are the cheap
cells that follow it. The backward pass then reads nothing but the narrow tensor.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, NamedTuple, Optional
from weakref import WeakValueDictionary

import mindspore as ms
import numpy as np
from mindspore import Tensor, nn, ops

from .._mindspore import internals
from .._mindspore.tensors import Shape, to_bits
from .._ops.cast import cast_v3, in_type
from ._blocking import blocking

_Identity = tuple[int, int, int, Shape]
_Narrower = Callable[[Tensor], Optional[Tensor]]

#: The bfloat16 copy of each activation that has one, and of those that equal their copy.
_copies: WeakValueDictionary[_Identity, Tensor] = WeakValueDictionary()
_exact_copies: WeakValueDictionary[_Identity, Tensor] = WeakValueDictionary()


def _identity(x: Tensor) -> _Identity | None:
    """Hooks are handed a new Python object each time, so go by what produced the tensor."""
    node = internals.grad_node(x)
    if node is None or x.dtype != ms.float32 or internals.is_leaf(x):
        return None
    return internals.node_id(node), internals.output_index(x), internals.version(x), x.shape


def _is_current(copy: Tensor, x: Tensor, dtype: ms.Type) -> bool:
    """On the CPU, some changes in place leave a tensor's version as it was: compare the values."""
    if internals.device_target() != "CPU":
        return True
    return np.array_equal(*(to_bits(in_type(ops.stop_gradient(each), dtype)) for each in (copy, x)))


def narrow_copy(x: Tensor) -> Tensor:
    """`x` in bfloat16, in PyNative. All who keep the same activation share one copy."""
    identity = _identity(x)
    copy = None if identity is None else _copies.get(identity)
    if copy is None or not _is_current(copy, x, ms.bfloat16):
        copy = in_type(ops.stop_gradient(x), ms.bfloat16)
        if identity is not None:
            _copies[identity] = copy
    return copy


def _exact_copy(x: Tensor) -> Tensor | None:
    identity = _identity(x)
    copy = None if identity is None else _exact_copies.get(identity)
    return copy if copy is not None and _is_current(copy, x, ms.float32) else None


_narrower: ContextVar[_Narrower] = ContextVar("narrower", default=_exact_copy)


@contextmanager
def saved_as(narrower: _Narrower) -> Iterator[None]:
    """For an operator whose gradient needs only the bfloat16 copies that `narrower` gives."""
    token = _narrower.set(narrower)
    try:
        yield
    finally:
        _narrower.reset(token)


class _Saved(NamedTuple):
    tensor: Tensor
    dtype: ms.Type
    shape: Shape


def _pack(x: Tensor) -> _Saved:
    copy = _narrower.get()(x)
    # Detached, or it would keep its own node alive.
    return _Saved(ops.stop_gradient(x) if copy is None else copy, x.dtype, x.shape)


def _unpack(saved: _Saved) -> Tensor:
    x = saved.tensor if saved.tensor.shape == saved.shape else saved.tensor.reshape(saved.shape)
    if x.dtype == saved.dtype:
        return x
    with blocking():
        return cast_v3(x, saved.dtype)


def with_hooks(construct: Callable[..., Any]) -> Callable[..., Any]:
    """A `construct` that sets the hooks. The graph compiler looks through it, to `__wrapped__`.

    `Cell.register_saved_tensors_hooks` would set them in graphs too. There nothing orders the two
    casts, so they run back to back and save no memory.
    """

    @wraps(construct)
    def construct_with_hooks(self: nn.Cell, /, *args: Any, **kwargs: Any) -> Any:
        with blocking():
            if not internals.records_gradients():
                return construct(self, *args, **kwargs)
            with ms.saved_tensors_hooks(_pack, _unpack):
                return construct(self, *args, **kwargs)

    return construct_with_hooks


class Internal(nn.Cell):
    """A cell that this package adds to a network."""

    def __repr__(self) -> str:
        return f"amp.{type(self).__name__.strip('_')}()"


class BackwardCell(nn.Cell):
    """Recomputation knows the backward pass by its scope, which a Cell's `bprop` is not given."""

    def __init__(self) -> None:
        super().__init__()
        internals.set_scope(self, "Gradients/ms_cast_v3")


def recompute_in_graphs(cell: nn.Cell) -> None:
    """Have a compiled backward pass run this cell's own operators again, rather than keep results.

    `Cell.recompute` would keep the cell's output, take in its children, and act in PyNative too.
    """
    internals.set_recompute_scope(cell)


class _Widen(nn.Cell):
    def construct(self, x: Tensor) -> Tensor:
        return cast_v3(x, ms.float32)


class _GraphRound(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.widen = _Widen()
        recompute_in_graphs(self.widen)

    def construct(self, x: Tensor) -> Tensor:
        return self.widen(cast_v3(x, ms.bfloat16))

    def bprop(self, x: Tensor, out: Tensor, dout: Tensor) -> tuple[Tensor]:
        return (dout,)


class RoundResult(Internal):
    """Rounds a float32 tensor to bfloat16's values. The gradient passes through unchanged."""

    def __init__(self) -> None:
        super().__init__()
        self.round = _GraphRound()

    def construct(self, x: Tensor) -> Tensor:
        return self.round(x) if x.dtype == ms.float32 else x

    def __call__(self, x: Tensor) -> Tensor:
        """PyNative's way in. Through `bprop` it would keep both `x` and the result."""
        if x.dtype != ms.float32 or _exact_copy(x) is not None:
            return x
        narrow = narrow_copy(x)
        rounded = _EagerRound.apply(x, narrow)
        identity = _identity(rounded)
        if identity is not None:  # Its copy is at hand: keep it for as long as it may be wanted.
            _copies[identity] = _exact_copies[identity] = rounded._narrow_copy = narrow
        return rounded


class _EagerRound(internals.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, narrow: Tensor) -> Tensor:
        return cast_v3(narrow, ms.float32)

    @staticmethod
    def backward(ctx: Any, dout: Tensor) -> tuple[Tensor, None]:
        return dout, None
