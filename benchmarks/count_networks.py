"""A Llama in MindSpore's plain operators, and checkpoints for it, whose launches are counted."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, NamedTuple

import mindspore as ms
import ml_dtypes
import numpy as np
from mindspore import Tensor, nn, ops
from safetensors.numpy import save_file

BLOCK = 128


class Sizes(NamedTuple):
    width: int
    inner: int
    head: int
    words: int
    depth: int
    groups: int = 2


def _linear(inputs: int, outputs: int, dtype: ms.Type) -> nn.Dense:
    return nn.Dense(inputs, outputs, "zeros", has_bias=False, dtype=dtype)


class _Adapted(nn.Cell):
    def __init__(self, inputs: int, outputs: int, dtype: ms.Type) -> None:
        super().__init__()
        self.base = _linear(inputs, outputs, dtype)
        self.lora_a, self.lora_b = _linear(inputs, 16, ms.float32), _linear(16, outputs, ms.float32)

    def construct(self, x: Tensor) -> Tensor:
        return self.base(x) + self.lora_b(self.lora_a(x) * 2.0)


class _Norm(nn.Cell):
    def __init__(self, width: int, dtype: ms.Type) -> None:
        super().__init__()
        self.weight = ms.Parameter(Tensor(np.ones(width), dtype))

    def construct(self, x: Tensor) -> Tensor:
        return x * ops.rsqrt((x * x).mean(-1, True) + 1e-5) * self.weight


def _rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    first, second = ops.split(x, x.shape[-1] // 2, -1)
    return x * cos + ops.cat((-second, first), -1) * sin


class _Block(nn.Cell):
    def __init__(self, sizes: Sizes, dtype: ms.Type, lora: bool) -> None:
        super().__init__()
        width, inner, shared = sizes.width, sizes.inner, sizes.groups * sizes.head
        adapted = _Adapted if lora else _linear
        self.groups, self.size = sizes.groups, sizes.head
        self.norm1, self.norm2 = _Norm(width, dtype), _Norm(width, dtype)
        self.q, self.v = adapted(width, width, dtype), adapted(width, shared, dtype)
        self.k, self.o = _linear(width, shared, dtype), _linear(width, width, dtype)
        self.gate, self.up = _linear(width, inner, dtype), _linear(width, inner, dtype)
        self.down = _linear(inner, width, dtype)

    def heads(self, x: Tensor) -> Tensor:
        return x.reshape(x.shape[0], self.groups, -1, self.size).transpose(1, 2, 0, 3)

    def construct(self, x: Tensor, cos: Tensor, sin: Tensor, mask: Tensor, past: Any) -> Tensor:
        h = self.norm1(x)
        q, k = _rotate(self.heads(self.q(h)), cos, sin), _rotate(self.heads(self.k(h)), cos, sin)
        v = self.heads(self.v(h))
        if past is not None:
            k, v = ops.cat((past[0], k), 2), ops.cat((past[1], v), 2)
        scores = ops.matmul(q, k.swapaxes(-1, -2)) * self.size**-0.5 + mask
        x = x + self.o(ops.matmul(ops.softmax(scores), v).transpose(2, 0, 1, 3).reshape(x.shape))
        h = self.norm2(x)
        gate = self.gate(h)
        return x + self.down(gate * ops.sigmoid(gate) * self.up(h))


class Llama(nn.Cell):
    def __init__(self, sizes: Sizes, dtype: ms.Type, lora: bool) -> None:
        super().__init__()
        table = Tensor(np.zeros((sizes.words, sizes.width), np.float16), dtype)
        self.embed = nn.Embedding(sizes.words, sizes.width, embedding_table=table, dtype=dtype)
        self.layers = nn.CellList([_Block(sizes, dtype, lora) for _ in range(sizes.depth)])
        self.norm, self.head = _Norm(sizes.width, dtype), _linear(sizes.width, sizes.words, dtype)

    def construct(
        self, tokens: Tensor, cos: Tensor, sin: Tensor, mask: Tensor, past: Any = None
    ) -> Tensor:
        x = self.embed(tokens)
        for layer in self.layers:
            x = layer(x, cos, sin, mask, past)
        return self.head(self.norm(x))


def write_checkpoint(network: nn.Cell, folder: Path, *, fp8: bool) -> None:
    """Every weight but the adapters' is one. With `fp8`, the layers' matrices are in block FP8."""
    arrays: dict[str, Any] = {}
    for name, parameter in network.parameters_and_names():
        if "lora" in name:
            continue
        is_fp8 = fp8 and name.startswith("layers.") and parameter.ndim == 2
        dtype = ml_dtypes.float8_e4m3fn if is_fp8 else ml_dtypes.bfloat16
        arrays[name] = np.ones(parameter.shape, dtype)
        if is_fp8:
            grid = [-(-length // BLOCK) for length in parameter.shape]
            arrays[f"{name}_scale_inv"] = np.full(grid, 0.3, np.float32)
    save_file(arrays, folder / "model.safetensors")
    method = {"quant_method": "fp8", "fmt": "e4m3", "weight_block_size": [BLOCK, BLOCK]}
    config = {"quantization_config": method} if fp8 else {}
    (folder / "config.json").write_text(json.dumps(config), encoding="utf-8")
