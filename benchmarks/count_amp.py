"""What a model under `amp` costs the simulated 310P, over the same model in plain float16.

    scripts/on_simulator.sh python benchmarks/count_amp.py [-v] [--write-docs]

It counts launches and their bytes, as simulator/counting.py says, in PyNative and in graphs. Plain
training is MindSpore's own `auto` level, and a training step includes Adam.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import mindspore as ms
import numpy as np
from count_networks import Llama, Sizes, write_checkpoint
from doc_tables import markdown_table, write_section
from mindspore import Tensor, mint, nn, ops

from ms_cast_v3 import amp

# The simulator is part of the checkout, not of the installed package.
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from simulator.counting import Count, count, only_counting

SMALL = Sizes(width=128, inner=384, head=32, words=256, depth=2)
WIDE = Sizes(width=1536, inner=8960, head=128, words=4096, depth=1)  # A layer of Qwen2.5-1.5B.
MODES = ("PyNative", "graph")

Step = Callable[[], object]


class Work(NamedTuple):
    sizes: Sizes
    trains: str  # "", "lora" or "all"
    tokens: int
    seen: int = 0
    fp8: bool = False


WORKS = {
    "Decoding, a 1.5B-wide layer": Work(WIDE, "", 1, 127),
    "Decoding, a small Llama": Work(SMALL, "", 1, 31),
    "The same with FP8 weights": Work(SMALL, "", 1, 31, fp8=True),
    "A prefill of 256 tokens, a 1.5B-wide layer": Work(WIDE, "", 256),
    "A LoRA step": Work(SMALL, "lora", 32),
    "A full step": Work(SMALL, "all", 32),
}


def _network(work: Work, dtype: ms.Type, plain: bool) -> nn.Cell:
    network = Llama(work.sizes, dtype, work.trains == "lora")
    for name, parameter in network.parameters_and_names():
        parameter.requires_grad = work.trains == "all" or "lora" in name
    if plain:
        return ms.amp.auto_mixed_precision(network, "auto", ms.float16) if work.trains else network
    amp.auto_mixed_precision(network)
    if work.trains != "all":
        with tempfile.TemporaryDirectory() as folder:
            write_checkpoint(network, Path(folder), fp8=work.fp8)
            amp.load_frozen(network, folder)
    return network


def _model_step(work: Work, plain: bool, compiled: Callable[[Any], Any]) -> Step:
    dtype = ms.float16 if plain and work.trains != "all" else ms.float32
    network, sizes = _network(work, dtype, plain), work.sizes
    tokens = Tensor(np.zeros(work.tokens, np.int32))
    shapes = [(work.tokens, sizes.head)] * 2 + [(work.tokens, work.seen + work.tokens)]
    inputs = [tokens, *(Tensor(np.zeros(shape), dtype) for shape in shapes)]
    if not work.trains:
        shape = sizes.groups, 1, work.seen, sizes.head
        past = [Tensor(np.zeros(shape), dtype) for _ in range(2 * bool(work.seen))]

        def infer(tokens: Tensor, cos: Tensor, sin: Tensor, mask: Tensor, *past: Tensor) -> Any:
            return network(tokens, cos, sin, mask, past if past else None)

        return partial(compiled(infer), *inputs, *past)

    # Plain float16 needs a loss scale.
    factor = 1024.0 if plain else 1.0
    optimizer = nn.Adam(network.trainable_params(), loss_scale=factor)

    def loss(tokens: Tensor, cos: Tensor, sin: Tensor, mask: Tensor) -> Tensor:
        return (
            ops.cross_entropy(network(tokens, cos, sin, mask).astype(ms.float32), tokens) * factor
        )

    gradient = ms.grad(loss, None, optimizer.parameters)

    def train(*inputs: Tensor) -> Any:
        return optimizer(gradient(*inputs))

    return partial(compiled(train), *inputs)


def _linear_step(backward: bool, plain: bool, compiled: Callable[[Any], Any]) -> Step:
    layer = mint.nn.Linear(1024, 1024)
    prepare = (
        partial(ms.amp.auto_mixed_precision, amp_level="auto")
        if plain
        else amp.auto_mixed_precision
    )
    network, weights = prepare(layer), layer.trainable_params()
    x = Tensor(np.zeros((128, 1024), np.float32))
    dy = x.half() if plain else x
    pullback = ops.GradOperation(get_all=True, get_by_list=True, sens_param=True)(
        network, ms.ParameterTuple(weights)
    )

    def forward(x: Tensor) -> Any:
        return network(x)

    def both(x: Tensor, dy: Tensor) -> Any:
        return pullback(x, dy)

    return partial(compiled(both), x, dy) if backward else partial(compiled(forward), x)


STEPS: dict[str, Callable[[bool, Callable[[Any], Any]], Step]] = {
    **{name: partial(_model_step, work) for name, work in WORKS.items()},
    "A trainable Linear with a bias, forward": partial(_linear_step, False),
    "The same, both passes": partial(_linear_step, True),
}


def counted(step: Step) -> Count:
    with only_counting():
        step()
        return count(step)


def measure(names: list[str], plain: bool) -> dict[tuple[str, str], Count]:
    if not plain:
        _linear_step(False, False, lambda step: step)()  # The first product checks the card.
    return {
        (name, mode): counted(STEPS[name](plain, ms.jit if mode == "graph" else lambda step: step))
        for name in names
        for mode in MODES
    }


def ratios(ours: Count, plain: Count) -> str:
    return f"{len(ours) / len(plain):.2f} ({len(ours)}) / {ours.bytes / plain.bytes:.2f}"


def _outer(launches: Count) -> Count:
    return Count(each for each in launches if not each.name.startswith("inner "))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("-k", default="", help="only the rows with this text")
    parser.add_argument("-v", action="store_true", help="name the launches")
    parser.add_argument("--write-docs", action="store_true")
    options = parser.parse_args()
    ms.set_device("Ascend")
    ms.runtime.launch_blocking()
    names = [name for name in STEPS if options.k in name]
    # Plain float16 goes first, since preparing a network protects the whole process.
    plain, ours = measure(names, plain=True), measure(names, plain=False)
    rows = []
    for name in names:
        pairs = [(ours[name, mode], plain[name, mode]) for mode in MODES]
        rows.append([name, *(ratios(*pair) for pair in pairs), ratios(*map(_outer, pairs[0]))])
        for launches in sum(pairs, ()) if options.v else ():
            print(name, dict(launches.names.most_common()))
    header = ["Launches (their number) / bytes", *MODES, "PyNative, without CANN's own copies"]
    print(table := markdown_table(header, rows))
    if options.write_docs:
        write_section("products.md", "models", table)


if __name__ == "__main__":
    main()
