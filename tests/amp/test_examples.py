"""The examples that need no download."""

import importlib
import json

import mindspore as ms
import numpy as np
import pytest

from ms_cast_v3._mindspore.tensors import to_tensor
from simulator.build import REPOSITORY
from tests.amp.networks import bfloat16_bits, normal

SMALL_LLAMA = {
    "hidden_size": 16,
    "intermediate_size": 24,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "num_hidden_layers": 1,
    "rms_norm_eps": 1e-5,
    "rope_theta": 1e5,
    "vocab_size": 20,
}


@pytest.fixture
def load(monkeypatch):
    for folder in ("examples", "benchmarks"):
        monkeypatch.syspath_prepend(REPOSITORY / folder)
    return importlib.import_module


def test_two_workers_reach_the_loss_of_one_process(load):
    losses = load("bench_amp").data_parallel_losses(epochs=1)

    alone = losses.pop("worker 0 of 1")
    assert alone < 0.9 * np.log(10)
    assert losses["worker 0 of 2"] == losses["worker 1 of 2"] == pytest.approx(alone, rel=2e-3)


def test_lora_lowers_the_loss_of_a_small_llama(load, monkeypatch, tmp_path):
    example = load("amp_lora")
    monkeypatch.setattr(ms.runtime, "launch_blocking", lambda: None)  # It would outlast this test.
    tensors = [
        {
            "name": "model." + name.replace("embedding_table", "weight"),
            "data": to_tensor(bfloat16_bits(normal(*each.shape, seed=seed) / 2), "bfloat16"),
        }
        for seed, (name, each) in enumerate(example.Llama(SMALL_LLAMA).parameters_and_names())
        if "lora_" not in name
    ]
    ms.save_checkpoint(tensors, str(tmp_path / "model.safetensors"), format="safetensors")
    (tmp_path / "config.json").write_text(json.dumps(SMALL_LLAMA))

    model = example.load_model(tmp_path)
    losses = list(example.fine_tune(model, [([3, 1, 4, 1, 5, 9, 2, 6], 3)], epochs=4))

    assert len(model.trainable_params()) == 4
    assert model.lm_head.weight.dtype == ms.bfloat16
    assert losses[-1] < losses[0]
