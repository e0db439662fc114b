"""Convert a published bfloat16 model, and check it with PyTorch, transformers and MindSpore.

Downloads 270 MB. Needs torch and transformers.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path
from typing import Any

import mindspore
import torch
from doc_tables import write_section
from huggingface_hub import snapshot_download
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, AutoTokenizer

from ms_cast_v3 import checkpoint

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "The capital of France is"


def require(holds: object, claim: str) -> None:
    if not holds:
        sys.exit(f"FAILED: {claim}")
    print(f"ok: {claim}")


def continuation(folder: Path) -> str:
    """The model's greedy words, computed in float32 so that only the stored weights differ."""
    tokenizer: Any = AutoTokenizer.from_pretrained(folder)
    model: Any = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    tokens = model.generate(**tokenizer(PROMPT, return_tensors="pt"), max_new_tokens=12)
    return str(tokenizer.decode(tokens[0]))


def check(source: Path, result: Path) -> None:
    report = checkpoint.convert(source, result, "float16")
    original = load_file(source / "model.safetensors")
    expected = {name: tensor.half() for name, tensor in original.items()}
    pairs = [(tensor.float(), expected[name].float()) for name, tensor in original.items()]
    changed = sum(int((before != after).sum()) for before, after in pairs)
    flushed = sum(int(((before != 0) & (after == 0)).sum()) for before, after in pairs)
    require(
        (report.changed, report.flushed, report.overflowed) == (changed, flushed, 0),
        f"PyTorch counts the same: {report.verdict}",
    )

    def are_expected(arrays: dict[str, Any]) -> bool:
        return all(arrays[name].tobytes() == t.numpy().tobytes() for name, t in expected.items())

    state = AutoModelForCausalLM.from_pretrained(result, dtype="auto").state_dict()
    require(
        are_expected({name: tensor.numpy() for name, tensor in state.items()}),
        "transformers loads float16, with the bits of PyTorch's own cast",
    )
    parameters = mindspore.load_checkpoint(str(result / "model.safetensors"), format="safetensors")
    require(
        are_expected({name: parameter.asnumpy() for name, parameter in parameters.items()}),
        "mindspore.load_checkpoint loads the same bits",
    )
    text = continuation(result)
    require(text == continuation(source), f"both models write {text!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write-docs", action="store_true", help="update docs/checkpoints.md")
    arguments = parser.parse_args()
    source = Path(snapshot_download(MODEL, ignore_patterns=["onnx/*", "runs/*"]))
    with tempfile.TemporaryDirectory() as scratch:
        check(source, Path(scratch, "float16"))
    if arguments.write_docs:
        name = MODEL.rpartition("/")[2]
        text = checkpoint.inspect(source).to_text().replace(str(source), name)
        section = f"```console\n$ ms-cast-v3 inspect {name}\n{text}\n```"
        write_section("checkpoints.md", "real_model", section)


if __name__ == "__main__":
    main()
