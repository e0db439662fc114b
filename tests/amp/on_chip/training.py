"""A prepared layer on a 310P, whose float16 arithmetic saturates and which has no bfloat16 one."""

import mindspore as ms
import numpy as np
import pytest
from mindspore import mint, nn

from ms_cast_v3 import amp
from ms_cast_v3._mindspore.tensors import to_tensor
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
def test_a_frozen_weight_passes_gradients_on(mode, tmp_path):
    path = str(tmp_path / "layer.ckpt")
    ms.save_checkpoint(
        [{"name": "weight", "data": to_tensor(bfloat16_bits(WEIGHT), "bfloat16")}], path
    )
    layer = dense(np.zeros_like(WEIGHT))
    amp.load_frozen(layer, path)
    assert layer.weight.dtype == ms.bfloat16
    np.testing.assert_array_equal(gradients(layer, X, DY, mode)[0], DY @ WEIGHT, strict=True)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("x", "weight", "dy"),
    [
        pytest.param(1e5, 1e-3, 1e-3, id="cast of the input"),
        pytest.param(1e-3, 1e5, 1e-3, id="cast of the weight"),
        pytest.param(1e-3, 1e-3, 1e5, id="cast of the gradient"),
        pytest.param(1, 1, np.nan, id="NaN in the gradient"),
        pytest.param(300, 300, 1e-3, id="forward product"),
        pytest.param(10, 10, 1e4, id="backward products"),
    ],
)
def test_an_overflow_makes_every_gradient_infinite(x, weight, dy, mode):
    layer = dense(np.full_like(WEIGHT, weight))
    for gradient in gradients(layer, np.full_like(X, x), np.full_like(DY, dy), mode):
        assert np.isinf(gradient).all()
