"""Values and gradients of prepared layers, against NumPy and against float32 networks."""

import mindspore as ms
import numpy as np
import pytest
from mindspore import mint, nn, ops

from ms_cast_v3 import amp
from tests.amp.networks import (
    MODES,
    Mixture,
    Tied,
    eighths,
    in_mode,
    normal,
    perceptron,
    pull_back,
    relative_error,
    seeded,
)

EVERY_WAY = [(compute, mode) for compute in ("float32", "float16") for mode in MODES]


@pytest.mark.parametrize(("compute", "mode"), EVERY_WAY)
@pytest.mark.parametrize(("layer", "batch"), [(nn.Dense, (5,)), (mint.nn.Linear, (2, 3))])
def test_a_linear_layer_keeps_what_its_compute_type_holds(layer, batch, compute, mode):
    x, weight, dy = eighths(*batch, 6, seed=1), eighths(4, 6, seed=2), eighths(*batch, 4, seed=3)
    bias = eighths(4, seed=4)
    weight[0, 0] = 1 + 2**-10  # float16 keeps this, where bfloat16 would drop it.
    network = layer(6, 4, weight_init=ms.Tensor(weight), bias_init=ms.Tensor(bias))
    amp.auto_mixed_precision(network, compute)

    y, dx, dweight, dbias = pull_back(network, x, dy, mode)

    np.testing.assert_array_equal(y, x @ weight.T + bias, strict=True)
    np.testing.assert_array_equal(dx, dy @ weight, strict=True)
    np.testing.assert_array_equal(dweight, dy.reshape(-1, 4).T @ x.reshape(-1, 6), strict=True)
    np.testing.assert_array_equal(dbias, dy.reshape(-1, 4).sum(0), strict=True)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "geometry",
    [
        {"kernel_size": 3, "has_bias": True},
        {"kernel_size": (2, 3), "stride": 2},
        {"kernel_size": 3, "stride": (2, 1), "pad_mode": "pad", "padding": (1, 0, 2, 1)},
        {"kernel_size": 2, "dilation": 2, "pad_mode": "valid", "group": 2},
    ],
    ids=str,
)
def test_a_convolution_has_the_gradients_of_the_built_in_one(geometry, mode):
    plain, mixed = (nn.Conv2d(4, 6, **geometry) for _ in range(2))
    for layer in (plain, mixed):
        for seed, parameter in enumerate(layer.trainable_params()):
            parameter.set_data(ms.Tensor(eighths(*parameter.shape, seed=seed)))
    x = eighths(2, 4, 7, 8, seed=5)
    dy = eighths(*plain(ms.Tensor(x)).shape, seed=6)

    y, *gradients = pull_back(amp.auto_mixed_precision(mixed), x, dy, mode)

    expected_y, *expected = pull_back(plain, x, dy)
    np.testing.assert_array_equal(y, expected_y)
    for got, wanted in zip(gradients, expected):
        np.testing.assert_array_equal(got, wanted, strict=True)


@pytest.mark.parametrize(("compute", "mode"), EVERY_WAY)
def test_a_network_stays_close_to_float32(compute, mode):
    x, dy = normal(8, 2, 6, 6), normal(8, 5, seed=1)
    plain, mixed = (seeded(Mixture()).set_train() for _ in range(2))

    got = pull_back(amp.auto_mixed_precision(mixed, compute), x, dy, mode)

    errors = [relative_error(*pair) for pair in zip(got, pull_back(plain, x, dy))]
    assert 2**-14 < max(errors) < 2**-5
    # A backward pass that ran the normalisation again would update its statistics twice.
    statistics = (network.norm.moving_variance.asnumpy() for network in (mixed, plain))
    assert relative_error(*statistics) < 2**-9


def test_a_graph_has_pynative_s_bits_in_every_product():
    def build():
        layers = nn.Dense(8, 20), nn.ReLU(), mint.nn.Linear(20, 17, False), nn.Dense(17, 4)
        return amp.auto_mixed_precision(seeded(nn.SequentialCell(*layers)), "float16")

    x, dy = normal(6, 8), normal(6, 4, seed=1)
    for pair in zip(*(pull_back(build(), x, dy, mode) for mode in MODES)):
        np.testing.assert_array_equal(*pair)


@pytest.mark.parametrize("mode", MODES)
def test_a_tied_embedding_sums_both_gradients(mode):
    ids, dy = np.array([[1, 4, 1], [10, 0, 4]], np.int32), normal(2, 3, 11)
    plain, mixed = seeded(Tied()), amp.auto_mixed_precision(seeded(Tied()))

    got, expected = pull_back(mixed, ids, dy, mode), pull_back(plain, ids, dy)

    assert max(relative_error(*pair) for pair in zip(got[2:], expected[2:])) < 2**-5


@pytest.mark.parametrize("mode", MODES)
def test_the_backward_pass_uses_the_forward_pass_s_dropout_mask(mode):
    layer = nn.Dense(64, 64, weight_init=ms.Tensor(np.eye(64, dtype=np.float32)), has_bias=False)
    network = amp.auto_mixed_precision(nn.SequentialCell(layer, nn.Dropout(p=0.5), nn.ReLU()))
    ones = np.ones((2, 64), np.float32)

    y, dx, _ = pull_back(network.set_train(), ones, ones, mode)

    assert set(y.flat) == {0, 2}
    np.testing.assert_array_equal(dx, y)


class Compiled(nn.Cell):
    def __init__(self):
        super().__init__()
        self.body = perceptron()

    @ms.jit
    def construct(self, x):
        return self.body(x)


def recomputed(**options):
    network = nn.SequentialCell([perceptron()])
    network[0].recompute(**options)
    return network


@pytest.mark.parametrize(
    ("build", "mode"),
    [
        (Compiled, "pynative"),
        (recomputed, "pynative"),
        (lambda: recomputed(use_reentrant=False), "pynative"),
        (recomputed, "graph"),
    ],
    ids=["jit", "recompute", "recompute-hooks", "recompute-graph"],
)
def test_it_works_with_jit_and_recompute(build, mode):
    x, dy = normal(2, 5, 8), normal(2, 5, 4, seed=1)
    got = pull_back(amp.auto_mixed_precision(build(), "float16"), x, dy, mode)
    errors = [relative_error(*pair) for pair in zip(got, pull_back(perceptron(), x, dy))]
    assert 2**-14 < max(errors) < 2**-6


@pytest.mark.parametrize("compute", ["float32", "float16"])
def test_a_graph_takes_any_batch_size(compute):
    network, expected = amp.auto_mixed_precision(perceptron(), compute), perceptron()
    step = ms.jit(ms.grad(network), dynamic=1)
    for rows in (2, 3, 5):
        x = ms.Tensor(normal(rows, 8))
        assert relative_error(step(x).asnumpy(), ms.grad(expected)(x).asnumpy()) < 2**-6


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("dtype", [ms.float16, ms.bfloat16], ids=str)
def test_an_input_may_be_narrow(dtype, mode):
    network = amp.auto_mixed_precision(perceptron())
    x = ms.Tensor(eighths(3, 8, seed=0))
    with in_mode(mode):
        dx = ms.grad(network)(x.astype(dtype))
    assert dx.dtype == dtype
    assert relative_error(dx.float().asnumpy(), ms.grad(perceptron())(x).asnumpy()) < 2**-6


def test_a_gradient_penalty_reaches_the_weights():
    def penalty_gradients(network):
        def penalty(x):
            return (ms.grad(network)(x) ** 2).sum()

        gradients = ms.grad(penalty, None, network.trainable_params()[:3])(ms.Tensor(normal(5, 8)))
        return [gradient.asnumpy() for gradient in gradients]

    got = penalty_gradients(amp.auto_mixed_precision(perceptron()))
    assert max(relative_error(*pair) for pair in zip(got, penalty_gradients(perceptron()))) < 2**-5


@pytest.mark.parametrize("mode", MODES)
def test_a_confidently_wrong_sigmoid_keeps_its_gradient(mode):
    layer = nn.Dense(4, 1, weight_init="zeros", bias_init=7.0)
    network = amp.auto_mixed_precision(nn.SequentialCell(layer, nn.Sigmoid()))
    loss = nn.WithLossCell(network, nn.BCELoss(reduction="mean"))
    with in_mode(mode):
        (gradient,) = ms.grad(loss, None, [layer.bias])(ops.ones((2, 4)), ops.zeros((2, 1)))
    assert gradient.item() == pytest.approx(1 / (1 + np.exp(-7)), rel=1e-3)


class ChangesInPlace(nn.Cell):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Dense(4, 4), nn.Dense(4, 4)

    def construct(self, x):
        y = self.first(x)
        with ms._no_grad():
            y[0] = 3.001  # On the CPU, this leaves the tensor's version as it was.
        return self.second(y) + ops.sin(y * 1) + ops.cos(y)


def test_a_result_that_is_changed_in_place_is_not_taken_for_its_old_self():
    x, dy = normal(2, 4), normal(2, 4, seed=1)
    got = pull_back(amp.auto_mixed_precision(seeded(ChangesInPlace())), x, dy)
    expected = pull_back(seeded(ChangesInPlace()), x, dy)
    assert max(relative_error(*pair) for pair in zip(got, expected)) < 2**-5


@pytest.mark.parametrize("layer", [lambda: nn.Dense(4, 4), lambda: nn.Conv1d(4, 4, 1)])
def test_overwriting_a_weight_that_the_backward_pass_needs_is_an_error(layer):
    network = amp.auto_mixed_precision(layer())

    def overwrites(x):
        y = network(x)
        with ms._no_grad():
            network.weight.copy_(network.weight * 2)
        return y

    with pytest.raises(RuntimeError, match="modified by an in-place operation"):
        ms.grad(overwrites)(ms.Tensor(normal(1, 4, 4))).asnumpy()


def test_an_empty_batch_gives_gradients_of_zero():
    layer = amp.auto_mixed_precision(nn.Dense(4, 3), "float16")
    pull_back(layer, normal(2, 4), normal(2, 3))  # Leaves other values in the memory pool.
    _, dx, dweight, dbias = pull_back(layer, normal(0, 4), normal(0, 3))
    assert dx.shape == (0, 4)
    np.testing.assert_array_equal(dweight, np.zeros((3, 4), np.float32), strict=True)
    np.testing.assert_array_equal(dbias, np.zeros(3, np.float32), strict=True)
