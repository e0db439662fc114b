"""Products outside Dense and Conv2d: functions, attention, recurrent layers; explain; restore."""

import copy
import functools
import runpy

import mindspore as ms
import numpy as np
import pytest
from mindspore import mint, nn, ops
from mindspore.ops import matmul as imported_matmul

from ms_cast_v3 import amp
from tests.amp.networks import (
    MODES,
    eighths,
    in_mode,
    normal,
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


def scores(a, b):
    return imported_matmul(a, b.swapaxes(-1, -2))


def passed_through(function):
    @functools.wraps(function)
    def wrapper(*args):
        return function(*args)

    return wrapper


class Spellings(nn.Cell):
    def __init__(self):
        super().__init__()
        self.weight = ms.Parameter(normal(8, 8), name="weight")
        self.transposed = ops.BatchMatMul(transpose_a=True)

    def construct(self, x):
        x = ops.bmm(ops.softmax(scores(x @ self.weight, x) / 4), x)
        return self.rest(mint.nn.functional.linear(self.transposed(x, x), self.weight))

    @passed_through
    def rest(self, x):
        y = x.matmul(x[:1]) / 8
        return ops.addmm(y[0], y[1], y[2]) + amp.matmul(x, self.weight[0]).sum()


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
    "functions": (Spellings, 8),
    "subclass": (lambda: Grandchild(8, 4), 2),
    "attention": (lambda: Calls(attends, nn.MultiheadAttention(8, 2)), 6),
    "encoder": (lambda: nn.TransformerEncoderLayer(8, 2, 8, dropout=0.0, activation="gelu"), 6),
    "Conv1d": (lambda: nn.Conv1d(2, 4, 3, has_bias=True), 1),
    "Conv1dTranspose": (lambda: nn.Conv1dTranspose(2, 4, 3, 2), 1),
    "Conv2dTranspose": (lambda: Calls(as_image, nn.Conv2dTranspose(3, 2, 3, has_bias=True)), 1),
    "conv2d": (lambda: Calls(conv2d, nn.Conv2d(3, 2, 3)), 1),
    "LSTM": (lambda: Calls(first, nn.LSTM(8, 4)), 6),
    "GRU": (lambda: Calls(first, nn.GRU(8, 4, bidirectional=True)), 12),
    "RNN": (lambda: Calls(first, nn.RNN(8, 4)), 6),
    "GRUCell": (lambda: Calls(one_step, nn.GRUCell(8, 8)), 2),
}
COMPILED = ("subclass", "Conv2dTranspose", "conv2d")


@pytest.mark.parametrize(
    ("name", "mode"), [(name, "pynative") for name in NETWORKS] + [(n, "graph") for n in COMPILED]
)
def test_every_product_is_taken_over_and_given_back(name, mode):
    build, count = NETWORKS[name]
    network = amp.restore(seeded(build()))
    dy = normal(*network(ms.Tensor(X)).shape, seed=1)
    expected, text = pull_back(network, X, dy), str(network)

    amp.auto_mixed_precision(network, "float16" if mode == "pynative" else "float32")
    got = pull_back(network, X, dy, mode)

    assert 2**-12 < max(relative_error(*pair) for pair in zip(got, expected)) < 2**-5
    report = amp.explain(network, ms.Tensor(X))
    assert not report.unprotected
    assert sum(run.count for run in report.products) == count
    assert relative_error(copy.deepcopy(network)(ms.Tensor(X)).asnumpy(), got[0]) < 2**-8
    np.testing.assert_array_equal(amp.restore(network)(ms.Tensor(X)).asnumpy(), expected[0])
    assert str(network) == text


def test_other_networks_and_the_class_are_left_alone():
    other = seeded(Grandchild(8, 4))
    before = other(ms.Tensor(X)).asnumpy()
    assert type(amp.auto_mixed_precision(Grandchild(8, 4))) is Grandchild
    np.testing.assert_array_equal(other(ms.Tensor(X)).asnumpy(), before)


def test_a_mint_convolution_equals_the_classic_one():
    layer = mint.nn.Conv2d(3, 6, (2, 3), stride=2, padding=(1, 0), groups=3)
    classic = nn.Conv2d(3, 6, (2, 3), 2, "pad", (1, 1, 0, 0), group=3, has_bias=True)
    x, dy = normal(2, 3, 5, 6), normal(2, 6, 3, 2)
    results = (
        pull_back(amp.auto_mixed_precision(seeded(each)), x, dy) for each in (layer, classic)
    )
    for pair in zip(*results):
        np.testing.assert_array_equal(*pair)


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


def rotary_angles(_, positions):
    return ops.ones((2, 1)) @ positions.reshape(1, -1)


def other_types(_, x):
    in_numpy = np.eye(2) @ np.full((2, 2), 257.0)
    return (x.half() @ x.half()).float() + ms.Tensor(in_numpy, ms.float32)


def test_outer_products_and_other_types_are_not_rounded():
    for function, x in ((rotary_angles, [257, 4099]), (other_types, [[257, 0], [0, 1]])):
        x = ms.Tensor(np.float32(x) / (32 if function is other_types else 1))
        mixed = amp.auto_mixed_precision(Calls(function))
        np.testing.assert_array_equal(mixed(x).asnumpy(), function(None, x).asnumpy())


def eager(a, b):
    return a @ b


class Chooses(nn.Cell):
    def __init__(self):
        super().__init__()
        self.held, self.primitive = eager, ops.MatMul(transpose_b=True)

    def construct(self, x):
        alias = eager if self.held is eager and self.primitive.transpose_b else ops.add
        return alias(x, x) + self.held(x, x) + eager(x, x) * len({eager, self.held})


def test_functions_keep_their_identity():
    network, x = amp.auto_mixed_precision(Chooses()), eighths(4, 4, seed=1)
    np.testing.assert_array_equal(network(ms.Tensor(x)).asnumpy(), 3 * rounded(x @ x))
    assert [run.count for run in amp.explain(network, ms.Tensor(x)).products] == [3]
    assert not list(network.cells())


class Rebound(nn.Cell):
    def __init__(self):
        super().__init__()
        self.held = eager

    def construct(self, x):
        return self.held(x, x) + eager(x, x)


@pytest.mark.parametrize("mode", MODES)
def test_a_name_may_be_bound_anew_after_preparing(mode, monkeypatch):
    network, x = amp.auto_mixed_precision(Rebound()), normal(4, 4)
    network.held = scores
    monkeypatch.setitem(globals(), "eager", ops.mul)
    with in_mode(mode):
        y = network(ms.Tensor(x)).asnumpy()
    np.testing.assert_allclose(y, rounded(rounded(x) @ rounded(x).T) + x * x, atol=1e-6)


PRODUCTS = {"by a key": ops.matmul}


def out_of_sight(layer, x):
    return PRODUCTS["by a key"](layer(x), x.swapaxes(1, 2))


def test_explain_lists_what_is_left_unprotected():
    network = nn.SequentialCell(nn.Dense(8, 8), Calls(out_of_sight, nn.Dense(8, 8)))
    amp.auto_mixed_precision(network, "float16", exclude="0")

    report = amp.explain(network, ms.Tensor(X))

    assert str(report).splitlines() == [
        "Unprotected: 2 of 3 products. Unless excluded, such a product runs in bare float16 on a 310P.",  # noqa: E501
        "cell     product    operands             times  precision  range",
        "0        MatMul     [6, 8] [8, 8]        1      float32    unprotected, excluded",
        "1.inner  linear     [3, 2, 8] [8, 8]     1      float16    protected",
        "1        MatMulExt  [3, 2, 8] [3, 8, 2]  1      float32    unprotected",
    ]
    assert [run.cell for run in report.unprotected] == ["0", "1"]


SQUARE = """
from mindspore import nn

class Square(nn.Dense):
    def construct(self, x):
        y = super().construct(x)
        return y @ y.T * 2
"""


@pytest.mark.parametrize("source", ["absent", "edited"])
def test_without_true_source_a_method_runs_as_it_is_and_its_layer_is_covered(source, tmp_path):
    path = tmp_path / "square.py"
    path.write_text(SQUARE)
    network = seeded(runpy.run_path(str(path))["Square"](8, 4))
    expected = network(ms.Tensor(X[0])).asnumpy()
    path.unlink() if source == "absent" else path.write_text(SQUARE.replace("* 2", "+ 2"))

    amp.auto_mixed_precision(network)

    assert relative_error(network(ms.Tensor(X[0])).asnumpy(), expected) < 2**-6
    runs = amp.explain(network, ms.Tensor(X[0])).products
    assert [(run.operation, run.protected) for run in runs] == [
        ("linear", True),
        ("MatMulExt", False),
    ]


@pytest.mark.parametrize("reentrant", [True, False])
def test_a_recomputed_cell_runs_the_same_products_again(reentrant):
    recomputed, kept = (
        nn.SequentialCell([seeded(Calls(conv2d, nn.Conv2d(3, 2, 3)))]) for _ in "ab"
    )
    recomputed[0].recompute(use_reentrant=reentrant)
    dy = normal(1, 2, 4, 4)
    results = (pull_back(amp.auto_mixed_precision(each), X, dy) for each in (recomputed, kept))
    for pair in zip(*results):
        np.testing.assert_array_equal(*pair)


def with_amp_matmul(layer, x):
    return amp.matmul(layer(x), x.T)


def test_a_restored_network_is_compiled_afresh_and_exports_to_onnx(tmp_path):
    onnx = pytest.importorskip("onnx")
    from onnx.reference import ReferenceEvaluator

    inner = seeded(nn.SequentialCell(nn.Dense(8, 8), nn.ReLU(), nn.Dense(8, 8), nn.Tanh()))
    x = ms.Tensor(X[0])
    network = Calls(with_amp_matmul, inner)
    expected = inner(x).asnumpy() @ X[0].T
    with in_mode("graph"):
        assert relative_error(amp.auto_mixed_precision(network)(x).asnumpy(), expected) > 1e-4
        np.testing.assert_allclose(amp.restore(network)(x).asnumpy(), expected, atol=1e-4)
        amp.restore(amp.auto_mixed_precision(inner))
        ms.onnx.export(inner, x, file_name=str(tmp_path / "model"))

    model = onnx.load(tmp_path / "model.onnx")
    onnx.checker.check_model(model)
    (y,) = ReferenceEvaluator(model).run(None, {model.graph.input[0].name: X[0]})
    np.testing.assert_allclose(y @ X[0].T, expected, atol=1e-4)
