"""Stand-ins for MindSpore's 2-D convolutions, and for its pooling on a 310P."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from mindspore import Tensor, nn, ops

from .._mindspore import internals
from .._mindspore.graph import Shared
from .._ops.cast import in_type
from ._arithmetic import RowScales
from ._autograd import Multiply
from ._precision import Precision
from ._products import Convolution, TransposedConvolution
from ._storage import BackwardCell, Held, Internal

_GEOMETRY = ("out_channel", "kernel_size", "pad_mode", "pad", "stride", "dilation", "group")


class _Transposed(Internal):
    def __init__(self, product: TransposedConvolution) -> None:
        super().__init__()
        self.multiply = Multiply(product)

    def construct(self, x: Tensor, weight: Tensor, shape: Any) -> Tensor:
        return self.multiply(x, weight, None, shape)

    __call__ = construct


def convolution(primitive: ops.Primitive, precision: Precision) -> nn.Cell | None:
    """What multiplies as this Conv2D or its transpose does, if there is such a thing."""
    arguments = primitive.init_attrs
    if arguments["data_format"] != "NCHW" or arguments.get("pad_list") is not None:
        return None
    geometry = {name: arguments[name] for name in _GEOMETRY}
    if isinstance(primitive, ops.Conv2D):
        return Multiply(Convolution(precision, geometry))
    return _Transposed(TransposedConvolution(precision, geometry))


def _pair(value: Any) -> tuple[int, ...]:
    values = tuple(value) if isinstance(value, (tuple, list)) else (value,)
    return values * 2 if len(values) == 1 else values


def mint_convolution(precision: Precision) -> Callable[..., Held]:
    """Finds the product for a weight's shape, and `mint`'s stride, padding, dilation and groups."""

    def make(shape: Any, stride: Any, padding: Any, dilation: Any, groups: int) -> Held:
        rows, columns = _pair(padding)
        pad = (rows, rows, columns, columns)
        values = (shape[0], shape[2:], "pad", pad, _pair(stride), _pair(dilation), groups)
        return Held(Multiply(Convolution(precision, dict(zip(_GEOMETRY, values)))))

    return Shared(make, "the weight's shape", "stride", "padding", "dilation", "groups")


class _PoolGradient(BackwardCell):
    def __init__(self, pool: ops.Primitive) -> None:
        super().__init__()
        kind = internals.MaxPoolGrad if type(pool) is ops.MaxPool else internals.AvgPoolGrad
        self.gradient, self.scales = kind(**pool.init_attrs), RowScales(bits=8, undone_early=0)

    def construct(self, x: Tensor, y: Tensor, dy: Tensor) -> Tensor:
        narrow, undo = self.scales.narrow(dy, (1, 2, 3))
        return self.scales.scaled(self.gradient(x, y, in_type(narrow, x.dtype)), undo, x.dtype)


class ScaledPool(Internal):
    """A 310P pools in float16, so the gradient is scaled on its way through.

    The values are not, since a mask of -1e9 under a maximum would set the scale.
    """

    def __init__(self, pool: ops.Primitive) -> None:
        super().__init__()
        self.pool, self.gradient = pool, _PoolGradient(pool)

    def construct(self, x: Tensor) -> Tensor:
        return self.pool(x)

    def bprop(self, x: Tensor, out: Tensor, dout: Tensor) -> tuple[Tensor]:
        return (self.gradient(x, out, dout),)
