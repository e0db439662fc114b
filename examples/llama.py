"""A Llama-style language model in plain float32 MindSpore, with or without LoRA adapters.

Cells are named as in the published checkpoints. Their weights start as zeros, which take no memory
until a checkpoint replaces them.
"""

from __future__ import annotations

from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor, nn, ops

Config = dict[str, Any]
#: One layer's keys and values for the tokens so far, or nothing before the first.
Past = list[Tensor]


def parameter_name(stored: str) -> str:
    """The name here of a tensor in a published checkpoint."""
    return stored.removeprefix("model.")


def linear(inputs: int, outputs: int) -> nn.Dense:
    return nn.Dense(inputs, outputs, "zeros", has_bias=False)


class LoraDense(nn.Dense):
    """A layer plus a low-rank correction, which starts at zero."""

    def __init__(self, inputs: int, outputs: int, rank: int = 8, gain: float = 2.0) -> None:
        super().__init__(inputs, outputs, "zeros", has_bias=False)
        self.lora_a = nn.Dense(inputs, rank, has_bias=False)
        self.lora_b = linear(rank, outputs)
        self.gain = gain

    def construct(self, x: Tensor) -> Tensor:
        return super().construct(x) + self.lora_b(self.lora_a(x) * self.gain)


class RmsNorm(nn.Cell):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.weight = ms.Parameter(np.ones(config["hidden_size"], np.float32))
        self.epsilon = config["rms_norm_eps"]

    def construct(self, x: Tensor) -> Tensor:
        return x * ops.rsqrt((x * x).mean(-1, True) + self.epsilon) * self.weight


class Attention(nn.Cell):
    """Causal attention over one sequence, in which groups of query heads share keys and values."""

    def __init__(self, config: Config, adapters: bool) -> None:
        super().__init__()
        width, self.groups = config["hidden_size"], config["num_key_value_heads"]
        self.head_size = width // config["num_attention_heads"]
        adapted = LoraDense if adapters else linear
        self.q_proj = adapted(width, width)
        self.k_proj = linear(width, self.groups * self.head_size)
        self.v_proj = adapted(width, self.groups * self.head_size)
        self.o_proj = linear(width, width)

    def construct(
        self, x: Tensor, cos: Tensor, sin: Tensor, mask: Tensor, past: Past | None
    ) -> Tensor:
        queries = rotate(self.by_head(self.q_proj(x)), cos, sin)
        keys = rotate(self.by_head(self.k_proj(x)), cos, sin)
        values = self.by_head(self.v_proj(x))
        if past is not None:
            if past:
                keys, values = ops.cat((past[0], keys), 2), ops.cat((past[1], values), 2)
            past[:] = keys, values
        scores = ops.matmul(queries, keys.swapaxes(-1, -2)) * self.head_size**-0.5 + mask
        mixed = ops.matmul(ops.softmax(scores), values)
        return self.o_proj(mixed.transpose(2, 0, 1, 3).reshape(x.shape))

    def by_head(self, x: Tensor) -> Tensor:
        """(group, head in the group, position, feature)"""
        return x.reshape(x.shape[0], self.groups, -1, self.head_size).transpose(1, 2, 0, 3)


def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    first, second = ops.split(x, x.shape[-1] // 2, -1)
    return x * cos + ops.cat((-second, first), -1) * sin


class FeedForward(nn.Cell):
    def __init__(self, config: Config) -> None:
        super().__init__()
        width, inner = config["hidden_size"], config["intermediate_size"]
        self.gate_proj, self.up_proj = linear(width, inner), linear(width, inner)
        self.down_proj = linear(inner, width)

    def construct(self, x: Tensor) -> Tensor:
        gate = self.gate_proj(x)
        return self.down_proj(gate * ops.sigmoid(gate) * self.up_proj(x))


class Block(nn.Cell):
    def __init__(self, config: Config, adapters: bool) -> None:
        super().__init__()
        self.input_layernorm, self.self_attn = RmsNorm(config), Attention(config, adapters)
        self.post_attention_layernorm, self.mlp = RmsNorm(config), FeedForward(config)

    def construct(
        self, x: Tensor, cos: Tensor, sin: Tensor, mask: Tensor, past: Past | None
    ) -> Tensor:
        x = x + self.self_attn(self.input_layernorm(x), cos, sin, mask, past)
        return x + self.mlp(self.post_attention_layernorm(x))


class Llama(nn.Cell):
    def __init__(self, config: Config, longest: int = 512, adapters: bool = True) -> None:
        super().__init__()
        width, vocabulary = config["hidden_size"], config["vocab_size"]
        self.embed_tokens = nn.Embedding(vocabulary, width, embedding_table="zeros")
        depth = config["num_hidden_layers"]
        self.layers = nn.CellList([Block(config, adapters) for _ in range(depth)])
        self.norm = RmsNorm(config)
        self.lm_head = linear(width, vocabulary)
        if config.get("tie_word_embeddings", True):
            self.lm_head.weight = self.embed_tokens.embedding_table

        head_size = width // config["num_attention_heads"]
        frequencies = config["rope_theta"] ** -(np.arange(0, head_size, 2) / head_size)
        angles = np.tile(np.outer(np.arange(longest), frequencies), 2)
        self.cos, self.sin = Tensor(np.cos(angles), ms.float32), Tensor(np.sin(angles), ms.float32)
        self.mask = Tensor(np.triu(np.full((longest, longest), -np.inf), 1), ms.float32)

    def empty_cache(self) -> list[Past]:
        return [[] for _ in self.layers]

    def construct(self, tokens: Tensor, first: int = 0, cache: list[Past] | None = None) -> Tensor:
        """The logits of one sequence of tokens, from position `first` on.

        In PyNative, the tokens may follow those that `cache` has seen. It then takes these in too.
        """
        start = cache[0][0].shape[2] if cache is not None and cache[0] else 0
        end = start + tokens.shape[0]
        cos, sin, mask = self.cos[start:end], self.sin[start:end], self.mask[start:end, :end]
        x = self.embed_tokens(tokens)
        for index, layer in enumerate(self.layers):
            x = layer(x, cos, sin, mask, None if cache is None else cache[index])
        return self.lm_head(self.norm(x[first:]))
