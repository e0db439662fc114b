"""Frozen narrow weights from a checkpoint, with float32 adapters beside them."""

import mindspore as ms
import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
from mindspore import mint, nn
from mindspore.nn.utils import no_init_parameters

from ms_cast_v3 import amp
from ms_cast_v3.checkpoint import CheckpointError
from tests.amp.frozen import IDS, is_held, save, stored_as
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

WEIGHTS = {
    each.name: rounded(each.asnumpy())
    for each in seeded(Tied()).get_parameters()
    if each.name != "adapter.weight"
}
TABLE = next(name for name, values in WEIGHTS.items() if values.shape == (11, 6))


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


def test_an_excluded_layer_gets_fp8_weights_with_their_scales_applied(tmp_path):
    tensors, values, config = stored_as("float8_e4m3fn", {"0.weight": normal(10, 6)})
    network = amp.auto_mixed_precision(nn.SequentialCell([nn.Dense(6, 10)]), exclude="0")
    assert amp.load_frozen(network, save(tmp_path, tensors, config)) == ["0.bias"]
    np.testing.assert_array_equal(network[0].weight.asnumpy(), values["0.weight"], strict=True)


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


class Rotary(nn.Dense):
    def __init__(self):
        super().__init__(3, 2, has_bias=False)
        self.frequencies = ms.Tensor(np.float32(1e4 ** -np.linspace(0, 1, 8)))
        self.positions = ms.Tensor(np.arange(4, dtype=np.int32))


def test_a_plain_tensor_is_skipped_only_if_the_file_agrees_with_it(tmp_path):
    network = Rotary()
    frequencies = network.frequencies.asnumpy()
    tensors = {"weight": normal(2, 3), "frequencies": frequencies.astype(ml_dtypes.bfloat16)}
    for positions in (np.int64([[0, 1, 2, 3]]), np.arange(512)):
        assert amp.load_frozen(Rotary(), save(tmp_path, tensors | {"positions": positions})) == []

    save(tmp_path, tensors | {"frequencies": frequencies**1.5})
    with pytest.raises(ValueError, match=r"'frequencies' differs.*a Parameter or a buffer"):
        amp.load_frozen(network, tmp_path)
    assert amp.load_frozen(network, tmp_path, {"weight": "weight"}.get) == []
