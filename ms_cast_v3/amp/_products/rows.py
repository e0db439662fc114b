"""A layer multiplies the last axis of a tensor of any rank and float type."""

from __future__ import annotations

import mindspore as ms
from mindspore import Tensor, ops

from ..._ops.cast import in_type


def as_rows(x: Tensor) -> Tensor:
    return in_type(x if x.ndim == 2 else ops.reshape(x, (-1, x.shape[-1])), ms.float32)


def in_shape_of(y: Tensor, x: Tensor) -> Tensor:
    return y if x.ndim == 2 else ops.reshape(y, x.shape[:-1] + y.shape[-1:])
