"""A prepared layer on a 310P, whose float16 arithmetic saturates and which has no bfloat16 one."""

import mindspore as ms
import numpy as np
import pytest
from mindspore import mint, nn

from ms_cast_v3 import amp, scaled_cast
from ms_cast_v3._mindspore.tensors import to_tensor
from ms_cast_v3.amp import _arithmetic, _products
from tests.amp.networks import MODES, bfloat16_bits, eighths, in_mode
from tests.support.modes import FunctionCell

X, WEIGHT, DY = eighths(3, 4, seed=1), eighths(2, 4, seed=2), eighths(3, 2, seed=3)


def dense(weight):
    return amp.auto_mixed_precision(nn.Dense(4, 2, ms.Tensor(weight), has_bias=False))


def gradients(layer, x, dy, mode):
    operation = ms.ops.GradOperation(get_all=True, get_by_list=True, sens_param=True)
    pullback = operation(layer, ms.ParameterTuple(layer.trainable_params()))
    with in_mode(mode):
        (dx,), dweights = FunctionCell(pullback)(ms.Tensor(x), ms.Tensor(dy))
    return [each.asnumpy() for each in (dx, *dweights)]


def test_the_chip_s_own_product_hides_an_overflow():
    x = ms.Tensor([[np.inf, 1], [300, 300]], ms.float16)
    assert mint.matmul(x, x).asnumpy().max() == 65504


@pytest.mark.parametrize("mode", MODES)
def test_a_layer_and_its_gradients_are_exact(mode):
    layer = dense(WEIGHT * np.float32(1 + 2**-10))
    with in_mode(mode):
        np.testing.assert_array_equal(layer(ms.Tensor(X)).asnumpy(), X @ WEIGHT.T, strict=True)
    dx, dweight = gradients(layer, X, DY, mode)
    np.testing.assert_array_equal(dx, DY @ WEIGHT, strict=True)
    np.testing.assert_array_equal(dweight, DY.T @ X, strict=True)


@pytest.mark.parametrize("mode", MODES)
def test_a_frozen_weight_passes_gradients_on(mode, tmp_path, monkeypatch):
    monkeypatch.setattr(_products, "BLOCK_ELEMENTS", 4)
    path = str(tmp_path / "layer.ckpt")
    ms.save_checkpoint(
        [{"name": "weight", "data": to_tensor(bfloat16_bits(WEIGHT), "bfloat16")}], path
    )
    layer = dense(np.zeros_like(WEIGHT))
    amp.load_frozen(layer, path)
    assert layer.weight.dtype == ms.bfloat16
    np.testing.assert_array_equal(gradients(layer, X, DY, mode)[0], DY @ WEIGHT, strict=True)


@pytest.mark.parametrize("mode", MODES)
def test_rows_of_any_size_keep_their_digits(mode):
    sizes = np.float32(2.0 ** np.array([[-100], [0], [100]]))
    layer = dense(WEIGHT)
    with in_mode(mode):
        y = layer(ms.Tensor(X * sizes)).asnumpy()
    np.testing.assert_array_equal(y, X @ WEIGHT.T * sizes)
    dx, dweight = gradients(layer, X * 2.0**20, DY * 2.0**-100, mode)
    np.testing.assert_array_equal(dx, DY @ WEIGHT * 2.0**-100)
    np.testing.assert_array_equal(dweight, DY.T @ X * 2.0**-80)


@pytest.mark.parametrize("bad", [np.inf, np.nan])
def test_what_is_not_finite_shows_in_its_own_row_and_in_the_gradients(bad):
    x, dy, layer = X.copy(), DY.copy(), dense(WEIGHT)
    x[0, 1] = dy[2, 0] = bad

    y = layer(ms.Tensor(x)).asnumpy()
    dx, dweight = gradients(layer, x, dy, "pynative")

    with np.errstate(invalid="ignore"):
        for got, expected in ((y, x @ WEIGHT.T), (dx, dy @ WEIGHT), (dweight, dy.T @ x)):
            np.testing.assert_array_equal(np.isfinite(got), np.isfinite(expected))


def test_float32_compute_becomes_float16_with_one_warning():
    network = nn.SequentialCell(nn.Dense(4, 4), nn.Dense(4, 2))
    with pytest.warns(UserWarning, match="no float32 matrix product") as caught:
        amp.auto_mixed_precision(network, "float32")
    assert len(caught) == 1
    runs = amp.explain(network, ms.Tensor(X)).products
    assert [(run.precision, run.protected) for run in runs] == [("float16", True)] * 2


def test_an_excluded_layer_keeps_its_range_and_is_not_rounded():
    layer = nn.Dense(1, 1, "ones", has_bias=False)
    x = np.float32([[2.0**20 + 2.0**10], [2.0**-40]])
    amp.auto_mixed_precision(layer, exclude=layer)
    np.testing.assert_array_equal(layer(ms.Tensor(x)).asnumpy(), x)


@pytest.mark.parametrize("mode", MODES)
def test_a_tiny_gradient_gets_through_pooling(mode):
    x, dy = np.float32([[[[1, 4], [-1e9, 2]]]]), np.float32([[[[2.0**-60]]]])
    (dx,) = gradients(amp.auto_mixed_precision(nn.MaxPool2d(2, 2)), x, dy, mode)
    np.testing.assert_array_equal(dx, (x == 4) * dy)


def test_the_scaling_uses_the_scaled_cast_operator():
    assert _arithmetic._scaled_cast() is scaled_cast


def test_a_loss_inside_the_network_compiles():
    def gradient(mode):
        loss = nn.SoftmaxCrossEntropyWithLogits(sparse=True, reduction="mean")
        layer = nn.Dense(4, 2, ms.Tensor(WEIGHT), has_bias=False)
        network = amp.auto_mixed_precision(nn.WithLossCell(layer, loss))
        with in_mode(mode):
            return ms.value_and_grad(network)(ms.Tensor(X), ms.Tensor([0, 1, 1], ms.int32))[1]

    np.testing.assert_allclose(*(gradient(mode).asnumpy() for mode in MODES), atol=1e-3)
