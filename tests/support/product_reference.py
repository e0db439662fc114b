"""What NarrowOperand and WidenProduct must give, in float64 NumPy. It shares no code with them.

A unit is an exponent: a line of an operand is about its float16 values times 2**unit.
"""

import ml_dtypes
import numpy as np

LEAST_UNIT = -1024
#: The unit of a line with a NaN or an infinity. Anything from POISONED up is read as that, so that
#: it survives the addition of other units.
NOT_FINITE, POISONED = 1 << 24, 1 << 20
#: Other exponents are clamped to this magnitude as they are read.
REACH = 4096

_FLOATS = {"float16": np.float16, "bfloat16": ml_dtypes.bfloat16, "float32": np.float32}
_BITS = {"float16": np.uint16, "bfloat16": np.uint16, "float32": np.uint32}
_NAN = {"bfloat16": 0x7FC0, "float32": 0x7FC00000}


def _values(bits, dtype):
    with np.errstate(invalid="ignore"):
        return np.asarray(bits).view(_FLOATS[dtype]).astype(np.float32).astype(np.float64)


def _exponents(given):
    given = np.atleast_2d(np.asarray(given, np.int64))
    return np.clip(given, -REACH, REACH), given >= POISONED


def narrow(bits, dtype, shifts=0, least=LEAST_UNIT, by_columns=False, pad_to=1):
    """The float16 bits and the int32 units of [batches, rows, columns].

    A line is a row, or a column. `shifts` broadcasts to [batches, length of a line], and `least` to
    [batches, lines].
    """
    x = _values(bits, dtype)
    x = x.swapaxes(1, 2) if by_columns else x
    (shifts, bad_shifts), (least, bad_least) = _exponents(shifts), _exponents(least)
    shifts = shifts[:, None, :]
    bad = ~np.isfinite(x).all(2) | bad_shifts.any(1, keepdims=True) | bad_least
    x = np.where(bad[..., None], 0, x)
    tops = np.where(x == 0, LEAST_UNIT, np.frexp(x)[1] + shifts - 15).max(2, initial=LEAST_UNIT)
    units = np.maximum(tops, least)
    with np.errstate(under="ignore"):
        y = np.ldexp(x, (shifts - units[..., None]).astype(np.int32))
    y = np.where(abs(y) < 2.0**-14, 0, y).astype(np.float16)
    y = y.swapaxes(1, 2) if by_columns else y
    y = np.pad(y, [(0, 0), *((0, -length % pad_to) for length in y.shape[1:])])
    units = np.where(bad, NOT_FINITE, units).astype(np.int32)
    return np.ascontiguousarray(y).view(np.uint16), units


def widen(bits, dtype, row_units, column_units, bias, shape, target):
    """The `target` bits of the first `shape` = (rows, columns) of each matrix of a product.

    The units broadcast to [batches, rows] and [batches, columns], the float32 `bias` to `shape`.
    The scaled value is rounded to float32, then the sum is, and last the result to `target`.
    """
    product = _values(bits, dtype)[:, : shape[0], : shape[1]]
    (rows, bad_rows), (columns, bad_columns) = _exponents(row_units), _exponents(column_units)
    bad = bad_rows[:, :, None] | bad_columns[:, None, :] | ~np.isfinite(product)
    with np.errstate(all="ignore"):
        y = np.ldexp(product, (rows[:, :, None] + columns[:, None, :]).astype(np.int32))
        y = y.astype(np.float32) + np.asarray(bias, np.float32)
        y = np.where(y == 0, np.float32(0), y)  # A zero sum is +0.
        rounded = y.astype(_FLOATS[target]).view(_BITS[target])
    return np.where(bad | np.isnan(y), _NAN[target], rounded).astype(_BITS[target])
