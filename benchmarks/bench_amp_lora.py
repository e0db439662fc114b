"""The LoRA fine-tune of SmolLM2 that bench_amp.py measures on the CPU, with examples/llama.py."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

import mindspore as ms
import numpy as np
from huggingface_hub import snapshot_download
from llama import Llama, parameter_name
from mindspore import Tensor, nn, ops
from tokenizers import Tokenizer

from ms_cast_v3 import amp

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
EPOCHS = 3
IGNORED = -100  # The label that `cross_entropy` skips.

SYSTEM = "You answer questions about number formats and the chips that use them, in one sentence."
LESSONS = {
    "What is bfloat16?": "It is the upper half of a float32: 8 exponent bits and 7 fraction bits.",
    "What is the largest float16?": "It is 65504, and anything from 65520 up becomes infinity.",
    "Can an Ascend 310P multiply bfloat16?": "No, so weights are widened to float16 on each use.",
    "Why scale the loss?": "Small gradients would otherwise become zero in float16 arithmetic.",
}


def find_model(name: str) -> Path:
    if Path(name).is_dir():
        return Path(name)
    files = ["config.json", "tokenizer.json", "model.safetensors"]
    return Path(snapshot_download(name, allow_patterns=files))


def load_model(folder: Path, *, float32: bool = False, compute_dtype: str | None = None) -> Llama:
    if ms.get_context("device_target") == "CPU":
        ms.runtime.launch_blocking()  # Queued, so many small operators spend their time waiting.
    ms.set_seed(0)
    model = Llama(json.loads((folder / "config.json").read_text(encoding="utf-8")))
    # Excluded cells get their weights widened once, as they are loaded.
    amp.auto_mixed_precision(model, compute_dtype, exclude=model if float32 else ())
    amp.load_frozen(model, folder, parameter_name)
    return model


def tokenize(folder: Path) -> list[tuple[list[int], int]]:
    """Each lesson in the model's chat format, with the position at which its answer starts."""
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    lessons = []
    for question, answer in LESSONS.items():
        turns = f"<|im_start|>system\n{SYSTEM}<|im_end|>\n<|im_start|>user\n{question}<|im_end|>\n"
        prompt = tokenizer.encode(f"{turns}<|im_start|>assistant\n").ids
        lessons.append((prompt + tokenizer.encode(f"{answer}<|im_end|>").ids, len(prompt)))
    return lessons


def fine_tune(model: Llama, lessons: list[tuple[list[int], int]], epochs: int) -> Iterator[float]:
    """Train the adapters on the answers, and yield each epoch's mean loss."""
    optimizer = nn.Adam(model.trainable_params(), learning_rate=1e-3)
    # MindSpore keeps kernels for each shape that it meets, so every lesson is padded to one.
    length = max(len(tokens) for tokens, _ in lessons)
    first = min(answer for _, answer in lessons)

    def padded(tokens: list[int], answer: int) -> tuple[Tensor, Tensor]:
        padding = length - len(tokens)
        labels = [IGNORED] * (answer - first) + tokens[answer:] + [IGNORED] * padding
        return Tensor(tokens[:-1] + [0] * padding, ms.int32), Tensor(labels, ms.int32)

    def loss_of(inputs: Tensor, labels: Tensor) -> Tensor:
        return ops.cross_entropy(model(inputs, first - 1), labels)

    gradient = ms.value_and_grad(loss_of, None, optimizer.parameters)
    for _ in range(epochs):
        losses = []
        for lesson in lessons:
            loss, gradients = gradient(*padded(*lesson))
            losses.append(loss.item())
            optimizer(gradients)
        yield float(np.mean(losses))
