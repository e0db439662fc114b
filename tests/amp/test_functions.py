"""Attention, recurrent layers and convolutions; amp.matmul; explain; restore."""

import copy

import mindspore as ms
import numpy as np
import pytest
from mindspore import mint, nn, ops

from ms_cast_v3 import amp
from tests.amp.networks import (
    eighths,
    in_mode,
    normal,
    perceptron,
    pull_back,
    relative_error,
    rounded,
    seeded,
)

X = normal(3, 2, 8)


class Calls(nn.Cell):
    def __init__(self, function, inner=None):
        super().__init__()
        self.function, self.inner = function, inner

    def construct(self, x):
        return self.function(self.inner, x)


def first(layer, x):
    return layer(x)[0]


def attends(layer, x):
    return layer(x, x * 2, x * 3)[0]


def one_step(layer, x):
    return layer(x[0], x[1])


def as_image(layer, x):
    return layer(x.reshape(1, 3, 4, 4))


class Named(nn.Dense):
    def construct(self, x):
        return nn.Dense.construct(self, x) * 2


class Grandchild(Named):
    def construct(self, x):
        return super(Grandchild, self).construct(x) + self.__own(x)  # noqa: UP008

    def __own(self, x):
        return ops.MatMul(False, True)(x[0], self.weight)


def conv2d(weight, x):
    return ops.conv2d(x.reshape(1, 3, 4, 4), weight.weight, pad_mode="same")


NETWORKS = {  # With the number of products that each runs.
    "subclass": (lambda: Grandchild(8, 4), 2),
    "attention": (lambda: Calls(attends, nn.MultiheadAttention(8, 2)), 6),
    "encoder": (lambda: nn.TransformerEncoderLayer(8, 2, 8, dropout=0.0, activation="gelu"), 6),
    "Conv1d": (lambda: nn.Conv1d(2, 4, 3, has_bias=True), 1),
    "Conv1dTranspose": (lambda: nn.Conv1dTranspose(2, 4, 3, 2), 1),
    "Conv2dTranspose": (lambda: Calls(as_image, nn.Conv2dTranspose(3, 2, 3, has_bias=True)), 1),
    "conv2d": (lambda: Calls(conv2d, nn.Conv2d(3, 2, 3)), 1),
    "LSTM": (lambda: Calls(first, nn.LSTM(8, 4)), 1),
    "RNN": (lambda: Calls(first, nn.RNN(8, 4)), 6),
    "GRUCell": (lambda: Calls(one_step, nn.GRUCell(8, 8)), 2),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_every_product_is_listed_and_the_network_is_given_back(name):
    build, count = NETWORKS[name]
    network = seeded(build())
    dy = normal(*network(ms.Tensor(X)).shape, seed=1)
    expected, text = pull_back(network, X, dy), str(network)

    got = pull_back(amp.auto_mixed_precision(network, "float16"), X, dy)

    assert max(relative_error(*pair) for pair in zip(got, expected)) < 2**-6
    report = amp.explain(network, ms.Tensor(X))
    assert not report.unprotected
    assert sum(run.count for run in report.products) == count
    np.testing.assert_array_equal(copy.deepcopy(network)(ms.Tensor(X)).asnumpy(), got[0])
    np.testing.assert_array_equal(amp.restore(network)(ms.Tensor(X)).asnumpy(), expected[0])
    assert str(network) == text


def test_other_networks_and_the_class_are_left_alone():
    other = seeded(Grandchild(8, 4))
    before = other(ms.Tensor(X)).asnumpy()
    assert type(amp.auto_mixed_precision(Grandchild(8, 4))) is Grandchild
    np.testing.assert_array_equal(other(ms.Tensor(X)).asnumpy(), before)


@pytest.mark.parametrize("mode", ["pynative", "graph"])
def test_a_mint_convolution_equals_the_classic_one(mode):
    layer = mint.nn.Conv2d(3, 6, (2, 3), stride=2, padding=(1, 0), groups=3)
    classic = nn.Conv2d(3, 6, (2, 3), 2, "pad", (1, 1, 0, 0), group=3, has_bias=True)
    x, dy = normal(2, 3, 5, 6), normal(2, 6, 3, 2)
    results = (
        pull_back(amp.auto_mixed_precision(seeded(each)), x, dy, mode) for each in (layer, classic)
    )
    assert max(relative_error(*pair) for pair in zip(*results)) < 2**-7
    assert amp.restore(layer).conv2d is mint.nn.Conv2d(1, 1, 1).conv2d


@pytest.mark.parametrize(
    "shapes",
    [
        ((4,), (4,)),
        ((4,), (2, 4, 3)),
        ((2, 3, 4), (4,)),
        ((3, 4), (2, 4, 5)),
        ((2, 1, 3, 4), (3, 4, 2)),
        ((0, 4), (4, 2)),
    ],
    ids=str,
)
def test_matmul_has_the_shapes_and_gradients_of_mint_s(shapes):
    a, b = (eighths(*shape, seed=seed) for seed, shape in enumerate(shapes))
    nudged = [ms.Tensor(each * np.float32(1 + 2**-10)) for each in (a, b)]

    y, (da, db) = ms.value_and_grad(amp.matmul, (0, 1))(*nudged)

    np.testing.assert_array_equal(y.asnumpy(), rounded(a @ b).reshape((a @ b).shape), strict=True)
    for position, (operand, got) in enumerate(((a, da), (b, db))):
        units = np.eye(operand.size, dtype=np.float32).reshape(operand.size, *operand.shape)
        expected = [(unit @ b if position == 0 else a @ unit).sum() for unit in units]
        np.testing.assert_array_equal(got.asnumpy().ravel(), expected)


def test_matmul_compiles_for_any_batch():
    def function(a, b):
        return amp.matmul(a, b)

    compiled = ms.jit(ms.grad(function, (0, 1)), dynamic=1)
    for batch, other in ((2, 2), (3, 3), (4, 1)):
        operands = ms.Tensor(eighths(batch, 3, 4, seed=1)), ms.Tensor(eighths(other, 4, 5, seed=2))
        for pair in zip(compiled(*operands), ms.grad(ops.matmul, (0, 1))(*operands)):
            np.testing.assert_array_equal(*(each.asnumpy() for each in pair), strict=True)


@pytest.mark.parametrize("operand", [np.ones((2, 2)), ms.Tensor(1.0), ms.Tensor([1, 2])], ids=type)
def test_matmul_refuses_what_is_not_a_float_tensor(operand):
    with pytest.raises(TypeError, match="takes float32, bfloat16 or float16 tensors of rank 1"):
        amp.matmul(operand, ops.ones((2, 2)))


def float16_product(layer, x):
    return ops.matmul(layer(x).half(), x.swapaxes(1, 2).half())


def test_explain_lists_what_really_ran():
    network = nn.SequentialCell(nn.Dense(8, 8), Calls(float16_product, nn.Dense(8, 8)))
    amp.auto_mixed_precision(network, "float16", exclude="0")

    report = amp.explain(network, ms.Tensor(X))

    assert str(report).splitlines() == [
        "Unprotected: 1 of 3 products. Those ran in bare float16, which ends at 65504.",
        "cell     product    operands             times  precision  range",
        "0        MatMul     [6, 8] [8, 8]        1      float32    protected, excluded",
        "1.inner  linear     [3, 2, 8] [8, 8]     1      float16    protected",
        "1        MatMulExt  [3, 2, 8] [3, 8, 2]  1      float16    unprotected",
    ]
    assert [run.cell for run in report.unprotected] == ["1"]


@pytest.mark.parametrize("reentrant", [True, False])
def test_a_recomputed_cell_runs_the_same_products_again(reentrant):
    recomputed, kept = (nn.SequentialCell([perceptron()]) for _ in "ab")
    recomputed[0].recompute(use_reentrant=reentrant)
    got, expected = (
        pull_back(amp.auto_mixed_precision(each, "float16"), X, normal(3, 2, 4))
        for each in (recomputed, kept)
    )
    np.testing.assert_array_equal(got[0], expected[0])
    assert max(relative_error(*pair) for pair in zip(got, expected)) < 2**-9


def test_a_restored_network_is_compiled_afresh_and_exports_to_onnx(tmp_path):
    onnx = pytest.importorskip("onnx")
    from onnx.reference import ReferenceEvaluator

    inner = seeded(nn.SequentialCell(nn.Dense(8, 8), nn.ReLU(), nn.Dense(8, 8), nn.Tanh()))
    x = ms.Tensor(X[0])
    expected = inner(x).asnumpy()
    with in_mode("graph"):
        np.testing.assert_allclose(inner(x).asnumpy(), expected, atol=1e-6)
        amp.auto_mixed_precision(inner, "float16")
        assert relative_error(inner(x).asnumpy(), expected) > 1e-4
        np.testing.assert_allclose(amp.restore(inner)(x).asnumpy(), expected, atol=1e-6)
        ms.onnx.export(inner, x, file_name=str(tmp_path / "model"))

    model = onnx.load(tmp_path / "model.onnx")
    onnx.checker.check_model(model)
    (y,) = ReferenceEvaluator(model).run(None, {model.graph.input[0].name: X[0]})
    np.testing.assert_allclose(y, expected, atol=1e-4)
