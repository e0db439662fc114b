"""What mindone's Llama costs the simulated 310P on each route, over the same model in float16.

    scripts/on_simulator.sh .venv/models/bin/python benchmarks/count_published.py [--write-docs]

It has SmolLM2-135M's shapes, and runs in PyNative. `scripts/test.sh --extended` makes that Python.
"""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mindspore as ms
import numpy as np
from count_amp import counted, ratios
from count_networks import write_checkpoint
from doc_tables import markdown_table, write_section
from mindone.transformers import LlamaForCausalLM
from transformers import LlamaConfig

from ms_cast_v3 import amp, enable_bfloat16

TOKENS = 256
CONFIG = {
    **{"hidden_size": 576, "intermediate_size": 1536, "num_hidden_layers": 30, "vocab_size": 49152},
    **{"num_attention_heads": 9, "num_key_value_heads": 3, "tie_word_embeddings": True},
}


def llama(dtype: ms.Type) -> Any:
    model = LlamaForCausalLM(LlamaConfig(**CONFIG, attn_implementation="eager")).to(dtype)
    # Plain float16 has no gradient for the embedding on this chip.
    model.model.embed_tokens.weight.requires_grad = False
    return model


def steps(model: Any) -> dict[str, Callable[[], object]]:
    tokens = ms.Tensor(np.zeros((1, TOKENS), np.int64))

    def prefill() -> Any:
        return model(tokens, use_cache=True, return_dict=True).past_key_values

    def loss() -> Any:
        return model(tokens, use_cache=False)[0].float().mean()

    caches: list[Any] = []

    def decode() -> object:
        caches[:] = caches or [prefill()]
        return model(tokens[:, :1], past_key_values=caches[0], use_cache=True)

    found = {"Decoding": decode, f"A prefill of {TOKENS} tokens": prefill}
    weights = model.trainable_params()
    return {**found, "Both passes": ms.grad(loss, None, weights)} if weights else found


def measure(model: Any) -> dict[str, Any]:
    return {name: counted(step) for name, step in steps(model).items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--write-docs", action="store_true")
    options = parser.parse_args()
    ms.runtime.launch_blocking()
    plain = measure(llama(ms.float16))
    enable_bfloat16()
    (ms.ops.ones((2, 2)) @ ms.ops.ones((2, 2))).asnumpy()  # The first product checks the card.
    routes = {"`run`": measure(llama(ms.bfloat16))}
    with tempfile.TemporaryDirectory() as folder:
        write_checkpoint(model := llama(ms.float32), Path(folder), fp8=False)
        amp.load_frozen(model, folder)
    routes["`load_frozen`"] = measure(model)
    rows = [
        [
            name,
            *(ratios(each[name], plain[name]) if name in each else "" for each in routes.values()),
        ]
        for name in plain
    ]
    print(table := markdown_table(["Launches (their number) / bytes", *routes], rows))
    if options.write_docs:
        write_section("products.md", "published", table)


if __name__ == "__main__":
    main()
