"""The CPU's NarrowOperand and WidenProduct on every variant, bit for bit against the reference."""

import itertools
import re

import numpy as np
import pytest

from ms_cast_v3._core.cpu_product import narrow, widen
from tests.cpu import product_cases
from tests.support import product_reference
from tests.support.product_reference import LEAST_UNIT, POISONED
from tests.support.reference import assert_same_bits

ONES = np.ones((2, 3, 4), np.float32)


def assert_same_operand(got, expected):
    np.testing.assert_array_equal(got[1], expected[1], strict=True)
    assert_same_bits(got[0], expected[0], "float16")


@pytest.mark.parametrize("by_columns", [False, True])
@pytest.mark.parametrize("dtype", product_cases.NARROWED_TYPES)
def test_narrow(dtype, by_columns, each_variant):
    for arguments in product_cases.narrow_cases(dtype, by_columns):
        expected = product_reference.narrow(*arguments)
        for _ in each_variant():
            assert_same_operand(narrow(*arguments), expected)


@pytest.mark.parametrize(("src", "dst"), product_cases.WIDENED_PAIRS)
def test_widen(src, dst, each_variant):
    for arguments in product_cases.widen_cases(src, dst):
        expected = product_reference.widen(*arguments)
        for _ in each_variant():
            assert_same_bits(widen(*arguments), expected, dst)


@pytest.mark.parametrize("by_columns", [False, True])
def test_every_row_length_writes_its_elements_and_no_more(by_columns):
    random = np.random.default_rng(0)
    for rows, columns, pad_to in itertools.product((0, 3, 16), [*range(35), 257], (1, 16)):
        x = random.normal(size=(2, rows, columns)).astype(np.float32).view(np.uint32)
        arguments = x, "float32", [[0], [POISONED * (x.size == 0)]], LEAST_UNIT, by_columns, pad_to
        expected = product_reference.narrow(*arguments)
        memory = np.full(expected[0].size + 64, 0xA5A5, np.uint16)
        assert_same_operand(narrow(*arguments, out=memory[31:-33]), expected)
        assert {*memory[:31], *memory[-33:]} == {0xA5A5}

        arguments = expected[0], "float16", 1, 2, 0.5, (rows, columns), "bfloat16"
        memory = np.full(x.size + 64, 0xA5A5, np.uint16)
        got = widen(*arguments, out=memory[31:-33])
        assert_same_bits(got, product_reference.widen(*arguments), "bfloat16")
        assert {*memory[:31], *memory[-33:]} == {0xA5A5}


@pytest.mark.usefixtures("three_threads")
@pytest.mark.parametrize("by_columns", [False, True])
def test_operands_large_enough_to_bypass_the_cache(by_columns):
    x, dtype, shifts, *options = product_cases.large_narrow_case((2, 101, 528), by_columns)
    y, units = product_reference.narrow(x, dtype, shifts, *options)
    got = narrow(np.tile(x, (50, 1, 1)), dtype, np.tile(shifts, (50, 1)), *options)
    assert (got[0].reshape(50, *y.shape) == y).all()
    assert (got[1].reshape(50, *units.shape) == units).all()


@pytest.mark.usefixtures("three_threads")
def test_products_large_enough_to_bypass_the_cache():
    x, src, rows, columns, *options = product_cases.large_widen_case(2, 101, 528)
    y = product_reference.widen(x, src, rows, columns, *options)
    units = np.tile(rows, (40, 1)), np.tile(columns, (40, 1))
    assert (widen(np.tile(x, (40, 1, 1)), src, *units, *options).reshape(40, *y.shape) == y).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"bits": ONES[0]}, "x must have the shape (batches, rows, columns), not (3, 4)"),
        ({"dtype": "int32"}, "NarrowOperand does not take int32"),
        ({"shifts": [1, 2, 3]}, "shifts of shape (3,) does not broadcast to (2, 4)"),
        ({"shifts": [1, 2, 3, 4], "by_columns": True}, "does not broadcast to (2, 3)"),
        ({"least": np.zeros((2, 2, 3))}, "least of shape (2, 2, 3) does not broadcast to (2, 3)"),
        ({"pad_to": 0}, "pad_to is 1 or 16, not 0"),
        ({"out": ONES.view(np.uint16)[0]}, "out overlaps an input"),
    ],
)
def test_narrow_refuses(arguments, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        narrow(**{"bits": ONES, "dtype": "float32", **arguments})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": "float16"}, "WidenProduct does not turn float32 into float16"),
        ({"shape": (3, 5)}, "a product of shape (2, 3, 4) holds no result of shape (2, 3, 5)"),
        ({"row_units": [1, 2]}, "row_units of shape (2,) does not broadcast to (2, 3)"),
        ({"column_units": [[1]] * 3}, "column_units of shape (3, 1) does not broadcast to (2, 4)"),
        ({"bias": [1, 2, 3]}, "bias of shape (3,) does not broadcast to (3, 4)"),
        ({"out": ONES}, "out overlaps an input"),
    ],
)
def test_widen_refuses(arguments, message):
    valid = {"row_units": 0, "column_units": 0, "bias": 0, "shape": (3, 4), "target": "float32"}
    with pytest.raises(ValueError, match=re.escape(message)):
        widen(ONES, "float32", **{**valid, **arguments})
