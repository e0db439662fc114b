"""examples/generate.py, on a small Llama."""

import importlib
import json

import mindspore as ms
import numpy as np
import safetensors.numpy

from simulator.build import REPOSITORY
from tests.amp.networks import normal

CONFIG = {
    "hidden_size": 16,
    "intermediate_size": 24,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "num_hidden_layers": 2,
    "rms_norm_eps": 1e-5,
    "rope_theta": 100,
    "vocab_size": 20,
    "tie_word_embeddings": False,
}


def test_the_cache_gives_the_tokens_that_float32_gives_without_one(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(REPOSITORY / "examples")
    example = importlib.import_module("generate")
    plain, stored = example.Llama(CONFIG, adapters=False), {}
    for seed, (name, parameter) in enumerate(plain.parameters_and_names()):
        values = (normal(*parameter.shape, seed=seed) / 2).astype(np.float16)
        parameter.set_data(ms.Tensor(np.float32(values)))
        stored["model." + name.replace("embedding_table", "weight")] = values
    safetensors.numpy.save_file(stored, tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_text(json.dumps(CONFIG))
    expected = [3, 1, 4]
    for _ in range(4):
        expected.append(int(plain(ms.Tensor(expected, ms.int32), -1).asnumpy().argmax()))

    model = example.load_model(tmp_path, longest=7)

    assert len(set(expected[3:])) > 2
    assert list(example.generate(model, expected[:3], 4, end=None)) == expected[3:]
    assert list(example.generate(model, expected[:3], 4, end=expected[3])) == []
