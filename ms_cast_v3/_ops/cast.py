"""The CastV3 primitive, the function over it, and their gradient. See graph.py for the style."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor, mint

from .._core import cpu
from .._core.entries import cast_entry
from .._core.formats import overflow_thresholds
from .._core.options import CastOptions, resolve_cast
from .._core.table import CARRIED_TYPES, CAST_SOURCES, MAX_RANK, TYPES
from .._mindspore.eager import Gradient
from .._mindspore.graph import Shared, has_gradient, no_gradient
from .._mindspore.operator import Operator, type_name
from .._mindspore.shortcut import QuickShared
from .._mindspore.tensors import MS_TYPES, TYPE_NAMES, Shape


class CastV3(Operator):
    """The cast as a Primitive: an `ops.Custom` of type "aot". See `cast_v3` for the arguments.

    An instance is bound to the device target that is set when it is made.

    Example:
        >>> CastV3(mindspore.float16, saturate=True)(Tensor([1e6], mindspore.float32)).tolist()
        [65504.0]
    """

    def __init__(
        self,
        dst_type: object,
        round_mode: str | None = None,
        saturate: bool = False,
        *,
        src_type: object = None,
    ) -> None:
        self._options = resolve_cast(dst_type, round_mode, saturate, src_type)
        dst, mode, saturate, src = self._options
        # A cast from FP8 is exact, so its entry needs no mode.
        super().__init__("CastV3", cast_entry(src or mode, saturate), dst, _gradient(self._options))
        self.init_attrs: dict[str, Any] = {
            "dst_type": dst,
            "round_mode": mode,
            "saturate": saturate,
            "src_type": src,
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self.init_attrs), ()

    def __repr__(self) -> str:
        dst, mode, saturate, src = self._options
        named = "" if src is None else f", src_type={src!r}"
        return f"CastV3({dst!r}, round_mode={mode!r}, saturate={saturate}{named})"

    def infer_dtype(self, x: ms.Type) -> ms.Type:
        source_of(x, self._options, CAST_SOURCES)
        return MS_TYPES[self._options.dst]

    def infer_shape(self, x: Shape) -> Shape:
        if self.on_ascend and len(x) > MAX_RANK:
            raise ValueError(f"on Ascend a cast takes ranks up to {MAX_RANK}; reshape x, now {x}")
        return x

    def _cpu_kernel(self, x: str, dst: str) -> Callable[..., None]:
        _, mode, saturate, src = self._options
        return cpu.prepared_cast(src or x, dst, mode, saturate)


@cache  # On Ascend, PyNative infers on every launch.
def source_of(x: ms.Type, options: CastOptions, accepted: tuple[str, ...]) -> str:
    """The type that a tensor of dtype `x` is read as. Raises if the options do not suit it."""
    held = TYPE_NAMES.get(x, str(x).lower())
    if options.src is None:
        formats = [name for name in CARRIED_TYPES if TYPES[name].carrier == held]
        if formats and held not in accepted:
            raise TypeError(
                f"x has dtype {held}, which needs src_type: {' or '.join(formats)}. "
                f"Without it the accepted dtypes are {', '.join(accepted)}"
            )
        type_name(x, accepted, "x")
    return options.source(held)


def cast_v3(
    x: Tensor,
    dst_type: object,
    round_mode: str | None = None,
    saturate: bool = False,
    *,
    src_type: object = None,
) -> Tensor:
    """Cast a tensor exactly, with the same bits on the CPU and on Ascend.

    Args:
        x: a Tensor or Parameter of bool, int8, uint8, int16, int32, int64, float16, bfloat16,
            float32, float64 or FP8, of any shape and strides.
        dst_type: a MindSpore or NumPy dtype, a name such as "bf16" or "float16", or CANN's number.
            FP8 is no target and casts only to the 16- and 32-bit floats; only floats reach float64.
        round_mode: how a float source rounds: "rint", "round", "floor", "ceil", "trunc", "odd" or
            "none", or CANN's name, such as "CAST_RINT". By default a cast to an integer truncates
            and a cast to a float rounds to nearest, ties to even.
        saturate: clamp to the target's finite range, instead of wrapping or giving infinity.
        src_type: "float8_e4m3fn" or "float8_e5m2", to read a uint8 `x` as that format.

    Returns:
        A new tensor with the shape of `x`. Between float types the gradient is cast back to the
        type of `x`, and is zero where saturation clamped. None flows to an integer, bool or FP8.

    Raises:
        TypeError: `x` is not a tensor of an accepted type, or an option has the wrong Python type.
        ValueError: an option is unknown, the pair is not supported, or it does not take the mode.

    Example:
        >>> x = Tensor([2.5, 300.0], mindspore.float32)
        >>> cast_v3(x, "int8", "round", saturate=True).tolist()
        [3, 127]
    """
    return _primitive(dst_type, round_mode, saturate, src_type)(x)


def _new_primitive(dst_type: object, round_mode: Any, saturate: bool, src_type: object) -> CastV3:
    return CastV3(dst_type, round_mode, saturate, src_type=src_type)


_primitive = QuickShared(_new_primitive, "dst_type", "round_mode", "saturate", "src_type")


def in_type(x: Tensor, dtype: ms.Type) -> Tensor:
    """`x` itself if it has this type, or else its cast.

    There is no `if`: MindSpore fails to compile a branch that a Cell shares with its `bprop`.
    """
    return (cast_v3, _unchanged)[int(x.dtype == dtype)](x, dtype)


def _unchanged(x: Tensor, dtype: ms.Type) -> Tensor:
    return x


# A 310P has no built-in operator for bfloat16, so the rules below give those none.


def _gradient(options: CastOptions) -> Gradient:
    dst, round_mode = options.dst, options.round_mode
    if not TYPES[dst].is_float:
        return Gradient(_zeros_back)

    def cast_back_unless_clamped(x: Tensor, out: Tensor, dout: Tensor) -> Any:
        if not has_gradient(x.dtype):
            return (no_gradient(x),)
        wide = ms.float64 if ms.float64 in (x.dtype, dout.dtype) else ms.float32
        gradient = unless_clamped(in_type(dout, wide), in_type(x, wide), dst, round_mode)
        return (in_type(gradient, x.dtype),)

    return Gradient(cast_back_unless_clamped, (0,)) if options.saturate else Gradient(_cast_back)


def _zeros_back(x: Tensor, out: Tensor, dout: Tensor) -> Any:
    if x.dtype != ms.bfloat16:
        return (no_gradient(x),)
    return (cast_v3(mint.zeros(x.shape, dtype=ms.int8), x.dtype),)


def _cast_back(x: Tensor, out: Tensor, dout: Tensor) -> Any:
    if not has_gradient(x.dtype):
        return (no_gradient(x),)
    return (in_type(dout, x.dtype),)


def unless_clamped(gradient: Tensor, values: Tensor, dst: str, round_mode: str | None) -> Tensor:
    """Zero where casting `values` to `dst` overflows. Both tensors are float32, or float64."""
    least, most, zero = _kept_range(values.dtype, dst, round_mode)
    beyond = mint.logical_or(mint.gt(values, most), mint.gt(least, values))
    # A 310P takes infinity for its largest number, even in `mint.isinf`, but `isfinite` tests bits.
    not_nan = mint.gt(mint.abs(values), zero)
    infinite = mint.logical_and(mint.logical_not(mint.isfinite(values)), not_nan)
    return mint.where(mint.logical_or(beyond, infinite), zero, gradient)


def _kept_range_tensors(dtype: ms.Type, dst: str, round_mode: str | None) -> tuple[Tensor, ...]:
    wide = TYPE_NAMES[dtype]
    thresholds = np.array([*overflow_thresholds(dst, round_mode, wide), 0], wide)
    return tuple(Tensor(np.array(each)) for each in np.nextafter(thresholds, 0, dtype=wide))


_kept_range = Shared(_kept_range_tensors)
