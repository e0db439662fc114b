"""Frozen narrow weights from a checkpoint, with float32 adapters beside them."""

import copy
import json

import mindspore as ms
import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
from mindspore import mint, nn
from mindspore.nn.utils import no_init_parameters

from ms_cast_v3 import amp
from ms_cast_v3._mindspore.placeholder import holder_of
from ms_cast_v3.checkpoint import CheckpointError
from tests.amp.networks import (
    MODES,
    Tied,
    in_mode,
    normal,
    pull_back,
    relative_error,
    rounded,
    save_in_bfloat16,
    seeded,
)

NARROW = ("bfloat16", "float16", "float8_e4m3fn")
IDS = np.array([[0, 3, 4], [7, 8, 10]], np.int32)
WEIGHTS = {
    each.name: rounded(each.asnumpy())
    for each in seeded(Tied()).get_parameters()
    if each.name != "adapter.weight"
}
TABLE = next(name for name, values in WEIGHTS.items() if values.shape == (11, 6))


def is_held(parameter):
    """Whether it takes no more memory than in its file."""
    return holder_of(parameter) is not None


@pytest.fixture
def checkpoint(tmp_path):
    return save_in_bfloat16(tmp_path / "model.safetensors", WEIGHTS)


def float32_twin():
    twin = seeded(Tied())
    for each in twin.get_parameters():
        if each.name in WEIGHTS:
            each.set_data(ms.Tensor(WEIGHTS[each.name]))
            each.requires_grad = False
    return twin


def test_matrices_stay_narrow_and_everything_reads_as_float32(checkpoint):
    with no_init_parameters():
        network = Tied()

    assert amp.load_frozen(network, checkpoint) == ["adapter.weight"]

    assert [each.name for each in network.trainable_params()] == ["adapter.weight"]
    assert network.head.weight is network.embed.embedding_table
    assert network(ms.Tensor(IDS)).shape == (2, 3, 11)
    for each in network.untrainable_params():
        np.testing.assert_array_equal(each.asnumpy(), WEIGHTS[each.name], strict=True)
        assert (each.dtype, is_held(each)) == (ms.float32, each.ndim == 2)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("compute", ["float32", "float16"])
def test_an_adapter_gets_the_gradient_that_float32_weights_give(checkpoint, compute, mode):
    network = amp.auto_mixed_precision(seeded(Tied()), compute)
    amp.load_frozen(network, checkpoint)
    dy = normal(2, 3, 11)

    y, _, gradient = pull_back(network, IDS, dy, mode)

    expected_y, _, expected = pull_back(float32_twin(), IDS, dy)
    assert gradient.dtype == np.float32
    assert relative_error(y, expected_y) < 2**-6
    assert relative_error(gradient, expected) < 2**-5
    assert is_held(network.head.weight)
    assert is_held(network.hidden.weight)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("embedding", [nn.Embedding, mint.nn.Embedding])
def test_a_frozen_table_gives_its_exact_rows(embedding, mode, tmp_path):
    layer = embedding(11, 6)
    path = save_in_bfloat16(tmp_path / "table.safetensors", {"table": WEIGHTS[TABLE]})
    amp.load_frozen(layer, path, lambda _: layer.trainable_params()[0].name)
    with in_mode(mode):
        np.testing.assert_array_equal(layer(ms.Tensor(IDS)).asnumpy(), WEIGHTS[TABLE][IDS])


def test_a_large_matrix_is_widened_in_bands_both_ways(tmp_path):
    random = np.random.default_rng(0)
    weight, x, dy = (
        random.integers(-4, 5, shape) for shape in ((2500, 1000), (3, 1000), (3, 2500))
    )
    network = nn.Dense(1000, 2500, has_bias=False)
    path = save_in_bfloat16(tmp_path / "model.safetensors", {"weight": np.float32(weight)})
    amp.load_frozen(network, path)

    y, backward = ms.vjp(network, ms.Tensor(x, ms.float32))

    assert y.tolist() == (x @ weight.T).tolist()
    assert backward(ms.Tensor(dy, ms.float32))[0].tolist() == (dy @ weight).tolist()
    assert is_held(network.weight)


def test_an_index_beyond_a_frozen_table_is_an_error(checkpoint):
    network = Tied()
    amp.load_frozen(network, checkpoint)
    with pytest.raises(RuntimeError, match="Gather"):
        network.embed(ms.Tensor([11], ms.int32)).asnumpy()


def test_a_weight_that_an_excluded_cell_shares_is_widened(checkpoint):
    network = amp.auto_mixed_precision(Tied(), exclude="head")
    amp.load_frozen(network, checkpoint)
    assert (is_held(network.head.weight), is_held(network.hidden.weight)) == (False, True)


def test_a_network_that_is_excluded_whole_gets_float32_weights(checkpoint):
    network = Tied()
    amp.load_frozen(amp.auto_mixed_precision(network, exclude=network), checkpoint)
    assert not any(map(is_held, network.get_parameters()))


def test_other_float_types_lose_nothing(tmp_path):
    weights = {"weight": normal(2, 3), "bias": normal(2).astype(np.float16)}
    safetensors.numpy.save_file(weights, tmp_path / "model.safetensors")
    layer = nn.Dense(3, 2)
    assert amp.load_frozen(layer, tmp_path) == []
    for each in layer.get_parameters():
        np.testing.assert_array_equal(each.asnumpy(), np.float32(weights[each.name]), strict=True)


def test_a_network_with_frozen_weights_saves_and_reloads(checkpoint, tmp_path):
    first, second = seeded(Tied()), Tied()
    for network in (first, second):
        amp.load_frozen(network, checkpoint)
    path = str(tmp_path / "tuned.ckpt")
    ms.save_checkpoint(first, path)

    assert ms.load_param_into_net(second, ms.load_checkpoint(path)) == ([], [])

    assert is_held(second.hidden.weight)
    np.testing.assert_array_equal(*(each(ms.Tensor(IDS)).asnumpy() for each in (first, second)))


@pytest.mark.parametrize(
    ("extra", "rename", "message"),
    [
        ({"model.hidden.bias": normal(6)}, None, "'model.hidden.bias' .*nearest is 'hidden.bias'"),
        ({"adapter.weight": normal(6, 5)}, None, r"bfloat16 \(6, 5\).*float32 \(6, 6\)"),
        ({"other": normal(6)}, lambda name: name.replace("other", "hidden.bias"), "differs"),
        ({}, lambda name: None, "no tensor was taken"),
    ],
)
def test_a_checkpoint_that_does_not_fit_changes_nothing(extra, rename, message, tmp_path):
    network, path = Tied(), save_in_bfloat16(tmp_path / "bad.safetensors", WEIGHTS | extra)
    with pytest.raises(ValueError, match=message):
        amp.load_frozen(network, path, rename)
    assert all(each.requires_grad for each in network.get_parameters())
    assert type(network.hidden) is nn.Dense


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(CheckpointError, match="absent"):
        amp.load_frozen(Tied(), tmp_path / "absent.safetensors")


def save(folder, tensors, config=None):
    safetensors.numpy.save_file(tensors, folder / "model.safetensors")
    if config:
        (folder / "config.json").write_text(json.dumps(config))
    return folder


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


def stored_as(dtype, weights):
    """The tensors of a file, the values that they stand for, and the model's config."""
    if dtype != "float8_e4m3fn":
        tensors = {
            name: each.astype(getattr(ml_dtypes, dtype, dtype)) for name, each in weights.items()
        }
        return tensors, tensors, None
    tensors, values = dict(weights), dict(weights)
    for seed, (name, each) in enumerate(weights.items()):
        if name.endswith(".weight") and each.ndim == 2:
            rows, columns = each.shape
            scale = np.abs(normal(-(-rows // 3), -(-columns // 4), seed=seed)) / 64 + 1 / 128
            spread = scale.repeat(3, 0).repeat(4, 1)[:rows, :columns]
            tensors[name] = np.clip(each / spread, -448, 448).astype(ml_dtypes.float8_e4m3fn)
            tensors[f"{name}_scale_inv"], values[name] = scale, np.float32(tensors[name]) * spread
    method = {"quant_method": "fp8", "weight_block_size": [3, 4]}
    return tensors, values, {"quantization_config": method}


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


def test_an_excluded_layer_gets_fp8_weights_with_their_scales_applied(tmp_path):
    tensors, values, config = stored_as("float8_e4m3fn", {"0.weight": normal(10, 6)})
    network = amp.auto_mixed_precision(nn.SequentialCell([nn.Dense(6, 10)]), exclude="0")
    assert amp.load_frozen(network, save(tmp_path, tensors, config)) == ["0.bias"]
    np.testing.assert_array_equal(network[0].weight.asnumpy(), values["0.weight"], strict=True)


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


def test_it_takes_the_names_and_layouts_of_published_files(tmp_path):
    shapes = {
        "0.weight": (11, 6),
        **{"1.weight": (6,), "1.bias": (6,)},
        "2.weight": (4, 6, 3),
        "3.weight": (4, 2, 3, 3),
    }
    weights = {name: normal(*shape).astype(np.float16) for name, shape in shapes.items()}
    layers = nn.Embedding(11, 6), nn.LayerNorm((6,)), nn.Conv1d(6, 4, 3)
    network = nn.SequentialCell(*layers, mint.nn.Conv2d(2, 4, 3, bias=False))
    assert amp.load_frozen(network, save(tmp_path, weights)) == []
    x = normal(1, 6, 3)
    y = network[2](ms.Tensor(x)).asnumpy()[0, :, 1]
    np.testing.assert_allclose(y, (weights["2.weight"] * x).sum((1, 2)), rtol=1e-5)
    network[3](ms.Tensor(normal(1, 2, 3, 3)))
    for each, values in zip(network.get_parameters(), weights.values()):
        assert each.asnumpy().ravel().tolist() == values.ravel().tolist()
        assert is_held(each) == (values.ndim > 1)


class Buffered(nn.Cell):
    def __init__(self):
        super().__init__()
        self.layer = nn.Dense(3, 2, dtype=ms.float16)
        self.register_buffer("positions", ms.Tensor([0, 0], ms.int32))
        self.register_buffer("mask", ms.Tensor([False, False]))
        self.register_buffer("mean", ms.Tensor(0.0, ms.float32))
        self.register_buffer("scratch", ms.Tensor([0.0]), persistent=False)


def test_it_fills_what_load_state_dict_would(tmp_path):
    tensors = {
        "layer.weight": normal(2, 3).astype(np.float16),
        "layer.bias": np.float64([0.5, -2]),
        "positions": np.int64([3, 511]),
        "mask": np.float32([1, 0]),
        "mean": np.array(1.5, np.float16),
    }
    network = Buffered()
    assert amp.load_frozen(network, save(tmp_path, tensors | {"scratch": np.float32([1])})) == []
    assert network.scratch.item() == 0
    state = network.state_dict()
    assert {name: each.tolist() for name, each in state.items()} == {
        name: each.tolist() for name, each in tensors.items()
    }
    assert [state[name].dtype for name in tensors] == [
        *(ms.float32, ms.float32, ms.int32, ms.bool_, ms.float32)
    ]
    for extra, message in (
        ({"positions": np.int64([3, 2**40])}, "'positions' is int64.*cannot hold its values"),
        ({"layer.weight": np.ones((2, 3), np.uint8)}, "'layer.weight' belongs to a quantized"),
        ({"layer.bias": np.ones(2, np.int8)}, "without their scales"),
    ):
        with pytest.raises(ValueError, match=message):
            amp.load_frozen(Buffered(), save(tmp_path, tensors | extra))
