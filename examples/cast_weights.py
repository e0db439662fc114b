"""Cast a model's weights inside MindSpore with cast_v3 and with ops.cast, and compare the two.

python examples/cast_weights.py                   # generated weights; downloads nothing
python examples/cast_weights.py model.safetensors --to float32
python examples/cast_weights.py HuggingFaceTB/SmolLM2-135M-Instruct
"""

from __future__ import annotations

import argparse
import re
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mindspore as ms
import numpy as np
from mindspore.common.np_dtype import bfloat16

from ms_cast_v3 import cast_v3, checkpoint

FLOAT_TYPES = {"bfloat16": bfloat16, "float16": np.float16, "float32": np.float32}


@dataclass
class Totals:
    tensors: int = 0
    values: int = 0
    differing: int = 0
    our_seconds: float = 0.0
    builtin_seconds: float = 0.0


def generated_weights() -> Iterator[ms.Tensor]:
    """Random bfloat16 weights in the shapes of SmolLM2-135M."""
    width, inner, key_value, layers, vocabulary = 576, 1536, 192, 30, 49152
    attention = [(width, width), (key_value, width), (key_value, width), (width, width)]
    feed_forward = [(inner, width), (inner, width), (width, inner)]
    layer = [(width,), *attention, (width,), *feed_forward]
    random = np.random.default_rng(0)
    for shape in [(vocabulary, width), *layer * layers, (width,)]:
        values = random.standard_normal(shape, np.float32) * np.float32(0.2)
        yield cast_v3(ms.Tensor.from_numpy(values), ms.bfloat16)


def stored_weights(model: str) -> Iterator[ms.Tensor]:
    """The float tensors of a weight file, a model folder, or a model on the Hugging Face Hub."""
    names_a_model = re.fullmatch(r"\w[\w.-]*/[\w.-]+(?<!\.safetensors)(?<!\.ckpt)", model)
    path = download(model) if names_a_model and not Path(model).exists() else model
    for _, dtype, _, bits in checkpoint.read_tensors(path):
        if dtype in FLOAT_TYPES:
            yield ms.Tensor.from_numpy(bits.view(FLOAT_TYPES[dtype]))


def download(model: str) -> str:
    try:
        from huggingface_hub import snapshot_download
    except ImportError:
        sys.exit(
            f"error: there is no file {model!r}; to download models, pip install huggingface_hub"
        )
    try:
        return str(snapshot_download(model, allow_patterns=["*.safetensors", "*.index.json"]))
    except (OSError, ValueError) as error:
        sys.exit(f"error: {model!r} is not a file, and could not be downloaded: {error}")


def timed(cast: Callable[..., ms.Tensor], x: ms.Tensor, dtype: ms.Type) -> tuple[Any, float]:
    """The result's bits, and the better of two times: the first call pays for set-up."""
    seconds = []
    for _ in range(2):
        start = time.perf_counter()
        result = cast(x, dtype).asnumpy()
        seconds.append(time.perf_counter() - start)
    return result.view(f"u{result.itemsize}"), min(seconds)


def compare(weights: Iterator[ms.Tensor], dtype: ms.Type) -> Totals:
    totals = Totals()
    for x in weights:
        if x.dtype == dtype:
            continue
        ours, our_seconds = timed(cast_v3, x, dtype)
        theirs, builtin_seconds = timed(ms.ops.cast, x, dtype)
        totals.tensors += 1
        totals.values += x.size
        totals.differing += np.count_nonzero(ours != theirs)
        totals.our_seconds += our_seconds
        totals.builtin_seconds += builtin_seconds
    return totals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "model", nargs="?", help="a .safetensors or .ckpt file, a model folder, or a Hub model name"
    )
    parser.add_argument("--to", choices=FLOAT_TYPES, default="float16")
    arguments = parser.parse_args()
    model, target = arguments.model, arguments.to

    # An Ascend 310P could not run the comparison: its ops.cast has no bfloat16.
    ms.set_device("CPU")
    ms.runtime.launch_blocking()
    print(f"Casting {model or 'generated bfloat16 weights, shaped as SmolLM2-135M,'} to {target}")
    try:
        totals = compare(
            stored_weights(model) if model else generated_weights(), getattr(ms, target)
        )
    except checkpoint.CheckpointError as error:
        sys.exit(f"error: {error}")
    if not totals.tensors:
        sys.exit(f"error: no float tensor needs a cast to {target}; choose another type with --to")

    print(f"Tensors: {totals.tensors}, values: {totals.values:,}")
    print(f"  ops.cast {totals.builtin_seconds * 1e3:9.1f} ms")
    speedup = totals.builtin_seconds / totals.our_seconds
    print(f"  cast_v3  {totals.our_seconds * 1e3:9.1f} ms   {speedup:.1f}x the speed")
    print(f"{totals.differing:,} results differ in any bit")


if __name__ == "__main__":
    main()
