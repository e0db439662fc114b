"""What auto_mixed_precision changes, what it leaves, and what it refuses."""

import copy
import pickle
from contextlib import nullcontext
from types import MethodType

import mindspore as ms
import numpy as np
import pytest
from mindspore import mint, nn, ops

from ms_cast_v3 import amp
from ms_cast_v3._mindspore import internals
from tests.amp.networks import (
    MODES,
    Mixture,
    Tied,
    in_mode,
    normal,
    perceptron,
    pull_back,
    seeded,
)

X = normal(3, 8)
IDS = np.array([[1, 4, 10]], np.int32)


def run(network, x=X):
    return network(ms.Tensor(x)).asnumpy()


def computes_in_float16(layer):
    """Whether it loses the last of 13 digits."""
    x = np.zeros((3, 8), np.float32)
    x[:, 0] = 1 + 2**-12
    return np.array_equal(run(layer, x), run(layer, x.round()))


def test_the_network_keeps_its_identity_parameters_and_ties():
    network = Tied()
    before = [(name, id(each)) for name, each in network.parameters_and_names()]

    assert amp.auto_mixed_precision(network) is network

    assert [(name, id(each)) for name, each in network.parameters_and_names()] == before
    assert [each.name for each in network.get_parameters()] == [
        each.name for each in Tied().get_parameters()
    ]
    assert network.head.weight is network.embed.embedding_table
    assert all(each.dtype == ms.float32 for each in network.get_parameters())
    assert isinstance(network, Tied)
    assert isinstance(network.hidden, nn.Dense)


@pytest.mark.parametrize("format", ["ckpt", "safetensors"])
def test_checkpoints_load_in_both_directions(format, tmp_path):
    def reload(source, target):
        path = str(tmp_path / f"{id(source)}.{format}")
        ms.save_checkpoint(source, path, format=format)
        assert ms.load_param_into_net(target, ms.load_checkpoint(path, format=format)) == ([], [])
        return target

    plain = seeded(Tied())
    mixed = reload(plain, amp.auto_mixed_precision(Tied()))

    np.testing.assert_array_equal(
        run(mixed, IDS), run(amp.auto_mixed_precision(seeded(Tied())), IDS)
    )
    np.testing.assert_array_equal(run(reload(mixed, Tied()), IDS), run(plain, IDS))


class Doubled(nn.Dense):
    def construct(self, x):
        return 2 * super().construct(x)


@pytest.mark.parametrize("mode", MODES)
def test_a_subclass_that_calls_its_base_gets_our_product(mode):
    doubled, dense = (
        amp.auto_mixed_precision(seeded(cls(8, 4)), "float16") for cls in (Doubled, nn.Dense)
    )
    with in_mode(mode):
        np.testing.assert_array_equal(run(doubled), 2 * run(dense))
        assert computes_in_float16(doubled)


def thrice(self, x):
    return x * 3


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("where", ["cell", "class"])
def test_a_patched_construct_runs_and_outlives_restore(where, when, mode, monkeypatch):
    network = nn.SequentialCell(nn.Dense(8, 8), nn.ReLU())
    if when == "after":
        amp.auto_mixed_precision(network)
    for cell in network:
        if where == "cell":
            cell.construct = MethodType(thrice, cell)
        else:
            monkeypatch.setattr(type(cell), "construct", vars(type(cell))["construct"])
            type(cell).construct = thrice
    with in_mode(mode):
        for step in (amp.auto_mixed_precision, amp.restore):
            np.testing.assert_array_equal(run(step(network)), X * 3 * 3)


def test_an_idle_dropout_returns_its_input():
    x = np.float32([257])
    assert run(amp.auto_mixed_precision(nn.Dropout(p=0.5)), x) == x


def test_a_layer_s_switches_and_argument_names_still_hold():
    layer, dropout = nn.Dense(8, 4, "zeros", "ones"), mint.nn.Dropout()
    amp.auto_mixed_precision(nn.SequentialCell(layer, dropout))
    layer.has_bias = False
    assert not dropout(input=layer(x=ms.Tensor(X))).asnumpy().any()


def test_a_network_can_be_pickled_once_it_is_restored():
    network = amp.auto_mixed_precision(nn.SequentialCell(nn.Flatten()))
    with pytest.raises(TypeError, match=r"call amp\.restore first"):
        pickle.dumps(network)
    np.testing.assert_array_equal(run(pickle.loads(pickle.dumps(amp.restore(network)))), X)


def test_a_prepared_network_can_be_copied():
    network = amp.auto_mixed_precision(seeded(nn.SequentialCell(Doubled(8, 4), nn.Dense(4, 2))))
    twin = copy.deepcopy(network)
    dy = normal(3, 2)
    for pair in zip(pull_back(twin, X, dy), pull_back(network, X, dy)):
        np.testing.assert_array_equal(*pair)


@pytest.mark.parametrize(
    "select",
    [lambda net: "1", lambda net: ["1.*"], lambda net: net[1], lambda net: (Doubled,)],
    ids=["path", "pattern", "cell", "class"],
)
def test_excluded_cells_stay_in_float32(select):
    network = seeded(nn.SequentialCell(nn.Dense(8, 8), nn.SequentialCell([Doubled(8, 4)])))
    amp.auto_mixed_precision(network, "float16", exclude=select(network))
    assert computes_in_float16(network[0])
    assert not computes_in_float16(network[1][0])


def test_preparing_twice_changes_nothing():
    once, twice = (amp.auto_mixed_precision(seeded(Mixture()), exclude="head") for _ in range(2))
    amp.auto_mixed_precision(twice, "fp32", exclude="head")
    x = normal(2, 2, 6, 6)
    assert type(twice) is type(once)
    assert type(twice.norm) is type(once.norm)
    np.testing.assert_array_equal(run(twice, x), run(once, x))


def prepared(**arguments):
    return amp.auto_mixed_precision(perceptron(), **arguments)


@pytest.mark.parametrize(
    ("build", "arguments", "error", "message"),
    [
        (lambda: ops.relu, {}, TypeError, "must be a mindspore.nn.Cell"),
        (perceptron, {"compute_dtype": ms.bfloat16}, ValueError, "compute_dtype.*float16"),
        (perceptron, {"compute_dtype": "O2"}, ValueError, "compute_dtype 'O2'"),
        (perceptron, {"exclude": "head"}, ValueError, "'head' matches no cell.*'0', '1', '2'"),
        (perceptron, {"exclude": 2}, TypeError, "exclude takes cells"),
        (prepared, {"compute_dtype": "float16"}, ValueError, "cannot change to float16"),
        (prepared, {"exclude": "0"}, ValueError, "'0' is already prepared.*be excluded"),
        (lambda: prepared(exclude="0"), {}, ValueError, "'0' is already excluded"),
        (lambda: perceptron().to_float(ms.float16), {}, ValueError, "to_float"),
        (lambda: ms.amp.auto_mixed_precision(perceptron(), "O3"), {}, ValueError, "mindspore.amp"),
        (lambda: nn.Dense(2, 2, dtype=ms.float16), {}, TypeError, "has a float16 weight"),
    ],
)
def test_misuse_is_refused_and_changes_nothing(build, arguments, error, message):
    network = build()
    before = str(network)
    with pytest.raises(error, match=message):
        amp.auto_mixed_precision(network, **arguments)
    assert str(network) == before


@pytest.mark.parametrize(
    "lower",
    [
        lambda network: network.to_float(ms.float16),
        lambda network: network[0].to_float(ms.bfloat16),
        lambda network: ms.amp.auto_mixed_precision(network, "O2"),
    ],
)
def test_to_float_afterwards_is_refused(lower):
    network = prepared()
    with pytest.raises(ValueError, match="on top of ms_cast_v3"):
        lower(network)
    np.testing.assert_array_equal(run(network), run(prepared()))


@pytest.mark.parametrize("fails", [False, True])
def test_launches_block_during_a_backward_pass_which_may_fail(fails):
    network = amp.auto_mixed_precision(nn.Dense(2, 2))

    def check(gradient):
        assert internals.launches_block()
        if fails:
            raise KeyError("on purpose")

    def forward(x):
        doubled = x * 2
        doubled.register_hook(check)
        return network(doubled)

    with pytest.raises(KeyError, match="on purpose") if fails else nullcontext():
        ms.grad(forward, 0, network.trainable_params())(ms.ops.ones((1, 2)))
    assert fails or not internals.launches_block()
