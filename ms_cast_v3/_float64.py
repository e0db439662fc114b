"""Conversions for fmod's type promotion, which knows one type more than CastV3: float64."""

from __future__ import annotations

from functools import cache

import mindspore as ms
from mindspore import Tensor, ops

from ._cast import cast_v3, in_type, is_float, zeros_like
from ._custom import Operator, Shape, device_target


def converted(x: Tensor, dtype: ms.Type) -> Tensor:
    """`x` in `dtype`, rounded to nearest if need be. float64 converts to float types only."""
    if x.dtype == dtype:
        return x
    if dtype == ms.float64:
        return _step(in_type(x, ms.float32 if is_float(x.dtype) else ms.int64), dtype)
    if x.dtype == ms.float64:
        return _step(x, dtype)
    return cast_v3(x, dtype)


def _step(x: Tensor, dtype: ms.Type) -> Tensor:
    if _on_cpu():
        return _primitive(dtype)(x)
    # The AI Core has no float64 conversion, so CANN's own operator does it.
    if dtype == ms.float64:
        return ops.cast(x, dtype)
    return in_type(ops.cast(x, ms.float32), dtype)


class _CastFloat64(Operator):
    """To or from float64 on the CPU, where MindSpore's cast flushes subnormals in graphs."""

    def __init__(self, dtype: ms.Type) -> None:
        self._result_type = dtype
        super().__init__("CastV3", "CastFloat64", variant=str(dtype), bprop=_convert_back)
        self.init_attrs = {"dtype": dtype}

    def infer_dtype(self, x: ms.Type) -> ms.Type:
        return self._result_type

    def infer_shape(self, x: Shape) -> Shape:
        return x


def _convert_back(x: Tensor, out: Tensor, dout: Tensor) -> tuple[Tensor]:
    if not is_float(x.dtype):
        return (zeros_like(x),)
    return (converted(dout, x.dtype),)


_primitive = ops.constexpr(cache(_CastFloat64), name="cast_float64")


@ops.constexpr
def _on_cpu() -> bool:
    return device_target() == "CPU"
