"""A float32 Parameter whose values are held elsewhere, until some code needs them in place.

MindSpore hands a tensor's `__fallback__` every eager operator that it is an operand of, above
automatic differentiation. An operator that is known only to read gets a copy of the values. Any
other use *fills* the placeholder, which is an ordinary Parameter from then on. So whatever may
write to it, or keep a view of it, behaves as it always did.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, Protocol

import numpy as np
from mindspore import Parameter, Tensor

from .._core.bits import Bits
from . import internals
from .recompiling import compile_afresh

# Operators and methods that neither change an operand nor return a view of it.
_READING_OPERATOR_NAMES = """
    Abs Add AddExt AddN AddScalar Cast Clone Concat Div Divs Equal Gather IsFinite LinalgVectorNorm
    LpNormV2 MeanExt Mul Muls Neg Norm OnesLikeExt RealDiv ReduceMean ReduceSum Square Stack
    StackExt Sub SubExt SubScalar SumExt ZerosLike ZerosLikeExt
"""
_READING_METHOD_NAMES = """
    __abs__ __add__ __mul__ __pow__ __sub__ __truediv__ _tolist abs add all allclose any div eq
    get_bytes isfinite isinf matmul max mean min mul ne neg new_ones new_zeros pow square std sub
    sum var
"""
# These return either the tensor itself or a copy.
_CONVERTING_METHOD_NAMES = "astype bfloat16 double float half to type_as"
# Methods of the C++ class that need no values.
_DESCRIBING_METHOD_NAMES = """
    __repr__ __str__ _get_user_data _set_user_data clone dim is_complex is_init is_signed
    offload_file_path set_init_flag wait_pipeline
"""
_READING_OPERATORS = frozenset(_READING_OPERATOR_NAMES.split())

_Plain: Any = internals.parameter_class(Tensor)


class Holder(Protocol):
    """What holds a placeholder's values."""

    def array(self) -> Bits:
        """The values, bit for bit, as a new float32 array."""

    def tensor(self) -> Tensor:
        """The same as a new tensor."""

    def answer(self, operator: Any, arguments: tuple[Any, ...]) -> Tensor | None:
        """The result of an operator on the placeholder, if there is a way without its values."""


class _Search(threading.local):
    #: Whether MindSpore has met a placeholder among the operands of the call that it is parsing.
    found = False


_search = _Search()


class Placeholder(_Plain):
    holder: Holder

    def fill(self, values: Tensor | None = None) -> None:
        """Become an ordinary Parameter, with these float32 values or else its own."""
        data = Tensor(self.holder.array()) if values is None else values
        del self.holder
        self.__class__ = _Plain
        self.data = data
        compile_afresh()  # A graph may have been built on the holder's tensors.

    @property
    def __fallback__(self) -> Callable[..., Any]:
        _search.found = True
        return _run_operator

    @property
    def __parameter__(self) -> Any:
        """The graph compiler asks for this as it makes a Parameter an input of a graph."""
        self.fill()
        return self.__parameter__

    @property
    def data(self) -> Tensor:
        return self

    @data.setter
    def data(self, values: Tensor) -> None:
        if values is not self:
            self.fill(_values_of(values))

    @property
    def requires_grad(self) -> bool:
        return False

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        if wanted is not False:
            self.fill()
            self.requires_grad = wanted

    def requires_grad_(self, requires_grad: bool = True) -> Tensor:
        self.requires_grad = requires_grad
        return self

    def set_dtype(self, dtype: Any) -> Any:
        if dtype == self.dtype:
            return dtype
        self.fill()
        return self.set_dtype(dtype)

    def assign_value(self, value: Tensor) -> Tensor:
        """`set_data` and the loading of checkpoints end here. The same values change nothing."""
        fits = (value.dtype, value.shape) == (self.dtype, self.shape)
        if fits and type(value) is Placeholder:
            self.holder = value.holder
            compile_afresh()
            return self
        if fits and value.asnumpy().tobytes() == self.holder.array().tobytes():
            return self
        self.fill()
        return self.assign_value(value)

    def asnumpy(self) -> Bits:
        """Read-only, since a change to this copy would be lost."""
        array = self.holder.array()
        array.flags.writeable = False
        return array

    def is_contiguous(self) -> bool:
        return True

    def contiguous(self) -> Tensor:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Parameter:
        return placeholder_for(self.holder, self.shape, self.name)


def can_hold_elsewhere(tensor: Tensor) -> bool:
    """False for a user's own subclass of Parameter, whose class must not change."""
    return type(tensor) in (_Plain, Placeholder)


def hold_elsewhere(parameter: Parameter, holder: Holder) -> None:
    """Make a Parameter a placeholder, in place, so that its name, ties and hooks stay."""
    _cover_other_routes()
    _hollow_out(parameter, parameter.shape, holder)


def placeholder_for(holder: Holder, shape: tuple[int, ...], name: str) -> Parameter:
    parameter = Parameter(Tensor(np.float32(0)), name)
    _hollow_out(parameter, shape, holder)
    parameter.param_info.parameter_shape = shape
    return parameter


def _hollow_out(parameter: Parameter, shape: tuple[int, ...], holder: Holder) -> None:
    parameter.__class__ = _Plain
    parameter.requires_grad = False
    parameter.init = parameter.init_mode = None
    # One value stands for all. Should some route be unknown here, NaN shows where zeros would not.
    parameter.data = Tensor(np.float32(np.nan)).broadcast_to(shape)
    parameter.holder = holder
    parameter.__class__ = Placeholder


def holder_of(tensor: Any) -> Any:
    """None unless `tensor` is a placeholder."""
    return tensor.holder if type(tensor) is Placeholder else None


def _values_of(value: Any) -> Any:
    return value.holder.tensor() if type(value) is Placeholder else value


def _filled(value: Any) -> Any:
    if type(value) is Placeholder:
        value.fill()
    return value


def _replaced(value: Any, replace: Callable[[Any], Any]) -> Any:
    if type(value) in (tuple, list):
        return type(value)(_replaced(each, replace) for each in value)
    return replace(value)


def _run_operator(operator: Any, arguments: Any, keywords: dict[str, Any] | None = None) -> Any:
    _search.found = False
    if not keywords and (result := _answer(operator, tuple(arguments))) is not None:
        return result
    replace = _replacement(operator.name)
    keywords = {name: _replaced(each, replace) for name, each in (keywords or {}).items()}
    return operator(*_replaced(arguments, replace), **keywords)


def _with_older_operators(launch: Callable[..., Any]) -> Callable[..., Any]:
    """An operator with no eager code of its own looks for no `__fallback__` in a list."""

    def launch_with_values(operator: Any, name: str, arguments: Any) -> Any:
        if not _has_placeholder(arguments):
            return launch(operator, name, arguments)
        if (result := _answer(operator, tuple(arguments))) is not None:
            return result
        return launch(operator, name, _replaced(arguments, _replacement(name)))

    return launch_with_values


def _has_placeholder(value: Any) -> bool:
    kind = type(value)
    return any(map(_has_placeholder, value)) if kind in (tuple, list) else kind is Placeholder


def _answer(operator: Any, arguments: tuple[Any, ...]) -> Tensor | None:
    holders = [each.holder for each in arguments if type(each) is Placeholder]
    return holders[0].answer(operator, arguments) if len(holders) == 1 else None


def _replacement(operator: str) -> Callable[[Any], Any]:
    return _values_of if operator in _READING_OPERATORS else _filled


def _method(name: str, replace: Callable[[Any], Any]) -> Callable[..., Any]:
    def method(self: Placeholder, *arguments: Any, **keywords: Any) -> Any:
        return getattr(replace(self), name)(*arguments, **keywords)

    return method


def _converting(name: str) -> Callable[..., Any]:
    def method(self: Placeholder, *arguments: Any, **keywords: Any) -> Any:
        values = self.holder.tensor()
        result = getattr(values, name)(*arguments, **keywords)
        return self if result is values else result

    return method


def _with_values(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def with_values(*arguments: Any, **keywords: Any) -> Any:
        return function(*map(_values_of, arguments), **keywords)

    return with_values


class _FallbackOfOthers:
    """In `x.matmul(placeholder)`, MindSpore finds the second's `__fallback__` and calls `x`'s."""

    def __get__(self, tensor: Tensor | None, owner: type) -> Callable[..., Any]:
        if not _search.found:
            raise AttributeError("__fallback__")
        return _run_operator


@cache
def _cover_other_routes() -> None:
    """Give the values on each route where MindSpore reads a tensor's memory with no operator."""
    base, unchanged = internals.TensorBase, {*_DESCRIBING_METHOD_NAMES.split(), *vars(Placeholder)}
    for name, member in vars(base).items():
        if isinstance(member, type(base.asnumpy)) and name not in unchanged:
            replace = _values_of if name in _READING_METHOD_NAMES.split() else _filled
            setattr(Placeholder, name, _method(name, replace))
    for name in ("data_ptr", "register_hook", "_offload"):
        setattr(Placeholder, name, _method(name, _filled))
    for name in _CONVERTING_METHOD_NAMES.split():
        setattr(Placeholder, name, _converting(name))
    internals.wrap_older_launches(_with_older_operators)
    Tensor.__fallback__ = _FallbackOfOthers()
    Tensor.data = property(base.data.__get__, _with_values(base.data.__set__))
    for name in ("__setitem__", "assign_value", "set_"):
        setattr(Tensor, name, _with_values(getattr(Tensor, name)))
    internals.wrap_tensor_input(_with_values)
