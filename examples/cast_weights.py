"""Cast a model's weights inside MindSpore with cast_v3 and with ops.cast, and compare the two.

It runs on Ascend if there is a card, and otherwise on the CPU.

python examples/cast_weights.py                   # generated weights; downloads nothing
python examples/cast_weights.py model.safetensors --to float32
python examples/cast_weights.py HuggingFaceTB/SmolLM2-135M-Instruct
"""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import mindspore as ms
import numpy as np
from ml_dtypes import bfloat16
from numpy.typing import NDArray

from ms_cast_v3 import CastV3, cast_array, cast_v3, checkpoint

Array = NDArray[Any]

FLOAT_TYPES = {"bfloat16": bfloat16, "float16": np.float16, "float32": np.float32}


@dataclass
class Totals:
    tensors: int = 0
    values: int = 0
    differing: int = 0
    our_seconds: float = 0.0
    builtin_seconds: float | None = 0.0


def generated_weights() -> Iterator[Array]:
    """Random bfloat16 weights in the shapes of SmolLM2-135M."""
    width, inner, key_value, layers, vocabulary = 576, 1536, 192, 30, 49152
    attention = [(width, width), (key_value, width), (key_value, width), (width, width)]
    feed_forward = [(inner, width), (inner, width), (width, inner)]
    layer = [(width,), *attention, (width,), *feed_forward]
    random = np.random.default_rng(0)
    for shape in [(vocabulary, width), *layer * layers, (width,)]:
        values = random.standard_normal(shape, np.float32) * np.float32(0.2)
        yield cast_array(values, "bfloat16")


def stored_weights(model: str) -> Iterator[Array]:
    """The float tensors of a weight file, a model folder, or a model on the Hugging Face Hub."""
    for _, dtype, _, bits in checkpoint.read_tensors(model):
        if dtype in FLOAT_TYPES:
            yield bits.view(FLOAT_TYPES[dtype])


def choose_device() -> str:
    """Ascend if MindSpore has found a card and our kernels are installed, or else the CPU."""
    if ms.get_context("device_target") == "Ascend":
        try:
            CastV3("float16")
            return "Ascend"
        except RuntimeError as error:
            print(f"{error}\nUsing the CPU for now.", file=sys.stderr)
    ms.set_device("CPU")
    return "CPU"


def timed(cast: Callable[..., ms.Tensor], x: ms.Tensor, dtype: ms.Type) -> tuple[Array, float]:
    """The result's bits, and the better of two times: the first call pays for set-up."""
    seconds = []
    for _ in range(2):
        start = time.perf_counter()
        result = cast(x, dtype)
        seconds.append(time.perf_counter() - start)
    return bits_of(result.asnumpy()), min(seconds)


def bits_of(array: Array) -> Array:
    return array.view(f"u{array.itemsize}")


def compare(weights: Iterator[Array], target: str, device: str) -> Totals:
    totals, dtype = Totals(), getattr(ms, target)
    for weight in weights:
        if weight.dtype == FLOAT_TYPES[target]:
            continue
        x = ms.from_numpy(weight)
        x = x if device == "CPU" else x.to(device)
        ours, seconds = timed(cast_v3, x, dtype)
        with np.errstate(over="ignore"):
            expected = weight.astype(np.float32).astype(FLOAT_TYPES[target])
        totals.tensors += 1
        totals.values += x.size
        totals.differing += np.count_nonzero((ours != bits_of(expected)) & (weight == weight))
        totals.our_seconds += seconds
        if totals.builtin_seconds is not None:
            try:
                totals.builtin_seconds += timed(ms.ops.cast, x, dtype)[1]
            except RuntimeError:  # A 310P's own cast has no bfloat16.
                totals.builtin_seconds = None
    return totals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "model", nargs="?", help="a .safetensors or .ckpt file, a model folder, or a Hub model name"
    )
    parser.add_argument("--to", choices=FLOAT_TYPES, default="float16")
    arguments = parser.parse_args()
    model, target = arguments.model, arguments.to

    device = choose_device()
    ms.runtime.launch_blocking()
    what = model or "generated bfloat16 weights, shaped as SmolLM2-135M,"
    print(f"Casting {what} to {target} on {device}")
    try:
        totals = compare(stored_weights(model) if model else generated_weights(), target, device)
    except checkpoint.CheckpointError as error:
        sys.exit(f"error: {error}")
    if not totals.tensors:
        sys.exit(f"error: no float tensor needs a cast to {target}; choose another type with --to")

    print(f"Tensors: {totals.tensors}, values: {totals.values:,}")
    ours = f"  cast_v3  {totals.our_seconds * 1e3:9.1f} ms"
    if totals.builtin_seconds is None:
        print(f"  ops.cast   refused\n{ours}")
    else:
        print(f"  ops.cast {totals.builtin_seconds * 1e3:9.1f} ms")
        print(f"{ours}   {totals.builtin_seconds / totals.our_seconds:.1f}x the speed")
    print(f"{totals.differing:,} results differ in any bit from NumPy's")


if __name__ == "__main__":
    main()
