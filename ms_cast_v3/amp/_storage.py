"""Keeps in bfloat16, for the backward pass, the values that the forward pass itself rounded.

PyNative hands every tensor that an operator saves to a pair of hooks. They swap a rounded value for
its bfloat16 copy, which loses nothing, and leave every other value as it is.

A compiled graph has no such hooks: it keeps whatever a backward node reads. So results are rounded
by a narrowing and a widening cast, and the widening is marked for recomputation, as are the cheap
cells that follow it. The backward pass then reads nothing but the narrow tensor.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any, Optional
from weakref import WeakValueDictionary, ref

import mindspore as ms
import numpy as np
from mindspore import Tensor, mint, nn, ops

from .._core import cpu
from .._mindspore import internals
from .._mindspore.memory import dense_array, destination
from .._mindspore.tensors import Shape, to_bits
from .._ops.cast import cast_v3, in_type
from ._blocking import blocking

_Identity = tuple[int, int, int, Shape]
_Narrower = Callable[[Tensor], Optional[Tensor]]

_WIDENING, _NARROWING = ("bfloat16", "float32"), ("float32", "bfloat16")
_POOLED_ELEMENTS = 1 << 21
_COMPARED = 1 << 16  # Elements at a time, which stay in the cache.

#: The bfloat16 copy of each activation that has one, and of those that equal their copy.
_copies: WeakValueDictionary[_Identity, Tensor] = WeakValueDictionary()
_exact_copies: WeakValueDictionary[_Identity, Tensor] = WeakValueDictionary()
#: The activations that some operator keeps in float32, so that a copy would only add.
_kept_whole: WeakValueDictionary[_Identity, Tensor] = WeakValueDictionary()


def _identity(x: Tensor) -> _Identity | None:
    """Hooks are handed a new Python object each time, so go by what produced the tensor."""
    node = internals.grad_node(x)
    if node is None or x.dtype != ms.float32 or internals.is_leaf(x):
        return None
    return internals.node_id(node), internals.output_index(x), internals.version(x), x.shape


def _is_current(copy: Tensor, x: Tensor, *, exactly: bool) -> bool:
    """On the CPU, some changes in place leave a tensor's version as it was: compare the values."""
    if internals.device_target() != "CPU":
        return True
    narrow, wide = to_bits(copy).ravel(), to_bits(x).ravel()
    source, expected, types = (narrow, wide, _WIDENING) if exactly else (wide, narrow, _NARROWING)
    pieces = (slice(start, start + _COMPARED) for start in range(0, wide.size, _COMPARED))
    return all(np.array_equal(cpu.cast(source[each], *types), expected[each]) for each in pieces)


def narrow_copy(x: Tensor) -> Tensor:
    """`x` in bfloat16, in PyNative. All who keep the same activation share one copy."""
    identity = _identity(x)
    copy = None if identity is None else _copies.get(identity)
    if copy is None or not _is_current(copy, x, exactly=False):
        copy = in_type(ops.stop_gradient(x), ms.bfloat16)
        if identity is not None:
            _copies[identity] = copy
    return copy


def exact_copy(x: Tensor) -> Tensor | None:
    """The bfloat16 copy of `x`, if it is a rounded result and has not changed since."""
    identity = _identity(x)
    copy = None if identity is None else _exact_copies.get(identity)
    return copy if copy is not None and _is_current(copy, x, exactly=True) else None


_narrower: ContextVar[_Narrower] = ContextVar("narrower", default=exact_copy)


@contextmanager
def saved_as(narrower: _Narrower) -> Iterator[None]:
    """For an operator whose gradient needs only the bfloat16 copies that `narrower` gives."""
    token = _narrower.set(narrower)
    try:
        yield
    finally:
        _narrower.reset(token)


_widens = ContextVar("widens", default=True)


def saved_unwidened(ctx: Any) -> Any:
    """A Function's saved tensors, in bfloat16 if kept so, unless they are to be differentiated."""
    token = _widens.set(internals.records_gradients())
    try:
        return ctx.saved_tensors
    finally:
        _widens.reset(token)


class _Saved:
    """What the hooks keep of a tensor. They turn off MindSpore's check for changes in place."""

    def __init__(self, x: Tensor, copy: Tensor | None) -> None:
        self.dtype, self.shape, self.version = x.dtype, x.shape, internals.version(x)
        self.tensor = ops.stop_gradient(x) if copy is None else copy
        # Only `x` itself tells its version. If it is its operator's result, it keeps that node,
        # and so this object, alive in a cycle. The next forward pass breaks any that are left.
        self.watched = x if copy is None else None
        self.overwritten = False

    def stop_watching(self) -> None:
        if self.watched is not None:
            self.overwritten = internals.version(self.watched) != self.version
            self.watched = None


_watching: deque[ref[_Saved]] = deque()


def _stop_watching_earlier_passes() -> None:
    with suppress(IndexError):
        while True:
            if (saved := _watching.popleft()()) is not None:
                saved.stop_watching()


def _pack(x: Tensor) -> _Saved:
    copy, identity = _narrower.get()(x), _identity(x)
    if copy is not None and identity not in _kept_whole:
        return _Saved(x, copy)
    saved = _Saved(x, None)
    _watching.append(ref(saved))
    if identity is not None:
        _kept_whole[identity] = saved.tensor
    return saved


def _unpack(saved: _Saved) -> Tensor:
    saved.stop_watching()
    if saved.overwritten:
        raise RuntimeError(
            f"a tensor of shape {saved.shape}, which the backward pass needs, has been modified by "
            "an in-place operation; use the operation's other form, or change a copy"
        )
    x = saved.tensor if saved.tensor.shape == saved.shape else saved.tensor.reshape(saved.shape)
    if x.dtype == saved.dtype or not _widens.get():
        return x
    with blocking():
        return _widen(x) if saved.dtype == ms.float32 else cast_v3(x, saved.dtype)


def with_hooks(construct: Callable[..., Any]) -> Callable[..., Any]:
    """A `construct` that sets the hooks. The graph compiler looks through it, to `__wrapped__`.

    `Cell.register_saved_tensors_hooks` would set them in graphs too. There nothing orders the two
    casts, so they run back to back and save no memory.
    """

    @wraps(construct)
    def construct_with_hooks(self: nn.Cell, /, *args: Any, **kwargs: Any) -> Any:
        _stop_watching_earlier_passes()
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


class Sharing(Internal):
    """Its work in graphs is done by a cell that others have too, and that is analysed only once.

    That cell is no child of theirs, and takes the scope of its first caller. So those that
    `Cell.recompute` marks share another.
    """

    def share(self, name: str, find: Callable[[bool], nn.Cell]) -> None:
        self.__dict__.update({name: find(False), "_shared": (name, find)})

    def _set_recompute_scope(self) -> None:
        super()._set_recompute_scope()
        name, find = self._shared
        self.__dict__[name] = find(True)


@ms.jit_class
class Held:
    """How a cell that is made while a graph compiles gets into it. A bare one cannot."""

    def __init__(self, cell: Any) -> None:
        self.cell = cell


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


@cache
def _graph_round(recomputed: bool) -> _GraphRound:
    return _GraphRound()


class RoundResult(Sharing):
    """Rounds a float32 tensor to bfloat16's values. The gradient passes through unchanged."""

    def __init__(self) -> None:
        super().__init__()
        self.share("round", _graph_round)

    def construct(self, x: Tensor) -> Tensor:
        return self.round(x) if x.dtype == ms.float32 else x

    def __call__(self, x: Tensor) -> Tensor:
        """PyNative's way in. Through `bprop` it would keep both `x` and the result."""
        if x.dtype != ms.float32 or exact_copy(x) is not None:
            return x
        narrow = narrow_copy(x)
        rounded = _EagerRound.apply(x, narrow)
        identity = _identity(rounded)
        if identity is not None:  # Its copy is at hand: keep it for as long as it may be wanted.
            _copies[identity] = _exact_copies[identity] = rounded._narrow_copy = narrow
        return rounded


def _widen(narrow: Tensor) -> Tensor:
    """On the CPU a large result goes into MindSpore's pool, which has room to spare by now."""
    if internals.device_target() != "CPU" or narrow.size < _POOLED_ELEMENTS:
        return cast_v3(narrow, ms.float32)
    wide = mint.empty(narrow.shape, dtype=ms.float32)
    cpu.cast(dense_array(narrow), *_WIDENING, out=destination(wide))
    return wide


class _EagerRound(internals.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, narrow: Tensor) -> Tensor:
        return _widen(narrow)

    @staticmethod
    def backward(ctx: Any, dout: Tensor) -> tuple[Tensor, None]:
        return dout, None
