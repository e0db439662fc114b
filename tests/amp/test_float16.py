"""float16 products have bfloat16's range, against float64 on the same operands."""

import mindspore as ms
import numpy as np
import pytest
from mindspore import nn

from ms_cast_v3 import amp
from tests.amp.networks import (
    MODES,
    eighths,
    normal,
    perceptron,
    pull_back,
    relative_error,
    rounded,
)

SIZES = np.float32(10.0 ** np.arange(-30, 31, 10))


def row_errors(got, expected):
    got, expected = (np.float64(each).reshape(len(each), -1) for each in (got, expected))
    return np.linalg.norm(got - expected, axis=1) / np.linalg.norm(expected, axis=1)


def dense(weight):
    layer = nn.Dense(*weight.shape[::-1], ms.Tensor(np.float32(weight)), has_bias=False)
    return amp.auto_mixed_precision(layer, "float16")


@pytest.mark.parametrize("mode", MODES)
def test_rows_and_gradients_from_1e_minus_30_to_1e30(mode):
    x, dy = normal(7, 300) * SIZES[:, None], normal(7, 20, seed=1) / SIZES[:, None]
    weight = normal(20, 300, seed=2)

    y, dx, _ = pull_back(dense(weight), x, dy, mode)

    assert row_errors(y, np.float64(x) @ weight.T).max() < 0.01
    assert row_errors(dx, np.float64(dy) @ weight).max() < 0.01


def test_a_weight_and_its_gradient_may_be_of_any_size():
    x, dy = normal(40, 30), normal(40, 7, seed=1) / SIZES
    weight = normal(7, 30, seed=2) * SIZES[:, None]

    y, _, dweight = pull_back(dense(weight), x, dy)

    assert row_errors(y.T, np.float64(weight) @ x.T).max() < 0.01
    assert row_errors(dweight, np.float64(dy).T @ x).max() < 0.01


@pytest.mark.parametrize(
    ("x", "weight"),
    [
        (2.0**127, 2.0**-110),
        (2.0**-120, 2.0**120),
        (2.0**-60, 2.0**-66),
        (0, 2.0**100),
        (1.99, 1.99),
    ],
)
@pytest.mark.parametrize("length", [1, 4096])
def test_parallel_vectors_reach_the_bound_and_the_ends_of_the_range(x, weight, length):
    x, weight = (rounded(np.full((1, length), each)) for each in (x / length**0.5, weight))
    y = dense(weight)(ms.Tensor(x)).asnumpy()
    np.testing.assert_allclose(y, x.astype(float) @ weight.astype(float).T, rtol=2**-8)


def test_a_few_large_values_do_not_drown_a_long_row():
    """Scaling by the largest value has to leave room for a sum of 50,000 such, and loses this."""
    dy = np.abs(normal(2, 50000)) * np.float32(1e-5)
    weight = np.abs(normal(50000, 4, seed=1))
    dy[:, 0], weight[0] = 1, 0
    dx = pull_back(dense(weight), normal(2, 4), dy)[1]
    assert row_errors(dx, np.float64(dy) @ weight).max() < 0.01


@pytest.mark.parametrize("bad", [np.inf, -np.inf, np.nan])
def test_what_is_not_finite_shows_in_all_that_it_reaches(bad):
    x, weight, dy = eighths(3, 4, seed=1), eighths(5, 4, seed=2) + 2, eighths(3, 5, seed=3) + 2
    x[1, 2] = bad
    y, dx, dweight = pull_back(dense(weight), x, dy)
    assert np.isnan(y[1]).all()
    np.testing.assert_array_equal(y[::2], x[::2] @ weight.T)
    np.testing.assert_array_equal(dx, dy @ weight)
    assert np.isnan(dweight[:, 2]).all()


def test_a_massive_token_leaves_the_weight_s_gradient_whole():
    x, dy = normal(40, 30), normal(40, 7, seed=1)
    x[3] *= 1e6
    dy[3] /= 1e6
    dweight = pull_back(dense(normal(7, 30, seed=2)), x, dy)[2]
    assert row_errors(dweight.T, np.float64(x).T @ dy).max() < 0.002


def test_a_tiny_gradient_penalty_reaches_the_weights():
    def penalty_gradients(network):
        def penalty(x):
            return (ms.grad(network)(x) ** 2).sum() * 1e-9

        return ms.grad(penalty, None, network.trainable_params()[:1])(ms.Tensor(normal(5, 8)))

    (got,) = penalty_gradients(amp.auto_mixed_precision(perceptron(), "float16"))
    assert relative_error(got.asnumpy(), penalty_gradients(perceptron())[0].asnumpy()) < 2**-5


def test_a_graph_refuses_to_differentiate_the_gradient_of_a_float16_product():
    """That product has no gradient of its own, and MindSpore must not take it for zero."""
    x = ms.Tensor(eighths(2, 4, seed=1))
    with pytest.raises(RuntimeError):
        ms.jvp(dense(eighths(3, 4, seed=2)), x, x)
