"""Frozen bfloat16 weights from a checkpoint, with float32 adapters beside them."""

import mindspore as ms
import numpy as np
import pytest
import safetensors.numpy
from mindspore import mint, nn
from mindspore.nn.utils import no_init_parameters

from ms_cast_v3 import amp
from ms_cast_v3._mindspore.tensors import to_bits, to_tensor
from ms_cast_v3.amp import _products
from ms_cast_v3.checkpoint import CheckpointError
from tests.amp.networks import (
    MODES,
    Tied,
    bfloat16_bits,
    in_mode,
    normal,
    pull_back,
    relative_error,
    rounded,
    seeded,
)

IDS = np.array([[0, 3, 4], [7, 8, 10]], np.int32)
WEIGHTS = {
    each.name: rounded(each.asnumpy())
    for each in seeded(Tied()).get_parameters()
    if each.name != "adapter.weight"
}
TABLE = next(name for name, values in WEIGHTS.items() if values.shape == (11, 6))


def write(path, weights):
    tensors = [
        {"name": name, "data": to_tensor(bfloat16_bits(values), "bfloat16")}
        for name, values in weights.items()
    ]
    ms.save_checkpoint(tensors, str(path), format="safetensors")
    return path


@pytest.fixture
def checkpoint(tmp_path):
    return write(tmp_path / "model.safetensors", WEIGHTS)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(_products, "BLOCK_ELEMENTS", 24)  # Four rows: the table takes three blocks.


def float32_twin():
    twin = seeded(Tied())
    for each in twin.get_parameters():
        if each.name in WEIGHTS:
            each.set_data(ms.Tensor(WEIGHTS[each.name]))
            each.requires_grad = False
    return twin


def test_layer_weights_keep_their_bits_and_the_rest_is_widened(checkpoint):
    with no_init_parameters():
        network = Tied()

    assert amp.load_frozen(network, checkpoint) == ["adapter.weight"]

    assert [each.name for each in network.trainable_params()] == ["adapter.weight"]
    assert network.head.weight is network.embed.embedding_table
    assert network(ms.Tensor(IDS)).shape == (2, 3, 11)
    for each in network.untrainable_params():
        if each.ndim == 2:
            assert each.dtype == ms.bfloat16
            np.testing.assert_array_equal(to_bits(each), bfloat16_bits(WEIGHTS[each.name]))
        else:
            np.testing.assert_array_equal(each.asnumpy(), WEIGHTS[each.name], strict=True)


@pytest.mark.usefixtures("small_blocks")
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


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("embedding", [nn.Embedding, mint.nn.Embedding])
def test_a_frozen_table_gives_its_exact_rows(embedding, mode, tmp_path):
    layer = embedding(11, 6)
    path = write(tmp_path / "table.safetensors", {"table": WEIGHTS[TABLE]})
    amp.load_frozen(layer, path, lambda _: layer.trainable_params()[0].name)
    with in_mode(mode):
        np.testing.assert_array_equal(layer(ms.Tensor(IDS)).asnumpy(), WEIGHTS[TABLE][IDS])


@pytest.mark.usefixtures("small_blocks")
def test_an_index_beyond_a_frozen_table_is_an_error(checkpoint):
    network = Tied()
    amp.load_frozen(network, checkpoint)
    with pytest.raises(RuntimeError, match="Gather"):
        network.embed(ms.Tensor([11], ms.int32)).asnumpy()


def test_a_weight_that_an_excluded_cell_shares_is_widened(checkpoint):
    network = amp.auto_mixed_precision(Tied(), exclude="head")
    amp.load_frozen(network, checkpoint)
    assert (network.head.weight.dtype, network.hidden.weight.dtype) == (ms.float32, ms.bfloat16)


def test_a_network_that_is_excluded_whole_gets_float32_weights(checkpoint):
    network = Tied()
    amp.load_frozen(amp.auto_mixed_precision(network, exclude=network), checkpoint)
    assert {each.dtype for each in network.get_parameters()} == {ms.float32}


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

    assert second.hidden.weight.dtype == ms.bfloat16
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
    network = Tied()
    with pytest.raises(ValueError, match=message):
        amp.load_frozen(network, write(tmp_path / "bad.safetensors", WEIGHTS | extra), rename)
    assert all(each.requires_grad for each in network.get_parameters())
    assert type(network.hidden) is nn.Dense


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(CheckpointError, match="absent"):
        amp.load_frozen(Tied(), tmp_path / "absent.safetensors")
