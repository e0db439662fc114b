"""Fine-tune SmolLM2-135M-Instruct with LoRA on a 310P, in mindone's own code, and merge the result.

Usage: python examples/amp_lora.py OUTPUT [--model NAME_OR_FOLDER] [--steps N]

It needs mindone, and a card or scripts/on_simulator.sh: MindSpore's CPU lacks operators that
mindone uses. transformers opens OUTPUT.
"""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mindspore as ms
import numpy as np
from huggingface_hub import snapshot_download
from mindone.peft import LoraConfig, get_peft_model
from mindone.transformers import AutoModelForCausalLM
from transformers import AutoTokenizer

from ms_cast_v3 import amp, checkpoint

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
IGNORED = -100  # The label that the model's loss skips.
LESSONS = (
    "bfloat16 is the upper half of a float32.",
    "The largest float16 is 65504.",
)


def load_with_adapters(folder: Path) -> Any:
    model = AutoModelForCausalLM.from_pretrained(folder, use_cache=False)
    if absent := amp.load_frozen(model, folder):
        raise ValueError(f"{folder} lacks {', '.join(absent)}")
    model = get_peft_model(model, LoraConfig(r=8, target_modules=["q_proj", "v_proj"]))
    model.gradient_checkpointing_enable()
    return model.set_train()


def batch_of(tokenizer: Any) -> dict[str, ms.Tensor]:
    texts = tokenizer(list(LESSONS), padding=True, return_tensors="np")
    batch = {name: texts[name] for name in ("input_ids", "attention_mask")}
    batch["labels"] = np.where(batch["attention_mask"], batch["input_ids"], IGNORED)
    return {name: ms.Tensor(values) for name, values in batch.items()}


def fine_tune(model: Any, batch: dict[str, ms.Tensor], steps: int) -> Iterator[float]:
    """Yield each step's loss, which needs no scaling."""
    optimizer = ms.mint.optim.AdamW(model.trainable_params(), lr=1e-3)
    gradient = ms.value_and_grad(lambda: model(**batch)[0], None, optimizer.parameters)
    for _ in range(steps):
        loss, gradients = gradient()
        optimizer(gradients)
        yield loss.item()


def save_merged(model: Any, tokenizer: Any, output: Path) -> None:
    """transformers refuses the label that mindone gives its files, and `convert` mends it."""
    with tempfile.TemporaryDirectory(dir=output.parent) as merged:
        model.merge_and_unload().save_pretrained(merged)
        tokenizer.save_pretrained(merged)
        checkpoint.convert(Path(merged), output, "float32")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("output", type=Path, help="a new folder for the merged model")
    parser.add_argument("--model", default=MODEL, help="a name on Hugging Face, or a folder")
    parser.add_argument("--steps", type=int, default=10)
    options = parser.parse_args()
    if options.output.exists() or not options.output.parent.is_dir():
        parser.error(f"{options.output} must be a new name in a folder that exists")

    folder = Path(options.model)
    if not folder.is_dir():
        folder = Path(snapshot_download(options.model, allow_patterns=["*.json", "*.safetensors"]))
    model, tokenizer = load_with_adapters(folder), AutoTokenizer.from_pretrained(folder)
    for step, loss in enumerate(fine_tune(model, batch_of(tokenizer), options.steps), start=1):
        print(f"step {step}: loss {loss:.3f}", flush=True)
    save_merged(model, tokenizer, options.output)


if __name__ == "__main__":
    main()
