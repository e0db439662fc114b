"""To code that reads or changes it, a narrow frozen weight is a float32 Parameter."""

import copy

import mindspore as ms
import numpy as np
import pytest
from mindspore import mint, nn

from ms_cast_v3 import amp
from tests.amp.frozen import IDS, is_held, save, stored_as
from tests.amp.networks import (
    in_mode,
    normal,
    relative_error,
    rounded,
    save_in_bfloat16,
    seeded,
)

NARROW = ("bfloat16", "float16", "float8_e4m3fn")


def filled(network, weights):
    network.load_state_dict({name: ms.Tensor(np.float32(each)) for name, each in weights.items()})
    return network


class ReadsItsWeights(nn.Cell):
    """What ports of Hugging Face's models do with their layers' weights."""

    def __init__(self):
        super().__init__()
        self.embed, self.up = nn.Embedding(11, 6), Doubled(6, 10, has_bias=False)
        self.down = mint.nn.Linear(10, 6, bias=False)
        self.attention = nn.TransformerEncoderLayer(6, 2, 8, dropout=0.0)

    def construct(self, ids):
        x = (self.up(self.embed(ids)) * 1e5).astype(self.down.weight.dtype)  # Beyond float16.
        x = self.attention(self.down(ms.ops.relu(x)) / 1e5 + self.up.weight.mean(0))
        return ms.ops.matmul(x, self.embed.embedding_table.T)


class Doubled(nn.Dense):
    def construct(self, x):
        return self.twice(super().construct(x))

    def twice(self, x):
        return x * 2


@pytest.mark.parametrize("dtype", NARROW)
def test_code_that_reads_a_narrow_weight_gets_its_values(dtype, tmp_path):
    weights = {
        name: each.asnumpy() for name, each in seeded(ReadsItsWeights()).state_dict().items()
    }
    tensors, values, config = stored_as(dtype, weights)
    network = ReadsItsWeights()
    assert amp.load_frozen(network, save(tmp_path, tensors, config)) == []
    expected = filled(ReadsItsWeights(), values)(ms.Tensor(IDS)).asnumpy()

    assert relative_error(network(ms.Tensor(IDS)).asnumpy(), expected) < 0.02

    assert is_held(network.down.weight)
    for name, each in network.state_dict().items():
        assert each.asnumpy().tobytes() == np.float32(values[name]).tobytes()

    amp.restore(network)
    assert type(network.up) is Doubled
    assert list(network.state_dict()) == list(weights)
    np.testing.assert_array_equal(network(ms.Tensor(IDS)).asnumpy(), expected)


class Sums(nn.Dense):
    def total(self):
        return self.weight.sum()


class SumsTwice(Sums):
    def total(self):
        return super().total() * 2


class ReachesIn(nn.Cell):
    def __init__(self):
        super().__init__()
        self.layers = nn.CellList([SumsTwice(6, 4, has_bias=False)])
        self.last = nn.Dense(6, 4, has_bias=False)

    def construct(self):
        totals = (self.layers[0].total() / 2, self.layers[0].weight.sum())
        for layer in self.layers:
            totals += (layer.weight.sum(),)
        return ms.ops.stack((*totals, self.last.weight.sum()))


def test_a_graph_gets_the_values_too_however_it_reaches_the_weight(tmp_path):
    weights = {"layers.0.weight": normal(4, 6), "last.weight": normal(4, 6, seed=1)}
    tensors, values, config = stored_as("float8_e4m3fn", weights)
    network = ReachesIn()
    amp.load_frozen(network, save(tmp_path, tensors, config))
    with in_mode("graph"):
        totals = network().asnumpy()
    expected = [values["layers.0.weight"].sum()] * 3 + [values["last.weight"].sum()]
    np.testing.assert_allclose(totals, expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("dtype", "compute", "mode"),
    [*((each, "float16", "pynative") for each in NARROW[1:]), (NARROW[2], "float32", "graph")],
)
def test_gradients_pass_through_float16_and_fp8_weights(dtype, compute, mode, tmp_path):
    tensors, values, config = stored_as(dtype, {"0.weight": normal(10, 6)})

    network = amp.auto_mixed_precision(
        nn.SequentialCell([nn.Dense(6, 10, has_bias=False)]), compute
    )
    amp.load_frozen(network, save(tmp_path, tensors, config))
    dy = normal(5, 10, seed=1)
    with in_mode(mode):
        dx = ms.ops.GradOperation(sens_param=True)(network)(ms.Tensor(normal(5, 6)), ms.Tensor(dy))
    assert relative_error(dx.asnumpy(), dy @ np.float32(values["0.weight"])) < 2**-7


@pytest.fixture
def in_fp8(tmp_path):
    """A layer that is frozen in FP8, and its weight's values."""
    tensors, values, config = stored_as("float8_e4m3fn", {"0.weight": normal(10, 6)})
    network = nn.SequentialCell([nn.Dense(6, 10, has_bias=False)])
    amp.load_frozen(network, save(tmp_path, tensors, config))
    return network, values["0.weight"]


def test_an_fp8_weight_reads_as_its_values_outside_a_cell_too(in_fp8):
    network, values = in_fp8
    np.testing.assert_array_equal(network[0].weight.asnumpy(), values, strict=True)


def test_a_copy_and_a_plain_network_get_an_fp8_weight_s_values(in_fp8):
    network, values = in_fp8
    twin, plain = copy.deepcopy(network), nn.SequentialCell([nn.Dense(6, 10, has_bias=False)])
    plain.load_state_dict(network.state_dict())
    network[0].weight.set_data(ms.Tensor(values * 2))
    assert is_held(twin[0].weight)
    for each, factor in ((twin, 1), (plain, 1), (network, 2)):
        np.testing.assert_array_equal(each[0].weight.asnumpy(), values * factor, strict=True)


DELTA = normal(10, 6, seed=2)


def assigns_in_a_graph(weight):
    @ms.jit
    def merge(delta):
        ms.ops.assign_add(weight, delta)

    merge(ms.Tensor(DELTA))


def add_to_data(weight):
    weight.data += ms.Tensor(DELTA)


def take_a_step(weight):
    weight.requires_grad = True
    nn.SGD([weight], 1.0)((ms.Tensor(-DELTA),))


CHANGES = {
    "assign_add": lambda weight: ms.ops.assign_add(weight, ms.Tensor(DELTA)),
    "assign": lambda weight: ms.ops.assign(weight, weight + ms.Tensor(DELTA)),
    "set_data": lambda weight: weight.set_data(weight + ms.Tensor(DELTA)),
    "copy_": lambda weight: weight.data.copy_(weight + ms.Tensor(DELTA)),
    "an index": lambda weight: weight.__setitem__(slice(None), weight + ms.Tensor(DELTA)),
    "+=": add_to_data,
    "graph": assigns_in_a_graph,
    "optimizer": take_a_step,
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_to_a_frozen_weight_works_as_in_float32(in_fp8, change):
    network, values = in_fp8
    CHANGES[change](network[0].weight)
    np.testing.assert_array_equal(network[0].weight.asnumpy(), values + DELTA)
    np.testing.assert_array_equal(network(ms.ops.eye(6)).asnumpy(), (values + DELTA).T)


@pytest.mark.parametrize("phase", ["train", "prefill"])
def test_a_compiled_network_sees_a_later_change(in_fp8, phase):
    network, values = in_fp8
    network.phase = phase
    with in_mode("graph"):
        assert relative_error(network(ms.ops.eye(6)).asnumpy(), values.T) < 2**-10
        network[0].weight.set_data(ms.Tensor(DELTA))
        np.testing.assert_array_equal(network(ms.ops.eye(6)).asnumpy(), DELTA.T)


def test_a_change_through_numpy_is_refused_since_it_would_be_lost(in_fp8):
    with pytest.raises(ValueError, match="read-only"):
        in_fp8[0][0].weight.asnumpy()[0] = 1


def test_every_published_bit_comes_back_whatever_the_range_of_a_row(tmp_path):
    weight = rounded(normal(40, 50))
    weight[0, :4] = rounded([3e38, -1e-40, -0.0, 1e-20])
    weight[1], weight[2] = 0, rounded(weight[2] * 1e-38)
    layer = nn.Dense(50, 40, has_bias=False)
    amp.load_frozen(layer, save_in_bfloat16(tmp_path / "a.safetensors", {"weight": weight}))
    assert is_held(layer.weight)
    assert layer.state_dict()["weight"].asnumpy().tobytes() == weight.tobytes()
    assert ms.Tensor(layer.weight).asnumpy().tobytes() == weight.tobytes()
    assert amp.restore(layer).weight.asnumpy().tobytes() == weight.tobytes()
