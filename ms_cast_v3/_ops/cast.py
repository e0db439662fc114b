"""The CastV3 primitive, the function over it, and their gradient. See graph.py for the style."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor, mint

from .._core.entries import cast_entry
from .._core.formats import overflow_thresholds
from .._core.options import CastOptions, resolve_cast, resolve_round_mode
from .._core.table import CAST_TYPES, MAX_RANK, TYPES, accepted_round_modes
from .._mindspore.graph import Shared, is_float, zeros_like
from .._mindspore.operator import Operator, Shape, type_name
from .._mindspore.tensors import MS_TYPES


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
        self._options = resolve_cast(dst_type, round_mode, saturate)
        dst, mode, saturate = self._options
        self._result_types = {
            MS_TYPES[src]: MS_TYPES[dst]
            for src in CAST_TYPES
            if mode is None or mode in accepted_round_modes(src, dst)
        }
        entry = cast_entry(mode, saturate)
        super().__init__("CastV3", entry, variant=dst, bprop=_gradient_rule(self._options))
        self.init_attrs = {"dst_type": dst, "round_mode": mode, "saturate": saturate}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(self._options)

    def __repr__(self) -> str:
        return "CastV3({!r}, round_mode={!r}, saturate={})".format(*self._options)

    def infer_dtype(self, x: ms.Type) -> ms.Type:
        result = self._result_types.get(x)
        if result is None:  # One of these two says why.
            dst, mode, _ = self._options
            resolve_round_mode(mode, type_name(x, CAST_TYPES, "x"), dst)
        return result

    def infer_shape(self, x: Shape) -> Shape:
        if self.on_ascend and len(x) > MAX_RANK:
            raise ValueError(f"on Ascend a cast takes ranks up to {MAX_RANK}; reshape x, now {x}")
        return x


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


_primitive = Shared(CastV3, "dst_type", "round_mode", "saturate")


# A 310P has no built-in operator for bfloat16, so the rules below give those none.


def _gradient_rule(options: CastOptions) -> Callable[..., Any]:
    dst, round_mode, saturate = options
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
