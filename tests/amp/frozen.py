"""Model folders for `load_frozen` to read."""

import json

import ml_dtypes
import numpy as np
import safetensors.numpy

from ms_cast_v3._mindspore.placeholder import holder_of
from tests.amp.networks import (
    normal,
)

IDS = np.array([[0, 3, 4], [7, 8, 10]], np.int32)


def is_held(parameter):
    """Whether it takes no more memory than in its file."""
    return holder_of(parameter) is not None


def save(folder, tensors, config=None):
    safetensors.numpy.save_file(tensors, folder / "model.safetensors")
    if config:
        (folder / "config.json").write_text(json.dumps(config))
    return folder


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
