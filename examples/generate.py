"""Answer a question with SmolLM2-135M-Instruct, straight from its published bfloat16 file.

Usage: python examples/generate.py [QUESTION] [--model NAME_OR_FOLDER] [--tokens N] [--float16]
"""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

import mindspore as ms
from huggingface_hub import snapshot_download
from llama import Llama, parameter_name
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

from ms_cast_v3 import amp

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTION = "What is the capital of France?"
END = "<|im_end|>"


def load_model(folder: Path, longest: int, compute_dtype: str | None = None) -> Llama:
    config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    model = Llama(config, longest, adapters=False)
    amp.auto_mixed_precision(model, compute_dtype)
    if absent := amp.load_frozen(model, folder, parameter_name):
        raise ValueError(f"{folder} lacks {', '.join(absent)}")
    return model


def generate(model: Llama, prompt: list[int], count: int, end: int | None) -> Iterator[int]:
    """The likeliest token each time, until `end` or `count` of them."""
    cache, new = model.empty_cache(), prompt
    for _ in range(count):
        token = int(model(ms.Tensor(new, ms.int32), -1, cache).asnumpy().argmax())
        if token == end:
            return
        yield token
        new = [token]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("question", nargs="?", default=QUESTION)
    parser.add_argument(
        "--model", default=MODEL, help="a name on the Hugging Face hub, or a folder"
    )
    parser.add_argument("--tokens", type=int, default=40, help="the most to write (default: 40)")
    parser.add_argument("--float16", action="store_true", help="multiply as a 310P does")
    options = parser.parse_args()

    folder = Path(options.model)
    if not folder.is_dir():
        files = ["config.json", "tokenizer.json", "model*.safetensors*"]
        folder = Path(snapshot_download(options.model, allow_patterns=files))
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    chat = f"<|im_start|>user\n{options.question}{END}\n<|im_start|>assistant\n"
    prompt = tokenizer.encode(chat).ids
    longest = len(prompt) + max(options.tokens, 0)
    model = load_model(folder, longest, "float16" if options.float16 else None)

    text = DecodeStream()  # A character may span several tokens.
    for token in generate(model, prompt, options.tokens, tokenizer.token_to_id(END)):
        print(text.step(tokenizer, token) or "", end="", flush=True)
    print()


if __name__ == "__main__":
    main()
