"""Runs both passes of a protected product on the device, stage by stage, beside the CPU."""

from __future__ import annotations

from typing import NamedTuple

import mindspore as ms
import numpy as np
from mindspore import Tensor

from .._core import cpu_product
from .._core.bits import Bits
from .._mindspore.tensors import to_bits
from .._ops.product import linear_keeping, multiply, narrow, widen
from ._cases import PRODUCT_ROWS

#: What one row of the input, and one of the result's gradient, is multiplied by.
_FACTORS = dict(zip(PRODUCT_ROWS, (1.0, 1e-30, 1e30, np.inf, np.nan)))
_ROWS, _INPUTS, _OUTPUTS = 37, 300, 21
_ERROR = 0.01

_NARROWING = "its integer and float16 conversions are those of its documents"
_WIDENING = "a float32 times a power of two is exact, and copies keep NaN"
_SUMS = "aclnnMatmul sums float16 operands in float32, and gives that sum"


class Fault(NamedTuple):
    what: str
    assumption: str


def first_fault(rows: str, seed: int) -> Fault | None:
    random = np.random.default_rng(seed)
    x, weight, dy = (
        random.standard_normal(shape, np.float32)
        for shape in ((_ROWS, _INPUTS), (_OUTPUTS, _INPUTS), (_ROWS, _OUTPUTS))
    )
    x[3] *= np.float32(_FACTORS[rows])
    dy[5] *= np.float32(_FACTORS[rows])
    try:
        return _of_the_halves(x) or _of_both_passes(x, weight, dy)
    except RuntimeError as error:
        if "does not give a float32 result" not in str(error):  # The library's own trial.
            raise
        return Fault("the card gives no float32 result from float16 operands", _SUMS)


def _of_the_halves(x: Bits) -> Fault | None:
    values, units = narrow(Tensor(x))
    bits, exponents = cpu_product.narrow(x[None], "float32", pad_to=16)
    if not (np.array_equal(to_bits(values), bits[0]) and units.tolist() == exponents[0].tolist()):
        return Fault("NarrowOperand's bits are not the CPU's", _NARROWING)
    wide = cpu_product.widen(bits, "float16", exponents, 0, 0, (_ROWS, _INPUTS), "float32")[0]
    found = widen(values, units, x.shape[1], ms.float32).asnumpy()
    if not np.array_equal(found, wide.view(np.float32), equal_nan=True):
        return Fault("WidenProduct's bits are not the CPU's", _WIDENING)
    return None


def _of_both_passes(x: Bits, weight: Bits, dy: Bits) -> Fault | None:
    y, *copies = linear_keeping(Tensor(x), Tensor(weight), None, ms.float32)
    dx = multiply(Tensor(dy), copies[2], copies[3], _INPUTS)
    dweight = multiply(Tensor(dy), copies[0], copies[1], _INPUTS, transpose_a=True)
    for name, found, left, right in (
        ("the result", y, x, weight.T),
        ("the input's gradient", dx, dy, weight),
        ("the weight's gradient", dweight, dy.T, x),
    ):
        with np.errstate(all="ignore"):
            expected, got = left.astype(float) @ right.astype(float), found.asnumpy()
            errors, norms = (np.linalg.norm(each, axis=1) for each in (got - expected, expected))
        is_right = np.where(np.isfinite(norms), errors <= _ERROR * norms, np.isnan(got).all(1))
        if not is_right.all():
            return Fault(f"row {is_right.argmin()} of {name} is wrong", _SUMS)
    return None
