"""Conversions for fmod's type promotion, which knows one type more than CastV3: float64."""

from __future__ import annotations

import mindspore as ms
from mindspore import Tensor

from .._core.entries import FLOAT64_ENTRY
from .._mindspore.graph import Shared, is_float, zeros_like
from .._mindspore.operator import Operator, Shape
from .cast import cast_v3, in_type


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
        super().__init__(
            "CastV3", FLOAT64_ENTRY, str(dtype), _convert_back, cpu_entry="CastFloat64"
        )
        self.init_attrs = {"dtype": dtype}

    def infer_dtype(self, x: ms.Type) -> ms.Type:
        return self._result_type

    def infer_shape(self, x: Shape) -> Shape:
        return x


def _convert_back(x: Tensor, out: Tensor, dout: Tensor) -> tuple[Tensor]:
    if not is_float(x.dtype):
        return (zeros_like(x),)
    return (converted(dout, x.dtype),)


_primitive = Shared(_CastFloat64)
