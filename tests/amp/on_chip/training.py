"""A prepared layer on a 310P, whose float16 arithmetic saturates and which has no bfloat16 one."""

import mindspore as ms
import numpy as np
import pytest
from mindspore import mint, nn
from mindspore.nn.utils import no_init_parameters

from ms_cast_v3 import amp
from ms_cast_v3._mindspore.placeholder import holder_of
from ms_cast_v3._mindspore.tensors import to_tensor
from simulator.counting import count
from tests.amp.networks import (
    MODES,
    Pullback,
    bfloat16_bits,
    eighths,
    in_mode,
    normal,
    relative_error,
    save_in_bfloat16,
    seeded,
)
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
    layer = dense(WEIGHT)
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
    assert holder_of(layer.weight) is not None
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
            assert not np.isfinite(got[~np.isfinite(expected)]).any()
    np.testing.assert_array_equal(y[1:], X[1:] @ WEIGHT.T)
    np.testing.assert_array_equal(dx[:2], DY[:2] @ WEIGHT)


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


def test_a_loss_inside_the_network_compiles():
    def gradient(mode):
        loss = nn.SoftmaxCrossEntropyWithLogits(sparse=True, reduction="mean")
        layer = nn.Dense(4, 2, ms.Tensor(WEIGHT), has_bias=False)
        network = amp.auto_mixed_precision(nn.WithLossCell(layer, loss))
        with in_mode(mode):
            return ms.value_and_grad(network)(ms.Tensor(X), ms.Tensor([0, 1, 1], ms.int32))[1]

    np.testing.assert_allclose(*(gradient(mode).asnumpy() for mode in MODES), atol=1e-3)


@pytest.mark.parametrize("mode", MODES)
def test_a_linear_layer_narrows_each_operand_once_for_both_passes(mode):
    step = Pullback(amp.auto_mixed_precision(mint.nn.Linear(32, 32)))
    x = ms.Tensor(normal(5, 32))
    with in_mode(mode):
        step(x, x)
        names = count(lambda: step(x, x)).names
    # The input and the weight, then the result's gradient by rows and by columns.
    assert (names["NarrowOperand"], names["Matmul"], names["WidenProduct"]) == (4, 3, 3)
    assert not [name for name in names if name.startswith("inner")]


@pytest.mark.parametrize("mode", MODES)
def test_a_frozen_layer_is_three_launches_and_reads_two_bytes_a_weight(mode, tmp_path):
    with no_init_parameters():
        layer = nn.Dense(512, 512, has_bias=False)
    weight = normal(512, 512)
    amp.load_frozen(layer, save_in_bfloat16(tmp_path / "a.safetensors", {"weight": weight}))
    x = ms.Tensor(normal(1, 512)) * 1
    with in_mode(mode):
        layer(x)
        launches = [each for each in count(lambda: layer(x)) if each.bytes]
    assert [each.name for each in launches] == ["NarrowOperand", "Matmul", "WidenProduct"]
    assert sum(each.bytes for each in launches) < 2.5 * weight.size
    assert relative_error(amp.restore(layer).weight.asnumpy(), weight) < 2**-8


def test_a_change_through_a_view_reaches_a_frozen_weight(tmp_path):
    layer = nn.Dense(4, 2, has_bias=False)
    amp.load_frozen(layer, save_in_bfloat16(tmp_path / "a.safetensors", {"weight": WEIGHT}))
    layer.weight.T[0].mul_(3)
    np.testing.assert_array_equal(layer(ms.Tensor(X)).asnumpy(), X * [3, 1, 1, 1] @ WEIGHT.T)


class Recurrent(nn.Cell):
    def __init__(self, kind):
        super().__init__()
        self.layer = kind(4, 16)

    def construct(self, x):
        return self.layer(x)[0]


@pytest.mark.parametrize(
    "build",
    [
        lambda: nn.TransformerEncoderLayer(4, 2, 8, dropout=0.0),
        lambda: Recurrent(nn.LSTM),
        lambda: Recurrent(nn.GRU),
    ],
    ids=["encoder", "LSTM", "GRU"],
)
def test_a_graph_protects_each_product_that_explain_lists(build):
    network, x = amp.auto_mixed_precision(seeded(build())), ms.Tensor(normal(3, 2, 4))
    report = amp.explain(network, x)
    with in_mode("graph"):
        names = count(lambda: network(x)).names
    assert not report.unprotected
    assert names["WidenProduct"] == names["Matmul"] == sum(run.count for run in report.products)
    assert not {"Mm", "Addmm", "BatchMatMul"} & set(names)
