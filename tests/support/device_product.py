"""Shorthand for running NarrowOperand and WidenProduct on the simulator."""

import numpy as np
from hypothesis import strategies as st

from simulator import Chip

from . import product_reference as reference
from .device import SOCS

LENGTHS = st.integers(1, 70) | st.sampled_from([96, 128, 197, 256, 513, 1040, 2050])


def both_chips(**settings):
    return [Chip(soc, **settings) for soc in SOCS]


def _exponents(given):
    return np.atleast_2d(np.asarray(given, np.int32)), "int32"


def narrow_on(
    chip, x, dtype, shifts=0, least=reference.LEAST_UNIT, by_columns=False, pad_to=1, offsets=None
):
    batches, *sides = x.shape
    outputs = [
        ((batches, *(side + -side % pad_to for side in sides)), "float16"),
        ((batches, sides[by_columns]), "int32"),
    ]
    inputs = [(x, dtype), _exponents(shifts), _exponents(least)]
    attrs = {"by_columns": by_columns, "pad_to": pad_to}
    return chip.run("NarrowOperand", inputs, outputs, attrs, offsets)


def widen_on(chip, product, dtype, row_units, column_units, bias, shape, target, offsets=None):
    bias = np.atleast_2d(np.asarray(bias, np.float32)), "float32"
    inputs = [(product, dtype), _exponents(row_units), _exponents(column_units), bias]
    attrs = {"rows": shape[0], "columns": shape[1]}
    return chip.run("WidenProduct", inputs, ((len(product), *shape), target), attrs, offsets)
