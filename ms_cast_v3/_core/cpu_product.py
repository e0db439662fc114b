"""The CPU kernels of a protected product's two halves, on NumPy arrays. No MindSpore import.

A unit is an exponent: a line of an operand is about its float16 values times 2**unit.
"""

from __future__ import annotations

import ctypes
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from .cpu import FIELDS, Array, check, dense, element_type, library, output

#: The unit of a line of zeros.
LEAST_UNIT = -1024


def narrow(
    bits: Array,
    dtype: str,
    shifts: ArrayLike = 0,
    least: ArrayLike = LEAST_UNIT,
    by_columns: bool = False,
    pad_to: int = 1,
    *,
    out: Array | None = None,
) -> tuple[Array, Array]:
    """The float16 patterns and the int32 units of `bits`, of shape (batches, rows, columns).

    A line is a row, or a column. Its elements are first multiplied by 2**shifts, which broadcasts
    to (batches, a line's length). `least` broadcasts to (batches, lines), and no unit is below it.
    Rows and columns are padded with zeros to a multiple of `pad_to`, which is 1 or 16.
    """
    x = _matrices("x", bits, dtype)
    if pad_to not in (1, 16):
        raise ValueError(f"pad_to is 1 or 16, not {pad_to}")
    batches, rows, columns = x.shape
    inputs = x, _exponents(shifts), _exponents(least)
    y = _output(
        out, "float16", (batches, rows + -rows % pad_to, columns + -columns % pad_to), inputs
    )
    units = np.empty((batches, columns if by_columns else rows), np.int32)
    arrays = [id(each) + FIELDS for each in (*inputs, y, units)]
    check(library().ms_cast_v3_narrow(*arrays, element_type(dtype).cann, bool(by_columns), pad_to))
    return y, units


def widen(
    bits: Array,
    dtype: str,
    row_units: ArrayLike,
    column_units: ArrayLike,
    bias: ArrayLike,
    shape: tuple[int, int],
    target: str,
    *,
    out: Array | None = None,
) -> Array:
    """The `target` patterns of the first `shape` = (rows, columns) of each matrix of a product.

    Each element is multiplied by two to the sum of its units, which broadcast to (batches, rows)
    and (batches, columns). Then `bias` is added: float32 values that broadcast to `shape`.
    """
    product = _matrices("the product", bits, dtype)
    added = np.asarray(bias, np.float32, order="C")
    inputs = product, _exponents(row_units), _exponents(column_units), added
    y = _output(out, target, (len(product), *shape), inputs)
    arrays = [id(each) + FIELDS for each in (*inputs, y)]
    check(library().ms_cast_v3_widen(*arrays, element_type(dtype).cann, element_type(target).cann))
    return y


def call(entry: str, arrays: Sequence[Array], dtypes: Sequence[str]) -> None:
    """Runs an entry of op_cpu/product_entries.cpp as a graph does, on dense inputs and outputs."""
    count = len(arrays)
    fields = [_Fields.from_address(id(each) + FIELDS) for each in arrays]
    data = (ctypes.c_void_p * count)(*[each.data for each in fields])
    ranks = (ctypes.c_int * count)(*[each.rank for each in fields])
    shapes = (ctypes.c_void_p * count)(*[each.shape for each in fields])
    names = (ctypes.c_char_p * count)(*[each.encode() for each in dtypes])
    if getattr(library(), entry)(count, data, ranks, shapes, names, None, None):
        raise RuntimeError(f"{entry} failed; the reason is on standard error")


class _Fields(ctypes.Structure):
    """The start of an Array of op_cpu/api.h."""

    _fields_ = (("data", ctypes.c_void_p), ("rank", ctypes.c_int), ("shape", ctypes.c_void_p))


def _matrices(role: str, bits: Array, dtype: str) -> Array:
    matrices = dense(role, bits, dtype)
    if matrices.ndim != 3:
        raise ValueError(f"{role} must have the shape (batches, rows, columns), not {bits.shape}")
    return matrices


def _exponents(given: ArrayLike) -> Array:
    return np.asarray(given, np.int32, order="C")


def _output(
    out: Array | None, dtype: str, shape: tuple[int, ...], inputs: tuple[Array, ...]
) -> Array:
    y = output(out, dtype, shape).reshape(shape)
    if out is not None and any(np.may_share_memory(y, each) for each in inputs):
        raise ValueError("out overlaps an input")
    return y
