"""What a 310P lacks in every type, or leaves to its AI CPU, once bfloat16 is enabled.

tests/route/test_composed.py runs these. The references are NumPy's, in float64.
"""

import mindspore as ms
import ml_dtypes
import numpy as np
import pytest
from mindspore import mint, nn, ops

from ms_cast_v3 import enable_bfloat16
from simulator.counting import count
from tests.support.modes import pullback, run

FLOATS = {"float32": np.float32, "bfloat16": ml_dtypes.bfloat16, "float16": np.float16}
every_float = pytest.mark.parametrize("dtype", FLOATS)
both_modes = pytest.mark.parametrize("mode", ["pynative", "graph"])


@pytest.fixture(autouse=True, scope="module")
def _enabled():
    enable_bfloat16()


def rounded(values, dtype):
    return np.asarray(values).astype(FLOATS[dtype]).astype(np.float64)


def draw(shape, dtype, seed=0):
    return rounded(np.random.default_rng(seed).normal(size=shape), dtype)


def tensor(values, dtype):
    return ms.Tensor(np.float32(values), getattr(ms, dtype))


def values_of(x):
    return x.float().asnumpy().astype(np.float64)


@both_modes
@every_float
@pytest.mark.parametrize(("padding", "by_frequency"), [(None, False), (0, True), (-2, False)])
def test_an_embedding_s_gradient_is_summed_in_float32(mode, dtype, padding, by_frequency):
    # Summed in bfloat16, the 300 terms of row 0 or 3 would stop counting at 256.
    indices = np.int64([[3] * 300 + [0] * 300, [4, 1] * 300]).T
    dy = np.round(draw((*indices.shape, 5), dtype) * 4) / 8 + 1
    expected = np.zeros((6, 5))
    np.add.at(expected, indices, dy)
    if by_frequency:
        expected /= np.maximum(np.bincount(indices.ravel(), minlength=6), 1)[:, None]
    if padding is not None:
        expected[padding] = 0
    rows = ms.Tensor(indices)

    def embed(table):
        return mint.nn.functional.embedding(rows, table, padding, scale_grad_by_freq=by_frequency)

    (table,) = run(mode, pullback(embed), tensor(np.ones((6, 5)), dtype), tensor(dy, dtype))
    np.testing.assert_array_equal(values_of(table), rounded(expected, dtype))


def three_steps(mode, dtype, make_optimizer, step):
    """Each step starts from the chip's own state, so the reference may differ by one rounding."""
    weights = [
        ms.Parameter(tensor(draw(shape, dtype), dtype), f"{shape}") for shape in [(4, 9), ()]
    ]
    optimizer, states = make_optimizer(weights)
    for number, size in enumerate([1, 0.05, 0.3], start=1):
        gradients = [rounded(size * draw(each.shape, dtype, number), dtype) for each in weights]
        before = [[values_of(x) for x in each] for each in zip(weights, *states)]
        run(mode, optimizer, tuple(tensor(each, dtype) for each in gradients))
        for after, gradient, state in zip(zip(weights, *states), gradients, before):
            for result, expected in zip(after, step(number, gradient, *state)):
                limits = ml_dtypes.finfo(FLOATS[dtype])
                error = {"rtol": float(limits.eps) / 2 + 2e-6, "atol": 1e-7}
                np.testing.assert_allclose(values_of(result), expected, **error)


@both_modes
@every_float
@pytest.mark.parametrize(("beta1", "amsgrad", "maximize"), [(0.9, False, False), (0.0, True, True)])
def test_mint_s_adamw(mode, dtype, beta1, amsgrad, maximize):
    rate, beta2, epsilon, decay = 0.125, 1 - 2.0 ** (-2 if amsgrad else -10), 1e-3, 0.25

    def make_optimizer(weights):
        adamw = mint.optim.AdamW(
            weights, rate, (beta1, beta2), epsilon, decay, amsgrad, maximize=maximize
        )
        largest = [adamw.param_groups[0]["max_exp_avg_sq"]] if amsgrad else []
        return adamw, [adamw.exp_avg, adamw.exp_avg_sq, *largest]

    def step(number, gradient, weight, mean, square, largest=0):
        mean = beta1 * mean + (1 - beta1) * (-gradient if maximize else gradient)
        square = beta2 * square + (1 - beta2) * gradient**2
        largest = np.maximum(largest, square)
        change = mean / (1 - beta1**number) / (np.sqrt(largest / (1 - beta2**number)) + epsilon)
        return weight - rate * (change + decay * weight), mean, square, largest

    three_steps(mode, dtype, make_optimizer, step)


@both_modes
@every_float
def test_adam_weight_decay(mode, dtype):
    rate, beta1, beta2, epsilon, decay = 0.125, 0.875, 1 - 2**-10, 2**-10, 0.25

    def make_optimizer(weights):
        adam = nn.AdamWeightDecay(weights, rate, beta1, beta2, epsilon, decay)
        return adam, [adam.moments1, adam.moments2]

    def step(_, gradient, weight, mean, square):
        mean = beta1 * mean + (1 - beta1) * gradient
        square = beta2 * square + (1 - beta2) * gradient**2
        return weight - rate * (mean / (np.sqrt(square) + epsilon) + decay * weight), mean, square

    three_steps(mode, dtype, make_optimizer, step)


@both_modes
@pytest.mark.parametrize("loss", [ops.cross_entropy, mint.nn.functional.cross_entropy])
def test_the_gradient_of_a_language_model_s_loss_stays_on_the_ai_core(mode, loss):
    logits, labels = draw((4, 49152), "float32"), np.int32([49151, -100, 0, 7])
    expected = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
    expected[range(4), labels] -= 1
    expected *= (labels >= 0)[:, None] / 3

    def loss_of(x, labels):
        return loss(x, labels)

    gradient, results = ms.grad(loss_of), []
    arguments = tensor(logits, "float32"), ms.Tensor(labels)
    launches = count(lambda: results.append(run(mode, gradient, *arguments)))
    np.testing.assert_allclose(values_of(results[0]), expected, rtol=1e-5, atol=1e-7)
    assert {"IndexAdd", "NLLLossBackward"} & set(launches.names)
    assert not [name for name in launches.names if "AI CPU" in name]


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize(("axis", "shape"), [(-1, (2, 3, 1)), (2, (2, 3, 2)), (0, (1, 3, 4))])
def test_scatter_add_leaves_its_input_alone(dtype, axis, shape):
    x, terms = draw((2, 3, 4), dtype), draw(shape, dtype, 1)
    indices = np.random.default_rng(0).integers(x.shape[axis], size=shape)
    expected, places = x.copy(), list(np.indices(shape))
    places[axis] = indices
    np.add.at(expected, tuple(places), terms)
    given = tensor(x, dtype)
    result = mint.scatter_add(given, axis, ms.Tensor(indices), tensor(terms, dtype))
    np.testing.assert_allclose(values_of(result), rounded(expected, dtype), rtol=1e-6)
    np.testing.assert_array_equal(values_of(given), x)


def test_scatter_add_counts_a_negative_index_from_the_end_of_its_own_line():
    x, terms = tensor(np.zeros((3, 3)), "float32"), tensor([[1], [2], [3]], "float32")
    result = mint.scatter_add(x, 1, ms.Tensor([[2], [-1], [-3]]), terms)
    assert result.tolist() == [[0, 0, 1], [0, 0, 2], [3, 0, 0]]
