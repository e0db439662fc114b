"""A frozen weight in a graph, which takes the tensors that hold it and never its Parameter."""

from __future__ import annotations

import math
from functools import cache
from typing import Any

import mindspore as ms
from mindspore import Tensor, mint, nn, ops

from ..._core.options import Block
from ..._mindspore.graph import on_ascend
from ..._mindspore.tensors import Shape
from ..._ops.product import multiply, widen
from ..._ops.scaled_cast import scaled_cast
from .._products.graph import with_bias
from .._saving.graph import BackwardCell, shared


@ms.jit_class
class Operand:
    """Makes the narrow operand of a weight's tensors. `after` holds that work back in a graph."""

    def narrow(self, tensors: Any) -> Any:
        return tensors

    def after(self, tensors: Any, earlier: Tensor) -> Any:
        return tensors


@ms.jit_class
class _FromCodes(Operand):
    def __init__(self, dtype: str, block: Block) -> None:
        self.src_type, self.block = dtype, block

    def narrow(self, tensors: Any) -> Any:
        codes, scale, units = tensors
        values = scaled_cast(codes, scale, ms.float16, block=self.block, src_type=self.src_type)
        return values, units

    def after(self, tensors: Any, earlier: Tensor) -> Any:
        return self.narrow((tensors[0], ops.depend(tensors[1], earlier), tensors[2]))


as_held, from_codes = cache(Operand), cache(_FromCodes)


def look_up(values: Tensor, units: Tensor, ids: Tensor, columns: int) -> Tensor:
    """Rows of a narrow operand, in float32. The units have no padding, so a bad index fails."""
    flat = ops.stop_gradient(ids).reshape(-1)
    rows = widen(_pick(values, flat), _pick(units, flat), columns, ms.float32)
    return rows.reshape(ids.shape + (columns,))  # noqa: RUF005


def _pick(table: Tensor, ids: Tensor) -> Tensor:
    """On Ascend, `gather` would be compiled for each shape, but the CPU has no `index_select`."""
    return mint.index_select(table, 0, ids) if on_ascend() else ops.gather(table, ids, 0)


class Frozen(nn.Cell):
    """One weight, and what a layer can do with it."""

    def __init__(self, tensors: Any, shape: Shape, operand: Operand, linear: nn.Cell) -> None:
        super().__init__(auto_prefix=False)
        self.tensors = ms.ParameterTuple(tensors)
        self.whole_shape, self.columns = shape, math.prod(shape[1:])
        self.operand, self.linear = operand, linear
        self.hyper_map = ops.HyperMap()

    def construct(self, x: Tensor, bias: Tensor | None) -> Tensor:
        # Given the tuple whole, MindSpore would copy each weight on every use.
        return self.linear(x, self.hyper_map(ops.stop_gradient, self.tensors), bias)

    def rows(self, ids: Tensor) -> Tensor:
        values, units = self.operand.after(self.tensors, ids)
        return ops.stop_gradient(look_up(values, units, ids, self.columns))

    def approximate(self) -> Tensor:
        values, units = self.operand.narrow(self.tensors)
        return ops.stop_gradient(widen(values, units, self.columns, ms.float32)).reshape(
            self.whole_shape
        )


@cache
def frozen_linear(operand: Operand, columns: int, compute: str, recomputed: bool) -> nn.Cell:
    return shared(_Linear(operand, columns, compute), recomputed)


class _Linear(nn.Cell):
    def __init__(self, operand: Operand, columns: int, compute: str) -> None:
        super().__init__()
        self.operand, self.columns, self.in_float16 = operand, columns, compute == "float16"
        self.gradients = _Gradients(operand, columns, compute)

    def construct(self, x: Tensor, tensors: Any, bias: Tensor | None) -> Tensor:
        values, units = self.operand.after(tensors, x)
        if self.in_float16:
            return multiply(x, values, units, self.columns, bias, transpose_b=True)
        weight = widen(values, ops.depend(units, x), self.columns, ms.float32)
        return with_bias(ops.MatMul(transpose_b=True)(x, weight), bias)

    def bprop(self, x: Tensor, tensors: Any, bias: Tensor | None, out: Any, dout: Tensor) -> Any:
        return self.gradients(tensors, bias, dout)


class _Gradients(BackwardCell):
    def __init__(self, operand: Operand, columns: int, compute: str) -> None:
        super().__init__()
        self.operand, self.columns, self.in_float16 = operand, columns, compute == "float16"

    def construct(self, tensors: Any, bias: Tensor | None, dy: Tensor) -> Any:
        values, units = self.operand.after(tensors, dy)
        if self.in_float16:
            dx = multiply(dy, values, units, self.columns)
        else:
            dx = ops.MatMul()(dy, widen(values, ops.depend(units, dy), self.columns, ms.float32))
        return dx, tensors, None if bias is None else mint.sum(dy, 0)
