"""Convert a published bfloat16 model, and check it with PyTorch, transformers and MindSpore.

It is then quantized with compressed-tensors and converted back.
Downloads 270 MB. Needs torch, transformers, accelerate and compressed-tensors.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path
from typing import Any

import mindspore
import torch
from check_formats import compress, projections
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


def load(folder: Path) -> Any:
    """In float32, so that only the stored weights differ."""
    return AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)


def continuation(model: Any) -> str:
    tokenizer: Any = AutoTokenizer.from_pretrained(MODEL)
    tokens = model.generate(**tokenizer(PROMPT, return_tensors="pt"), max_new_tokens=24)
    return str(tokenizer.decode(tokens[0]))


def check(source: Path, result: Path) -> None:
    report = checkpoint.convert(MODEL, result, "float16")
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
    text = continuation(load(result))
    require(text == continuation(load(source)), f"both models write {text!r}")


def check_quantized(source: Path, scheme: str, scratch: Path) -> None:
    model = load(source)
    compress(model, scheme, scratch / scheme).decompress_model(model)
    expected = projections(model.state_dict())
    # The library gives FP8 layers back in float32, and FP4 layers in bfloat16.
    to = "float16" if scheme.startswith("FP8") else "bfloat16"
    checkpoint.convert(scratch / scheme, scratch / "plain", to, narrow_all=True, force=True)
    written = load_file(scratch / "plain" / "model.safetensors")
    require(
        all(torch.equal(written[name], w.to(getattr(torch, to))) for name, w in expected.items()),
        f"{scheme}: {len(expected)} weights are the library's, in {to}",
    )
    checkpoint.convert(scratch / scheme, scratch / "plain", narrow_all=True, force=True)
    parameters = mindspore.load_checkpoint(
        str(scratch / "plain/model.safetensors"), format="safetensors"
    )
    require({p.dtype for p in parameters.values()} == {mindspore.float16}, "MindSpore loads it")
    # A plain model has no rounding of activations, so the library's weights go into one too.
    theirs = load(source)
    theirs.load_state_dict(expected, strict=False)
    text = continuation(load(scratch / "plain"))
    require(text == continuation(theirs), f"from float16 and from the library's weights: {text!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write-docs", action="store_true", help="update docs/checkpoints.md")
    arguments = parser.parse_args()
    source = Path(snapshot_download(MODEL, ignore_patterns=["onnx/*", "runs/*"]))
    with tempfile.TemporaryDirectory() as scratch:
        check(source, Path(scratch, "float16"))
        for scheme in ("FP8_BLOCK", "NVFP4A16"):
            check_quantized(source, scheme, Path(scratch))
    if arguments.write_docs:
        text = checkpoint.inspect(MODEL).to_text(limit=2)
        section = f"```console\n$ ms-cast-v3 inspect {MODEL}\n{text}\n```"
        write_section("checkpoints.md", "real_model", section)


if __name__ == "__main__":
    main()
