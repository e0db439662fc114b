"""Fine-tune SmolLM2-135M-Instruct with LoRA, straight from its published bfloat16 file.

Usage: python examples/amp_lora.py [--model NAME_OR_FOLDER] [--epochs N] [--float32]
           [--compute-dtype float16]
"""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

import mindspore as ms
import numpy as np
from huggingface_hub import snapshot_download
from llama import Llama, parameter_name
from mindspore import Tensor, nn, ops
from mindspore.nn.utils import no_init_parameters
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
    with no_init_parameters():
        model = Llama(json.loads((folder / "config.json").read_text(encoding="utf-8")))
    # Excluded cells get their weights widened once, as they are loaded.
    amp.auto_mixed_precision(model, compute_dtype, exclude=model if float32 else ())
    ms.set_seed(0)
    amp.load_frozen(model, folder / "model.safetensors", parameter_name)
    model.init_parameters_data()  # What is left: the adapters.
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--model", default=MODEL, help="a name on the Hugging Face hub, or a folder"
    )
    parser.add_argument("--epochs", type=int, default=EPOCHS)
    parser.add_argument("--float32", action="store_true", help="hold everything in float32")
    parser.add_argument("--compute-dtype", choices=("float16", "float32"))
    parser.add_argument("--save", metavar="FILE", help="write the adapters to this .ckpt file")
    options = parser.parse_args()

    folder = find_model(options.model)
    model = load_model(folder, float32=options.float32, compute_dtype=options.compute_dtype)
    lessons = tokenize(folder)
    print(amp.check_float16(model, Tensor(lessons[0][0], ms.int32)))
    for epoch, loss in enumerate(fine_tune(model, lessons, options.epochs), start=1):
        print(f"epoch {epoch}: loss {loss:.3f}", flush=True)
    if options.save:
        ms.save_checkpoint(model, options.save, choice_func=lambda name: "lora_" in name)


if __name__ == "__main__":
    main()
