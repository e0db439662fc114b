"""What releases wrote, and the inputs that they wrote it from. Fixtures are never remade."""

import json
from pathlib import Path

import ml_dtypes
import numpy as np
from mindspore import nn
from safetensors.numpy import save_file

FIXTURES = Path(__file__).with_name("fixtures")


def stored_json(name):
    return json.loads((FIXTURES / name).read_text(encoding="utf-8"))


def save_reported_model(folder):
    """The model that fixtures/report.json describes."""
    folder.mkdir()
    tensors = {
        "first.weight": np.float32([[1, 0.1, 1e-9], [7e4, np.nan, -np.inf]]),
        "second.weight": np.float16([0.5, 2]),
        "positions": np.int64([0, 1, 2]),
    }
    save_file(tensors, str(folder / "model.safetensors"))
    (folder / "config.json").write_text('{"torch_dtype": "float32"}')


def assert_includes(new, old, where="the document"):
    """Fail unless `new` is `old` with, at most, more keys. A type in `old` stands for any value."""
    __tracebackhide__ = True
    if isinstance(old, dict):
        for key in old:
            assert key in new, f"{where} has lost the key {key!r}"
            assert_includes(new[key], old[key], f"{where}[{key!r}]")
    elif isinstance(old, list):
        assert len(new) == len(old), where
        for index, pair in enumerate(zip(new, old)):
            assert_includes(*pair, f"{where}[{index}]")
    elif isinstance(old, (type, tuple)):
        assert isinstance(new, old), where
    else:
        assert (type(new), new) == (type(old), old), where


def published_and_network(folder, factor=1):
    """Writes the model that fixtures/frozen_0_2.ckpt was loaded from, and makes its network."""
    folder.mkdir()
    numbers = np.arange(-8, 8, dtype=np.float32).reshape(4, 4) * factor
    tensors = {
        "0.weight": (numbers * 2**20).astype(ml_dtypes.bfloat16),
        "1.weight": (numbers / 4).astype(np.float16),
        "2.weight": numbers.astype(ml_dtypes.float8_e4m3fn),
        "2.weight_scale_inv": np.float32([[0.5, 2], [4, 0.25]]) * factor,
    }
    save_file(tensors, str(folder / "model.safetensors"))
    method = {"quant_method": "fp8", "weight_block_size": [2, 2]}
    (folder / "config.json").write_text(json.dumps({"quantization_config": method}))
    return nn.SequentialCell([nn.Dense(4, 4, has_bias=False) for _ in range(3)])
