"""float16 products have bfloat16's range, against float64 on the same operands."""

import mindspore as ms
import numpy as np
import pytest
from mindspore import nn, ops

from ms_cast_v3 import amp
from ms_cast_v3.amp import _arithmetic, _convolutions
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
def test_what_is_not_finite_spreads_as_in_float32(bad):
    x, weight, dy = eighths(3, 4, seed=1), eighths(5, 4, seed=2) + 2, eighths(3, 5, seed=3) + 2
    x[1, 2] = bad
    y, dx, dweight = pull_back(dense(weight), x, dy)
    np.testing.assert_array_equal(y, rounded(x @ weight.T))
    np.testing.assert_array_equal(dx, dy @ weight)
    np.testing.assert_array_equal(dweight, dy.T @ x)


@pytest.mark.parametrize(
    "build",
    [
        lambda: nn.Conv2d(4, 6, 3, stride=2),
        lambda: nn.Conv2d(4, 6, (2, 3), group=2, dilation=2, pad_mode="valid"),
        lambda: nn.Conv2dTranspose(4, 6, 3, stride=2, pad_mode="pad", padding=1),
    ],
)
@pytest.mark.parametrize("size", [1e-30, 1e30])
def test_a_convolution_and_its_gradients(build, size):
    plain, mixed = build(), build()
    mixed.weight.set_data(plain.weight)
    samples = np.float32([1, 1e-4, 1e4]).reshape(3, 1, 1, 1) * np.float32(size)
    x = normal(3, 4, 7, 8) * samples * np.float32([1, 4, 16, 64]).reshape(4, 1, 1)
    dy = normal(*plain(ms.Tensor(x)).shape, seed=1) / np.float32(size)

    got = pull_back(amp.auto_mixed_precision(mixed, "float16"), x, dy)

    for pair in zip(got, pull_back(plain, x, dy)):
        assert row_errors(*pair).max() < 0.01


def test_a_tiny_gradient_penalty_reaches_the_weights():
    def penalty_gradients(network):
        def penalty(x):
            return (ms.grad(network)(x) ** 2).sum() * 1e-9

        return ms.grad(penalty, None, network.trainable_params()[:1])(ms.Tensor(normal(5, 8)))

    (got,) = penalty_gradients(amp.auto_mixed_precision(perceptron(), "float16"))
    assert relative_error(got.asnumpy(), penalty_gradients(perceptron())[0].asnumpy()) < 2**-5


def test_an_operator_package_without_scaled_cast_gives_the_same_bits(monkeypatch):
    x = ms.Tensor(normal(7, 9) * SIZES[:, None])
    results = []
    for scaled in (_arithmetic.scaled_cast, _arithmetic._multiply_then_cast):
        monkeypatch.setattr(_arithmetic, "_scaled_cast", lambda scaled=scaled: scaled)
        results.append([each.asnumpy() for each in _arithmetic.RowScales(8, 0).narrow(x, (1,))])
    np.testing.assert_array_equal(results[0][0], results[1][0])
    norms = np.linalg.norm(np.float64(results[0][0]), axis=1)
    assert ((norms > 127.9) & (norms < 256.1)).all()


@pytest.mark.parametrize("kind", [ops.MaxPool, ops.AvgPool])
def test_the_pooling_of_a_310p_has_the_built_in_gradient(kind):
    x, dy = eighths(2, 3, 5, 6, seed=1), eighths(2, 3, 3, 3, seed=2) * np.float32(2**-70)
    layer = (nn.MaxPool2d if kind is ops.MaxPool else nn.AvgPool2d)(2, 2, "same")
    got = pull_back(_convolutions.ScaledPool(kind(2, 2, "same")), x, dy)
    for pair in zip(got, pull_back(layer, x, dy)):
        np.testing.assert_array_equal(*pair)


def test_a_tiny_tangent_gets_through_jvp():
    x, weight = eighths(2, 4, seed=1), eighths(3, 4, seed=2)
    tangent = ms.jvp(dense(weight), ms.Tensor(x), ms.Tensor(x * np.float32(2**-40)))[1]
    np.testing.assert_array_equal(tangent.asnumpy(), x @ weight.T * 2**-40)
