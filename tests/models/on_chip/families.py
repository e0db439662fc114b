"""Tiny models of each family, as PyTorch makes, saves and runs them."""

import copy
import importlib
from typing import Any, NamedTuple

import numpy as np
import torch

VOCABULARY = 64

_random = np.random.default_rng(0)


def _tokens(*shape):
    return _random.integers(3, VOCABULARY, shape)


def _values(*shape):
    """Float32 numbers that bfloat16 holds, so that every run has the same inputs."""
    return torch.tensor(_random.normal(size=shape)).bfloat16().float().numpy()


class Family(NamedTuple):
    library: str
    class_name: str
    config: dict[str, Any]
    inputs: dict[str, np.ndarray]

    def class_in(self, package=""):
        return getattr(importlib.import_module(package + self.library), self.class_name)


_LAYERS = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
}
_WORDS = {"vocab_size": VOCABULARY, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": None}
_DECODER = {**_LAYERS, **_WORDS, "num_key_value_heads": 2, "max_position_embeddings": 32}
#: The second text ends in padding.
TEXTS = {"input_ids": _tokens(2, 7), "attention_mask": np.int64([[1] * 7, [1] * 5 + [0] * 2])}
_ANSWERS = {"decoder_input_ids": _tokens(2, 4)}
_BLOCKS = {"block_out_channels": (8, 16), "layers_per_block": 1, "norm_num_groups": 4}

FAMILIES = {
    "llama": Family("transformers", "LlamaForCausalLM", _DECODER, TEXTS),
    "qwen2": Family("transformers", "Qwen2ForCausalLM", _DECODER, TEXTS),
    "qwen3": Family("transformers", "Qwen3ForCausalLM", {**_DECODER, "head_dim": 8}, TEXTS),
    "gpt2": Family(
        "transformers",
        "GPT2LMHeadModel",
        {**_WORDS, "n_embd": 32, "n_layer": 2, "n_head": 4, "n_positions": 32},
        TEXTS,
    ),
    "bert": Family("transformers", "BertModel", {**_LAYERS, **_WORDS}, TEXTS),
    "t5": Family(
        "transformers",
        "T5ForConditionalGeneration",
        {
            **_WORDS,
            **{"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 4},
            "decoder_start_token_id": 0,
        },
        {**TEXTS, **_ANSWERS},
    ),
    "whisper": Family(
        "transformers",
        "WhisperForConditionalGeneration",
        {
            **_WORDS,
            **{f"{half}_layers": 1 for half in ("encoder", "decoder")},
            **{f"{half}_attention_heads": 4 for half in ("encoder", "decoder")},
            **{f"{half}_ffn_dim": 48 for half in ("encoder", "decoder")},
            **{"d_model": 32, "num_mel_bins": 8, "max_source_positions": 6},
            **{"max_target_positions": 16, "decoder_start_token_id": 1},
            "begin_suppress_tokens": None,
        },
        {"input_features": _values(2, 8, 12), **_ANSWERS},
    ),
    "vit": Family(
        "transformers",
        "ViTForImageClassification",
        {**_LAYERS, "image_size": 12, "patch_size": 4, "num_labels": 32},
        {"pixel_values": _values(2, 3, 12, 12)},
    ),
    "unet": Family(
        "diffusers",
        "UNet2DConditionModel",
        {
            **_BLOCKS,
            "down_block_types": ("CrossAttnDownBlock2D", "DownBlock2D"),
            "up_block_types": ("UpBlock2D", "CrossAttnUpBlock2D"),
            "cross_attention_dim": 16,
            "attention_head_dim": 2,
        },
        {
            "sample": _values(1, 4, 8, 8),
            "timestep": np.int64([500]),
            "encoder_hidden_states": _values(1, 5, 16),
        },
    ),
    "vae": Family(
        "diffusers",
        "AutoencoderKL",
        {
            **_BLOCKS,
            "down_block_types": ("DownEncoderBlock2D",) * 2,
            "up_block_types": ("UpDecoderBlock2D",) * 2,
        },
        {"sample": _values(1, 3, 8, 8)},
    ),
    "flux": Family(
        "diffusers",
        "FluxTransformer2DModel",
        {
            **{"in_channels": 8, "num_layers": 1, "num_single_layers": 1},
            **{"attention_head_dim": 16, "num_attention_heads": 2, "axes_dims_rope": (4, 4, 8)},
            **{"joint_attention_dim": 16, "pooled_projection_dim": 16},
        },
        {
            "hidden_states": _values(1, 9, 8),
            "encoder_hidden_states": _values(1, 5, 16),
            "pooled_projections": _values(1, 16),
            "timestep": np.float32([0.5]),
            "img_ids": np.float32([(0, *place) for place in np.ndindex(3, 3)]),
            "txt_ids": np.zeros((5, 3), np.float32),
        },
    ),
    "wan": Family(
        "diffusers",
        "WanTransformer3DModel",
        {
            **{"in_channels": 4, "out_channels": 4, "num_layers": 1, "ffn_dim": 48},
            **{"attention_head_dim": 16, "num_attention_heads": 2, "rope_max_seq_len": 16},
            **{"text_dim": 16, "freq_dim": 16},
        },
        {
            "hidden_states": _values(1, 4, 2, 4, 6),
            "timestep": np.int64([500]),
            "encoder_hidden_states": _values(1, 5, 16),
        },
    ),
}


def with_random_weights(model):
    """Weights that bfloat16 holds, and large enough that every layer shows in the result."""
    generator = torch.Generator().manual_seed(0)
    for name, weight in model.state_dict().items():
        if not weight.is_floating_point():
            continue
        noise = torch.randn(weight.shape, generator=generator)
        if weight.ndim > 1:
            values = noise / weight[0].numel() ** 0.5
        else:
            values = name.endswith(("weight", "running_var")) + noise / 8
        weight.copy_(values.bfloat16())
    return model.eval()


def publish(family, folder, **settings):
    """Saves a model in bfloat16, and returns it in float32."""
    kind, config = family.class_in(), {**family.config, **settings}
    if family.library == "transformers":
        model = kind(kind.config_class(**config, attn_implementation="eager"))
    else:
        model = kind(**config)
    copy.deepcopy(with_random_weights(model)).bfloat16().save_pretrained(folder)
    return model


def in_bfloat16(family, folder):
    eager = {"attn_implementation": "eager"} if family.library == "transformers" else {}
    return family.class_in().from_pretrained(folder, torch_dtype=torch.bfloat16, **eager)


def tensors(inputs, dtype=torch.float32):
    converted = {name: torch.tensor(values) for name, values in inputs.items()}
    return {name: x.to(dtype) if x.is_floating_point() else x for name, x in converted.items()}


@torch.no_grad()
def output(model, inputs):
    return model(**tensors(inputs, model.dtype))[0].float().numpy()


def distance(values, exact):
    return np.linalg.norm(values - exact) / np.linalg.norm(exact)
