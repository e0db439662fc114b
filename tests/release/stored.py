"""What release 0.1.0 wrote, and the inputs that it wrote it from. Fixtures are never remade."""

import json
from pathlib import Path

import numpy as np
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
