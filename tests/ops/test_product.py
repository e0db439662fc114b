"""The protected product as `amp` calls it, against exact sums and the reference's halves."""

import itertools

import mindspore as ms
import ml_dtypes
import numpy as np
import pytest

from ms_cast_v3 import load_mindir
from ms_cast_v3._mindspore.tensors import to_bits, to_tensor
from ms_cast_v3._ops.product import linear_keeping, multiply, narrow, widen
from tests.support import product_reference as reference
from tests.support.modes import FunctionCell, graph_mode, run
from tests.support.tensors import assert_tensor

FLOATS = {"float32": np.float32, "bfloat16": ml_dtypes.bfloat16}


def _draw(shape, seed, spread=40):
    """Small integers times a power of two for each row, so that sums are exact in any order."""
    random = np.random.default_rng(seed)
    exponents = random.integers(-spread, spread + 1, (*shape[:-1], 1))
    return np.ldexp(random.integers(-15, 16, shape), exponents).astype(np.float32)


def _bits(values, dtype="float32"):
    values = np.ascontiguousarray(values).astype(FLOATS[dtype])
    return values.view(f"u{values.itemsize}")


def _tensor(values, dtype="float32"):
    return to_tensor(_bits(values, dtype), dtype)


def _swapped(values, wanted):
    return values.swapaxes(-1, -2) if wanted else values


def _exact(a, b):
    return a.astype(np.float64) @ b.astype(np.float64) + 0.0


def _assert_narrow(values, units, x):
    expected = reference.narrow(_bits(x).reshape(-1, *x.shape[-2:]), "float32", pad_to=16)
    assert_tensor(values, expected[0].reshape(x.shape[:-2] + expected[0].shape[1:]), "float16")
    assert_tensor(units, expected[1].view(np.uint32).reshape(x.shape[:-1]), "int32")


@pytest.mark.parametrize("dtype", FLOATS)
def test_narrowing_and_widening_give_a_matrix_back(dtype, mode):
    x = _draw((2, 5, 19), 0, spread=100)

    def there_and_back(x):
        values, units = narrow(x)
        return values, units, widen(values, units, 19, x.dtype)

    values, units, back = run(mode, there_and_back, _tensor(x, dtype))
    _assert_narrow(values, units, x)
    assert_tensor(back, _bits(x, dtype), dtype)


@pytest.mark.parametrize(
    "shape", [(1, 40, 33), (7, 1, 5), (16, 32, 16), (3, 101, 300, 70)], ids=str
)
def test_every_way_round_is_exact_far_beyond_float16(shape):
    *batch, rows, depth, columns = shape
    a, b = _draw((*batch, rows, depth), 1), _draw((*batch, columns, depth), 2).swapaxes(-1, -2)
    for transpose_a, transpose_b, is_narrow in itertools.product([False, True], repeat=3):
        # A row that is summed over has the unit, so there the columns must be alike.
        right = b if transpose_b else _draw(b.shape, 3, spread=0) * np.float32(2.0**40)
        stored = _tensor(_swapped(right, transpose_b))
        operand = (*narrow(stored), stored.shape[-1]) if is_narrow else (stored,)
        left = _tensor(_swapped(a, transpose_a))
        y = multiply(left, *operand, transpose_a=transpose_a, transpose_b=transpose_b)
        assert_tensor(y, _bits(_exact(a, right)), "float32")


def test_the_units_of_summed_rows_move_onto_the_other_operand():
    sizes = np.ldexp(1.0, np.random.default_rng(0).integers(-60, 60, (24, 1)))
    dy, x = _draw((24, 9), 1, spread=0) / sizes, _draw((24, 18), 2, spread=0) * sizes
    y = multiply(_tensor(dy), *narrow(_tensor(x)), 18, transpose_a=True)
    assert_tensor(y, _bits(_exact(dy.T, x)), "float32")


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_layer_keeps_its_narrow_copies_and_rounds_once(dtype, mode):
    x, weight = _draw((5, 33), 1, spread=3), _draw((18, 33), 2, spread=3)
    bias, result_type = _draw((18,), 3, spread=0), getattr(ms, dtype)

    def layer(x, weight, bias):
        alone = multiply(x, weight, bias=bias, transpose_b=True, dtype=result_type)
        return alone, linear_keeping(x, weight, bias, result_type)

    alone, (y, *kept) = run(mode, layer, _tensor(x, dtype), _tensor(weight), _tensor(bias))
    for each in (alone, y):
        assert_tensor(each, _bits(_exact(x, weight.T) + bias, dtype), dtype)
    _assert_narrow(*kept[:2], x)
    _assert_narrow(*kept[2:], weight)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_what_is_not_finite_shows_in_its_row_or_column_alone(value):
    a, b = _draw((4, 20), 1), _draw((6, 20), 2)
    expected = _exact(a, b.T)
    a[1, 7] = b[4, 19] = value
    expected[1] = expected[:, 4] = np.nan
    y = multiply(_tensor(a), _tensor(b), transpose_b=True)
    np.testing.assert_array_equal(y.asnumpy(), expected)


@pytest.mark.parametrize(("rows", "depth"), [(0, 4), (3, 0)])
def test_empty_operands(rows, depth):
    bias = np.arange(5.0)
    y = multiply(_tensor(np.ones((rows, depth))), _tensor(np.ones((depth, 5))), bias=_tensor(bias))
    assert_tensor(y, _bits(np.tile(bias, (rows, 1))), "float32")


@pytest.mark.parametrize(
    ("a", "b", "bias"), [((2, 3), (4, 5), 5), ((2, 3), (3, 5), 4), ((2, 2, 3), (3, 5), 5)]
)
def test_shapes_that_do_not_fit_are_refused(a, b, bias):
    with pytest.raises(ValueError, match="make no matrix product"):
        multiply(_tensor(np.ones(a)), _tensor(np.ones(b)), bias=_tensor(np.ones(bias)))


def test_a_graph_takes_a_dynamic_number_of_rows():
    weight = _draw((18, 33), 2)
    operand = narrow(_tensor(weight))

    def layer(x, values, units):
        return multiply(x, values, units, 33, transpose_b=True)

    with graph_mode():
        cell = FunctionCell(layer)
        cell.set_inputs(ms.Tensor(shape=[None, 33], dtype=ms.float32), *operand)
        for x in (_draw((rows, 33), rows) for rows in (1, 20)):
            assert_tensor(cell(_tensor(x), *operand), _bits(_exact(x, weight.T)), "float32")


def test_an_exported_graph_loads_and_runs():
    x, weight = _draw((5, 33), 1), _draw((18, 33), 2)

    def layer(x, weight):
        _, _, _, values, units = linear_keeping(x, weight, None, ms.float32)
        return multiply(x, values, units, 33, None, False, True)

    ms.export(FunctionCell(layer), _tensor(x), _tensor(weight), file_name="m", file_format="MINDIR")
    with graph_mode():
        y = ms.nn.GraphCell(load_mindir("m.mindir"))(_tensor(x), _tensor(weight))
    assert to_bits(y).tolist() == _bits(_exact(x, weight.T)).tolist()
