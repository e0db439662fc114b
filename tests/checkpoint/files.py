"""Builds and reads back checkpoints without the code under test."""

import json
import os
from pathlib import Path

import numpy as np
import safetensors

from tests.support import reference
from tests.support.spec import bits_type

CODES = {"float16": "F16", "bfloat16": "BF16", "float32": "F32", "float64": "F64"}
CONFIG = {"model_type": "llama", "torch_dtype": "bfloat16", "name": "模型"}
INDEX = "model.safetensors.index.json"
SHARDS = ("model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors")
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 9\n"
TORCH_ZIP = b"PK\x03\x04\x00\x00\x08\x08" + bytes(60)


def floats(values, dtype="bfloat16"):
    """A tensor as (safetensors code, bit patterns)."""
    return CODES[dtype], reference.cast(np.array(values, float).view(np.uint64), "float64", dtype)


def framed(header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def entry(code, shape, start, end):
    return {"dtype": code, "shape": list(shape), "data_offsets": [start, end]}


def pack(tensors, metadata=None):
    """The tensors in the order given and with no padding, so that most are unaligned."""
    header, data = {} if metadata is None else {"__metadata__": metadata}, b""
    for name, (code, bits) in tensors.items():
        header[name] = entry(code, bits.shape, len(data), len(data) + bits.nbytes)
        data += bits.tobytes()
    return framed(header, data)


def save(path, tensors, metadata=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(pack(tensors, metadata))
    return path


def load(path):
    """name -> (code, shape, bytes), as the safetensors library reads the file."""
    return {
        name: (tensor["dtype"], tuple(tensor["shape"]), bytes(tensor["data"]))
        for name, tensor in safetensors.deserialize(path.read_bytes())
    }


def stored(tensor):
    """What `load` gives for a (code, bits) tensor."""
    code, bits = tensor
    return code, bits.shape, bits.tobytes()


def bits_in(path, name, dtype):
    code, shape, data = load(path)[name]
    assert code == CODES[dtype]
    return np.frombuffer(data, bits_type(dtype)).reshape(shape)


def save_json(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document, ensure_ascii=False), encoding="utf-8")


def load_json(path):
    """As transformers reads it: strictly UTF-8, with no byte order mark."""
    return json.loads(path.read_text(encoding="utf-8"))


def save_model(folder):
    save(folder / SHARDS[0], {"embed.权重": floats([[1, 2], [3, 4]])}, {"format": "pt"})
    save(folder / SHARDS[1], {"norm": floats([0.5, 1e-30]), "ids": ("I64", np.arange(3))})
    weight_map = {"embed.权重": SHARDS[0], "norm": SHARDS[1], "ids": SHARDS[1]}
    save_json(folder / INDEX, {"metadata": {"total_size": 36}, "weight_map": weight_map})
    save_json(folder / "config.json", CONFIG)
    (folder / "tokenizer.json").write_bytes(b'{"dtype": "bfloat16"}\r\n')
    return folder


def snapshot(root):
    """Everything under a folder, hidden entries included: link targets and file contents."""
    entries = (Path(at, name) for at, folders, files in os.walk(root) for name in folders + files)
    return {
        str(path.relative_to(root)): (
            os.readlink(path) if path.is_symlink() else path.is_dir() or path.read_bytes()
        )
        for path in entries
    }


def save_quantized(parent, tensors, settings):
    save(parent / "in" / "model.safetensors", tensors)
    save_json(parent / "in" / "config.json", {"dtype": "bfloat16", "quantization_config": settings})
    return parent / "in"
