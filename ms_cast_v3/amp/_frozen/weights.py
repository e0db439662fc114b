"""A frozen weight as a product wants it: float16 values and a unit for each row, or FP8 codes.

Its Parameter is a placeholder, which asks one of these classes for the published values.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import reduce
from itertools import count
from operator import add
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Parameter, Tensor, ops

from ..._core import cpu, cpu_product
from ..._core.bits import Bits
from ..._core.options import Block
from ..._mindspore.tensors import Shape, to_bits, to_tensor
from ..._ops.product import multiply, widen
from . import graph
from .operators import answer

_PAD_TO = 16
_BAND_ELEMENTS = 1 << 20
#: A value that float16 cannot hold beside its row's largest costs 12 bytes.
_MOST_STRAYS = 1 / 16
_LEAST_UNIT_OF_NORMALS = -126 + 24
_SIGN = np.uint16(0x8000)

_numbers = count()


class FrozenWeight:
    """A matrix of `shape`: a weight with more axes keeps its first, and the rest are merged."""

    #: Whether `approximate` gives every bit.
    is_exact = False

    def __init__(
        self, shape: Shape, compute: str, operand: graph.Operand, *tensors: Tensor
    ) -> None:
        self.whole_shape, self.compute = shape, compute
        self.shape = shape[0], math.prod(shape[1:])
        self._operand, self.tensors = operand, tuple(map(_as_parameter, tensors))
        self._in_graphs: dict[bool, graph.Frozen] = {}

    def array(self) -> Bits:
        raise NotImplementedError

    def tensor(self) -> Tensor:
        return self.approximate() if self.is_exact else Tensor(self.array())

    def operand(self) -> tuple[Tensor, Tensor]:
        """The float16 values, padded, and each row's unit."""
        values, units = self._operand.narrow(self.tensors)
        return values, units

    def approximate(self) -> Tensor:
        """In float32, as a product sees it: the tiniest values of a row may be zero."""
        return widen(*self.operand(), self.shape[1], ms.float32).reshape(self.whole_shape)

    def times(self, x: Tensor, bias: Tensor | None, transposed: bool) -> Tensor:
        """`x @ self + bias`, or the same with `self.T`. It has no gradient."""
        if self.compute == "float16":
            return multiply(x, *self.operand(), self.shape[1], bias, transpose_b=transposed)
        (values, units), (rows, columns) = self.operand(), self.shape
        product, bands = ops.MatMul(transpose_b=transposed), list(_bands(rows, columns))
        # A band at a time, so that a vocabulary's table is never whole in float32.
        wide = (widen(values[band], units[band], columns, ms.float32) for band in bands)
        if len(bands) == 1:
            y = product(x, self.approximate())
        elif transposed:
            y = ops.cat([product(x, each) for each in wide], 1)
        else:
            y = reduce(add, (product(x[:, band], each) for band, each in zip(bands, wide)))
        return y if bias is None else y + bias

    def answer(self, operator: Any, arguments: tuple[Any, ...]) -> Tensor | None:
        return answer(operator, arguments, self)

    def in_graphs(self, recomputed: bool) -> graph.Frozen:
        if recomputed not in self._in_graphs:
            linear = graph.frozen_linear(self._operand, self.shape[1], self.compute, recomputed)
            made = graph.Frozen(self.tensors, self.whole_shape, self._operand, linear)
            self._in_graphs[recomputed] = made
        return self._in_graphs[recomputed]


def _as_parameter(tensor: Tensor) -> Parameter:
    """A graph would copy a plain tensor into itself. It tells parameters apart by name."""
    parameter = Parameter(Tensor(np.float32(0)), f"ms_cast_v3.frozen.{next(_numbers)}", False)
    parameter.data = tensor  # The constructor would copy it.
    return parameter


def _padded(*lengths: int) -> tuple[int, ...]:
    return tuple(length + -length % _PAD_TO for length in lengths)


def _bands(rows: int, columns: int) -> Iterator[slice]:
    step = max(_BAND_ELEMENTS // columns, 1)
    return (slice(first, min(first + step, rows)) for first in range(0, rows, step))


def _widened(values: Bits, units: Bits) -> Bits:
    """The float32 values. Unlike the kernel that widens a product, this keeps a zero's sign."""
    wide = cpu.cast(np.ascontiguousarray(values), "float16", "float32").view(np.float32)
    # NumPy would flush subnormal results on a thread where MindSpore has asked for that.
    is_tiny = units < _LEAST_UNIT_OF_NORMALS
    tiny = np.ldexp(wide[is_tiny].astype(np.float64), units[is_tiny, None])
    np.ldexp(wide, units[:, None], out=wide)
    wide[is_tiny] = cpu.cast(tiny, "float64", "float32").view(np.float32)
    return wide


class Narrowed(FrozenWeight):
    """A bfloat16 or float16 weight. The few values that scaling would change are kept aside."""

    @classmethod
    def of(cls, bits: Bits, dtype: str, compute: str) -> Narrowed | None:
        """None for a table with NaN or infinity, or with too wide a range in its rows."""
        matrix = bits.reshape(len(bits), -1)
        rows, columns = matrix.shape
        values, units = np.zeros(_padded(rows, columns), np.uint16), np.empty(rows, np.int32)
        places, strays, has_minus_zero = [], [], False
        for band in _bands(rows, columns):
            wide = cpu.cast(matrix[band], dtype, "float32")
            if not np.isfinite(wide.view(np.float32)).all():
                return None
            (narrow,), (units[band],) = cpu_product.narrow(wide[None], "float32")
            narrow |= matrix[band] & _SIGN
            values[band, :columns] = narrow
            lost = np.flatnonzero(_widened(narrow, units[band]).view(np.uint32) != wide)
            places.append(lost + band.start * columns)
            strays.append(wide.ravel()[lost].view(np.float32))
            has_minus_zero |= bool((narrow == _SIGN).any())
        if sum(map(len, places)) > max(_MOST_STRAYS * bits.size, _PAD_TO):
            return None
        tensors = to_tensor(values, "float16", copy=False), Tensor(units)
        weight = cls(bits.shape, compute, graph.as_held(), *tensors)
        weight._places, weight._strays = np.concatenate(places), np.concatenate(strays)
        weight.is_exact = not (has_minus_zero or weight._places.size)
        return weight

    _places: Bits
    _strays: Bits

    def array(self) -> Bits:
        (rows, columns), (values, units) = self.shape, self.tensors
        wide = _widened(to_bits(values)[:rows, :columns], units.asnumpy())
        wide.ravel()[self._places] = self._strays
        return wide.reshape(self.whole_shape)


class Coded(FrozenWeight):
    """FP8 codes and a scale for each block. One cast makes the float16 values on each use."""

    dtype: str
    block: Block
    _scale: Bits

    @classmethod
    def of(cls, codes: Bits, dtype: str, scale: Bits, block: Block, compute: str) -> Coded | None:
        """None if a value is NaN or infinite."""
        (rows, columns), height = codes.shape, block[0]
        units = np.empty(rows, np.int32)
        for band in _bands(rows, columns):
            scales = scale[np.arange(band.start, band.stop) // height]
            wide = cpu.scaled_cast(codes[band], dtype, scales, "float32", block=(1, block[1]))
            if not np.isfinite(wide.view(np.float32)).all():
                return None
            (units[band],) = cpu_product.narrow(wide[None], "float32")[1]
        # The rows of a block share its scale, and so a unit.
        shared = np.maximum.reduceat(units, range(0, rows, height))
        largest = np.finfo(np.float32).max
        with np.errstate(over="ignore"):  # Only a block of zeros has so large a quotient.
            quotients = np.ldexp(scale, -shared[:, None]).clip(-largest, largest)
        shape = _padded(rows, columns)
        grid = [-(-length // side) for length, side in zip(shape, block)]
        tensors = (
            to_tensor(_extended(codes, shape), "uint8", copy=False),
            Tensor(_extended(quotients, grid)),
            Tensor(shared.repeat(height)[:rows]),
        )
        weight = cls(codes.shape, compute, graph.from_codes(dtype, block), *tensors)
        weight.dtype, weight.block, weight._scale = dtype, block, scale
        return weight

    def array(self) -> Bits:
        rows, columns = self.shape
        codes = np.ascontiguousarray(to_bits(self.tensors[0])[:rows, :columns])
        bits = cpu.scaled_cast(codes, self.dtype, self._scale, "float32", block=self.block)
        return bits.view(np.float32)


def _extended(array: Bits, shape: Any) -> Bits:
    margins = [(0, wanted - length) for wanted, length in zip(shape, array.shape)]
    return np.pad(array, margins) if np.any(margins) else array
