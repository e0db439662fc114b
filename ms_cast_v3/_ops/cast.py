"""The CastV3 primitive, the function over it, and their gradient.

MindSpore's graph compiler parses `cast_v3` and the gradient rules, so they keep to its subset of
Python. Whatever needs more goes into a `constexpr` function, which runs as the graph is compiled.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import mindspore as ms
import numpy as np
from mindspore import Tensor, mint, ops

from .._core.formats import overflow_thresholds
from .._core.options import resolve_dtype, resolve_round_mode, resolve_saturate
from .._core.table import CAST_TYPES, OPERATORS, TYPES, accepted_round_modes
from .._mindspore.operator import MAX_RANK, CompileTime, Operator, Shape, device_target, type_name
from .._mindspore.tensors import MS_TYPES, TYPE_NAMES

if TYPE_CHECKING:
    from .._mindspore.ascend import Kernel


class CastV3(Operator):
    """The cast as a Primitive: an `ops.Custom` of type "aot". See `cast_v3` for the arguments.

    An instance is bound to the device target that is set when it is made.

    Example:
        >>> CastV3(mindspore.float16, saturate=True)(Tensor([1e6], mindspore.float32))
        Tensor(shape=[1], dtype=Float16, value= [ 6.5504e+04])
    """

    def __init__(
        self, dst_type: object, round_mode: str | None = None, saturate: bool = False
    ) -> None:
        dst = resolve_dtype(dst_type)
        mode = resolve_round_mode(round_mode, dst=dst)
        saturate = resolve_saturate(saturate)
        self._options = (dst, mode, saturate)
        self._result_types = {
            MS_TYPES[src]: MS_TYPES[dst]
            for src in CAST_TYPES
            if mode is None or mode in accepted_round_modes(src, dst)
        }
        entry = f"CastV3_{mode or 'default'}{'_saturate' if saturate else ''}"
        super().__init__("CastV3", entry, variant=dst, bprop=_gradient_rule(dst, mode, saturate))
        self.init_attrs = {"dst_type": dst, "round_mode": mode, "saturate": saturate}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._options

    def __repr__(self) -> str:
        return "CastV3({!r}, round_mode={!r}, saturate={})".format(*self._options)

    def infer_dtype(self, x: ms.Type) -> ms.Type:
        result = self._result_types.get(x)
        if result is None:  # One of these two says why.
            dst, mode, _ = self._options
            resolve_round_mode(mode, type_name(x, CAST_TYPES, "x"), dst)
        return result

    def infer_shape(self, x: Shape) -> Shape:
        if self.is_ascend_c and len(x) > MAX_RANK:
            raise ValueError(f"on Ascend a cast takes ranks up to {MAX_RANK}; reshape x, now {x}")
        return x

    def _ascend_kernel(self) -> Kernel:
        from .._mindspore import ascend

        return ascend.cast_kernel(*self._options[1:])


def cast_v3(
    x: Tensor, dst_type: object, round_mode: str | None = None, saturate: bool = False
) -> Tensor:
    """Cast a tensor exactly, with the same bits on the CPU and on Ascend.

    Args:
        x: a Tensor or Parameter of bool, int8, uint8, int16, int32, int64, float16, bfloat16 or
            float32, of any shape and strides.
        dst_type: one of the same types, as a MindSpore or NumPy dtype, a name such as "bf16" or
            "float16", or CANN's number for it.
        round_mode: how a float source rounds: "rint", "round", "floor", "ceil", "trunc", "odd" or
            "none", or CANN's name, such as "CAST_RINT". By default a cast to an integer truncates
            and a cast to a float rounds to nearest, ties to even.
        saturate: clamp to the target's finite range, instead of wrapping or giving infinity.

    Returns:
        A new tensor with the shape of `x`. Between float types the gradient is cast back to the
        type of `x`, and is zero where saturation clamped. None flows through an integer or bool.

    Raises:
        TypeError: `x` is not a tensor of an accepted type, or an option has the wrong Python type.
        ValueError: `dst_type` or `round_mode` is unknown, or the pair does not take the mode.

    Example:
        >>> cast_v3(Tensor([2.5, 300.0], mindspore.float32), "int8", "round", saturate=True)
        Tensor(shape=[2], dtype=Int8, value= [  3, 127])
    """
    return _primitive(dst_type, round_mode, saturate)(x)


@lru_cache(maxsize=None, typed=True)  # Typed, since True == 1 and 1 is CANN's float16.
def _shared_primitive(target: str, *options: Any) -> CastV3:
    return CastV3(*options)


class _PrimitiveFor(CompileTime):
    """Gives the shared CastV3 for a set of options."""

    def __call__(self, *options: Any) -> CastV3:
        try:
            return _shared_primitive(device_target(), *options)
        except TypeError:
            pass  # Perhaps only the cache's complaint about a list. The constructor's is clearer.
        return CastV3(*options)

    def in_graph(self, *arguments: dict[str, Any]) -> CastV3:
        # A constexpr would take a variable for None, and so drop a round mode.
        for name, each in zip(OPERATORS["CastV3"]["attributes"], arguments):
            if each["value"] is None and each["dtype"] is not None:
                raise TypeError(f"in compiled code {name} must be a constant, not a variable")
        return self(*(each["value"] for each in arguments))


_primitive = _PrimitiveFor()


@ops.constexpr
def is_float(dtype: ms.Type) -> bool:
    return TYPES[TYPE_NAMES[dtype]].is_float


# A 310P has no built-in operator for bfloat16, so the rules below give those none.


def _gradient_rule(dst: str, round_mode: str | None, saturate: bool) -> Callable[..., Any]:
    if not TYPES[dst].is_float:
        return _no_gradient
    if not saturate:
        return _cast_back
    lower, upper = (Tensor(np.float32(each)) for each in overflow_thresholds(dst, round_mode))
    zero = Tensor(np.float32(0))

    def cast_back_unless_clamped(x: Tensor, out: Tensor, dout: Tensor) -> tuple[Tensor]:
        if not is_float(x.dtype):
            return (zeros_like(x),)
        wide, gradient = in_type(x, ms.float32), in_type(dout, ms.float32)
        gradient = mint.where(mint.ge(wide, upper), zero, gradient)
        gradient = mint.where(mint.ge(lower, wide), zero, gradient)
        return (in_type(gradient, x.dtype),)

    return cast_back_unless_clamped


def _no_gradient(x: Tensor, out: Tensor, dout: Tensor) -> tuple[Tensor]:
    return (cast_v3(zeros_like(out), x.dtype),)


def _cast_back(x: Tensor, out: Tensor, dout: Tensor) -> tuple[Tensor]:
    if not is_float(x.dtype):
        return (zeros_like(x),)
    return (in_type(dout, x.dtype),)


def in_type(x: Tensor, dtype: ms.Type) -> Tensor:
    """`x` itself if it has this type, or else its cast.

    There is no `if`: MindSpore fails to compile a branch that a Cell shares with its `bprop`.
    """
    return (cast_v3, _unchanged)[int(x.dtype == dtype)](x, dtype)


def _unchanged(x: Tensor, dtype: ms.Type) -> Tensor:
    return x


def zeros_like(x: Tensor) -> Tensor:
    """MindSpore's `mint.zeros_like` has no CPU kernel, and `ops.zeros_like` no aclnn one."""
    return mint.zeros(x.shape, dtype=x.dtype)
