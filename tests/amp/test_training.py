"""Optimizers, Model.train and loss scaling."""

import mindspore as ms
import numpy as np
import pytest
from mindspore import nn

from ms_cast_v3 import amp
from ms_cast_v3._mindspore import internals
from ms_cast_v3.amp._device import blocking
from tests.amp.networks import MODES, in_mode, normal, perceptron, relative_error

X, TARGET = normal(16, 8), normal(16, 4, seed=1)


def flat_weights(network):
    return np.concatenate([each.asnumpy().ravel() for each in network.trainable_params()])


@pytest.mark.parametrize(
    ("optimizer", "mode"),
    [
        (lambda weights: nn.Momentum(weights, 0.2, 0.9), "pynative"),
        (lambda weights: nn.Momentum(weights, 0.2, 0.9), "graph"),
        (lambda weights: nn.AdamWeightDecay(weights, 0.02, eps=1e-3), "pynative"),
        (lambda weights: nn.Adam(weights, 0.02, eps=1e-3), "graph"),
    ],
)
def test_model_train_follows_float32(optimizer, mode):
    def travelled(network):
        start = flat_weights(network)
        data = ms.dataset.NumpySlicesDataset((X, TARGET), shuffle=False).batch(8)
        model = ms.Model(network, nn.MSELoss(), optimizer(network.trainable_params()))
        model.train(3, data, dataset_sink_mode=False)
        return flat_weights(network) - start

    with in_mode(mode):
        mixed = travelled(amp.auto_mixed_precision(perceptron()))

    assert 0 < relative_error(mixed, travelled(perceptron())) < 2**-5


class ScaledStep(nn.Cell):
    def __init__(self, network, scale):
        super().__init__()
        self.with_loss = nn.WithLossCell(network, nn.MSELoss())
        self.scaler = ms.amp.DynamicLossScaler(scale, scale_factor=2**8, scale_window=100)
        self.optimizer = nn.SGD(network.trainable_params(), 0.1)
        self.gradient = ms.grad(self.scaled_loss, None, self.optimizer.parameters)

    def scaled_loss(self, x, target):
        return self.scaler.scale(self.with_loss(x, target))

    def construct(self, x, target):
        gradients = self.gradient(x, target)
        finite = ms.amp.all_finite(gradients)
        if finite:
            self.optimizer(self.scaler.unscale(gradients))
        self.scaler.adjust(finite)
        return finite


@pytest.mark.parametrize("mode", MODES)
def test_a_loss_scaler_skips_an_infinite_batch_and_takes_any_scale(mode):
    network, plain = amp.auto_mixed_precision(perceptron(), "float16"), perceptron()
    start = flat_weights(network)
    step, batch = ScaledStep(network, 2.0**40), (ms.Tensor(X), ms.Tensor(TARGET))
    spoiled = np.where(X[3, 3] == X, np.inf, X)

    with in_mode(mode):
        assert not step(ms.Tensor(spoiled), batch[1])
        np.testing.assert_array_equal(flat_weights(network), start)
        assert step.scaler.scale_value.asnumpy() == 2**32
        assert step(*batch)

    assert ScaledStep(plain, 1.0)(*batch)
    assert relative_error(flat_weights(network) - start, flat_weights(plain) - start) < 2**-6


def test_an_exception_in_a_product_leaves_no_setting_changed():
    network = amp.auto_mixed_precision(nn.Dense(8, 4), "float16")
    with pytest.raises(ValueError, match=r"shape \(4, 8\) cannot take an input of shape \(16, 4\)"):
        network(ms.Tensor(TARGET))
    with pytest.raises(ZeroDivisionError), blocking():
        _ = 1 / (not internals.launches_block())
    assert not internals.launches_block()
