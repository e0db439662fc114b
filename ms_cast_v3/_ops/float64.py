"""Conversions for fmod's type promotion, which knows one type more than CastV3: float64."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

import mindspore as ms
from mindspore import Tensor, ops

from .._mindspore.operator import Operator, Shape, device_target
from .cast import cast_v3, in_type, is_float, zeros_like

if TYPE_CHECKING:
    from .._mindspore.ascend import Kernel


def converted(x: Tensor, dtype: ms.Type) -> Tensor:
    """`x` in `dtype`, rounded to nearest if need be. float64 converts to float types only."""
    if x.dtype == dtype:
        return x
    if dtype == ms.float64:
        return _primitive(dtype)(in_type(x, ms.float32 if is_float(x.dtype) else ms.int64))
    if x.dtype == ms.float64:
        return _primitive(dtype)(x)
    return cast_v3(x, dtype)


class _CastFloat64(Operator):
    """To or from float64. MindSpore's cast flushes subnormals in CPU graphs, and rounds twice."""

    def __init__(self, dtype: ms.Type) -> None:
        self._result_type = dtype
        super().__init__("CastV3", "CastFloat64", variant=str(dtype), bprop=_convert_back)
        self.init_attrs = {"dtype": dtype}

    def infer_dtype(self, x: ms.Type) -> ms.Type:
        return self._result_type

    def infer_shape(self, x: Shape) -> Shape:
        return x

    def _ascend_kernel(self) -> Kernel:
        from .._mindspore import ascend

        return ascend.float64_kernel()


def _convert_back(x: Tensor, out: Tensor, dout: Tensor) -> tuple[Tensor]:
    if not is_float(x.dtype):
        return (zeros_like(x),)
    return (converted(dout, x.dtype),)


@cache
def _shared_primitive(target: str, dtype: ms.Type) -> _CastFloat64:
    return _CastFloat64(dtype)


@ops.constexpr
def _primitive(dtype: ms.Type) -> _CastFloat64:
    return _shared_primitive(device_target(), dtype)
