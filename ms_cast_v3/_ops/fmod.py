"""The exact remainder, its in-place form, and their gradient.

As graph.py says, all but the `constexpr` functions and the classes must suit the graph compiler.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, NoReturn

import mindspore as ms
from mindspore import Tensor, mint, ops

from .._core import cpu
from .._core.entries import FLOAT64_ENTRY, MOD_ENTRY
from .._core.promotion import check_in_place, integer_divisor, promote, promote_with_scalar
from .._core.scalar import python_number
from .._core.table import MAX_RANK, MOD_TYPES, TYPES
from .._mindspore.eager import Gradient
from .._mindspore.graph import Shared, has_gradient, no_gradient
from .._mindspore.internals import DynamicBroadcastGradientArgs, device_target
from .._mindspore.operator import Operator, not_a_tensor, type_name
from .._mindspore.tensors import MS_TYPES, Shape, describe, to_tensor
from .cast import in_type
from .in_place import preserved, store, unaliased
from .operands import broadcasts, float_constant

_OPERAND_TYPES = ("bool", *MOD_TYPES)


def fmod(x: Tensor, other: Tensor | float) -> Tensor:
    """`x - other * trunc(x / other)`, evaluated exactly, as C's `fmod` and `%` do.

    The result has the sign of `x`. A zero divisor gives NaN for floats and `x` for integers.

    Args:
        x: a Tensor or Parameter of rank 0 to 8: an integer type, a float type, or bool.
        other: a real number, or a tensor that broadcasts to the shape of `x`.

    Returns:
        A new tensor with the shape of `x`. Two tensors promote by CANN's rule. A number takes the
        type of `x`, except that a float with an integer tensor gives float32.

    Raises:
        TypeError: an operand is complex or of another unlisted type, or both are bool.
        ValueError: `other` does not broadcast to `x`, or a rank is above 8.

    Example:
        >>> fmod(Tensor([2147483647, -7], mindspore.int32), 10).tolist()
        [7, -7]
    """
    return _remainder(x, other, in_place=False)


def fmod_(x: Tensor, other: Tensor | float) -> Tensor:
    """`fmod`, stored in `x`, which is returned. `x` may be a view, and `other` may overlap it.

    Raises:
        TypeError: as `fmod` does, and if `x` is an integer with a float divisor, or is bool.
        ValueError: as `fmod` does, and if compiled code would change only a copy of `x`.
    """
    dividend, divisor = unaliased(preserved(x), other), unaliased(preserved(other), other)
    result = _remainder(dividend, divisor, in_place=True)
    return store(x, _converted(result, x.dtype))


def _remainder(x: Tensor, other: Tensor | float, in_place: bool) -> Tensor:
    if not isinstance(x, Tensor):
        return _refuse_dividend(type(x))
    if isinstance(other, Tensor):
        dtype = _promoted_type(x.dtype, other.dtype, in_place)
        return _primitive(False, in_place)(_converted(x, dtype), _converted(other, dtype))
    if not ops.isconstant(other):
        return _remainder_by_variable(x, other, in_place)
    divisor = _divisor(x.dtype, other, in_place)
    return _primitive(True, in_place)(_converted(x, divisor.dtype), divisor)


def _remainder_by_variable(x: Tensor, other: float, in_place: bool) -> Tensor:
    """For a number that a graph learns only as it runs, such as the length of a dynamic axis."""
    if isinstance(other, float):
        dtype, carrier = _divisor(x.dtype, 1.0, in_place).dtype, ms.float64
    else:
        dtype, carrier = _divisor(x.dtype, 1, in_place).dtype, ms.int64
    wide = dtype if has_gradient(dtype) else ms.int64
    divisor = _converted(ops.scalar_to_tensor(other, carrier), wide)
    return _converted(_primitive(True, in_place)(_converted(x, wide), divisor), dtype)


@ops.constexpr
def _refuse_dividend(given: object) -> NoReturn:
    raise not_a_tensor("x", describe(given))


@ops.constexpr
@cache
def _promoted_type(x: ms.Type, other: ms.Type, in_place: bool) -> ms.Type:
    name = type_name(x, _OPERAND_TYPES, "x")
    promoted = promote(name, type_name(other, _OPERAND_TYPES, "other"))
    if in_place:
        check_in_place(name, promoted)
    return MS_TYPES[promoted]


@ops.constexpr
def _divisor(x: ms.Type, other: object, in_place: bool) -> Tensor:
    name, number = type_name(x, _OPERAND_TYPES, "x"), python_number(other)
    if number is None:
        raise not_a_tensor("other", describe(type(other)), or_number=True)
    promoted = promote_with_scalar(name, type(number))
    if in_place:
        check_in_place(name, promoted)
    if TYPES[promoted].is_float:
        return float_constant(number, promoted)
    return _integer_constant(device_target(), number, promoted)


@lru_cache(maxsize=256)
def _integer_constant(target: str, number: int, dtype: str) -> Tensor:
    return to_tensor(integer_divisor(number, dtype), dtype)


def _converted(x: Tensor, dtype: ms.Type) -> Tensor:
    if x.dtype == dtype:
        return x
    if dtype == ms.float64:
        return _promotion(dtype)(in_type(x, ms.float32 if has_gradient(x.dtype) else ms.int64))
    if x.dtype == ms.float64:
        return _promotion(dtype)(x)
    return in_type(x, dtype)


class _Promotion(Operator):
    """The cast's own kernels, through an entry that also takes int64 to float64."""

    def __init__(self, dtype: ms.Type) -> None:
        self._result_type = dtype
        super().__init__(
            "CastV3", FLOAT64_ENTRY, str(dtype), Gradient(_convert_back), "CastFloat64"
        )
        self.init_attrs = {"dtype": dtype}

    def infer_dtype(self, x: ms.Type) -> ms.Type:
        return self._result_type

    def infer_shape(self, x: Shape) -> Shape:
        return x

    def _cpu_kernel(self, x: str, dst: str) -> Callable[..., None]:
        return cpu.prepared_cast(x, dst)


def _convert_back(x: Tensor, out: Tensor, dout: Tensor) -> Any:
    if not has_gradient(x.dtype):
        return (no_gradient(x),)
    return (_converted(dout, x.dtype),)


class _ModV3(Operator):
    """The remainder of two tensors of one type."""

    def __init__(self, constant_divisor: bool, in_place: bool) -> None:
        gradient = (
            Gradient(_dividend_gradient)
            if constant_divisor
            else Gradient(_both_gradients, (0, 1, 2))
        )
        super().__init__("ModV3", MOD_ENTRY, gradient.rule.__name__, gradient, "ModV3")
        self.init_attrs = {"constant_divisor": constant_divisor, "in_place": in_place}
        if in_place:
            # A graph then passes x by reference. Otherwise it may copy x first, with a CPU kernel
            # that refuses bfloat16 and narrows float64 to float32.
            self.add_prim_attr("side_effect_mem", True)

    def infer_dtype(self, x: ms.Type, other: ms.Type) -> ms.Type:
        return x

    def infer_shape(self, x: Shape, other: Shape) -> Shape:
        if len(x) > MAX_RANK or len(other) > MAX_RANK:
            raise ValueError(f"fmod takes ranks up to {MAX_RANK}, got shapes {x} and {other}")
        if not broadcasts(other, x):
            raise ValueError(
                f"other, of shape {other}, does not broadcast to the shape of x, {x}; "
                "x is never expanded"
            )
        return x

    def _cpu_kernel(self, x: str, dst: str) -> Callable[..., None]:
        return cpu.prepared_fmod(dst)


_promotion = Shared(_Promotion)
_primitive = Shared(_ModV3)


def _dividend_gradient(x: Tensor, other: Tensor, out: Tensor, dout: Tensor) -> tuple[Any, Any]:
    if not has_gradient(x.dtype):
        return no_gradient(x), None
    return dout, None


def _both_gradients(x: Tensor, other: Tensor, out: Tensor, dout: Tensor) -> tuple[Any, Any]:
    if not has_gradient(x.dtype):
        return no_gradient(x), no_gradient(other)
    wide = ms.float64 if x.dtype == ms.float64 else ms.float32
    # trunc(x / other) could round up to the next integer; this is the quotient that was used.
    minus_quotient = mint.round((in_type(out, wide) - in_type(x, wide)) / in_type(other, wide))
    terms = in_type(dout, wide) * ops.stop_gradient(minus_quotient)
    return dout, in_type(_summed_to(terms, other.shape), other.dtype)


def _summed_to(terms: Tensor, shape: Shape) -> Tensor:
    if ops.is_sequence_value_unknown(terms.shape) or ops.is_sequence_value_unknown(shape):
        axes = DynamicBroadcastGradientArgs()(terms.shape, shape)[1]
        return ops.ReduceSum(skip_mode=True)(terms, axes).reshape(shape)
    if terms.shape == shape:
        return terms
    return mint.sum(terms, _broadcast_axes(terms.ndim, shape)).reshape(shape)


@ops.constexpr
def _broadcast_axes(rank: int, shape: Shape) -> tuple[int, ...]:
    padded = (*[1] * (rank - len(shape)), *shape)
    return tuple(axis for axis, size in enumerate(padded) if size == 1)
