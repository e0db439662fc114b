"""Time cast_v3 and fmod through MindSpore on the CPU, beside MindSpore's own operators.

python benchmarks/bench_ops.py [casts] [options] [fmod] [overhead] [--write-docs]
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable, Mapping
from typing import Any

import mindspore as ms
import numpy as np
import psutil
from bench_tools import (
    Pair,
    as_bits,
    cast_input,
    machine,
    pair_table,
    save_heat_maps,
    time_in_turns,
    watch_other_processes,
)
from doc_tables import geomean, markdown_table, write_section
from mindspore import mint, ops

from ms_cast_v3 import cast_v3, fmod
from ms_cast_v3._core.bits import Bits
from ms_cast_v3._core.table import CAST_TYPES, PAIRS, TYPES
from ms_cast_v3._mindspore.tensors import MS_TYPES, to_bits, to_tensor

Function = Callable[..., Any]

PAGE = "performance.md"
SIZES = {"4K": 1 << 12, "1M": 1 << 20, "16M": 1 << 24}
ROUNDS_AND_REPEATS = {"4K": (3, 25), "1M": (3, 5), "16M": (2, 3)}
CHAIN = 40  # Casts in one graph, each followed by a negation so that none is optimised away.
SPINNING = 0.01  # Seconds for which the previous peer's threads may keep a core busy.


def race(size: str, ours: Function, theirs: Function, *arguments: Any) -> tuple[float, float]:
    """Seconds from the call until the result can be read: (ours, theirs)."""
    rounds, repeats = ROUNDS_AND_REPEATS[size]
    calls = {
        "ours": lambda: ours(*arguments).asnumpy(),
        "theirs": lambda: theirs(*arguments).asnumpy(),
    }
    seconds = time_in_turns(calls, rounds=rounds, repeats=repeats, pause=SPINNING)
    return seconds["ours"], seconds["theirs"]


def check_same(ours: Function, theirs: Function, *arguments: Any) -> None:
    if not np.array_equal(to_bits(ours(*arguments)), to_bits(theirs(*arguments))):
        raise SystemExit("the peers gave different results, so their times cannot be compared")


def microseconds(seconds: float) -> str:
    return f"{seconds * 1e6:,.0f}"


def lowest(ratios: Mapping[Pair, float]) -> str:
    pair = min(ratios, key=ratios.__getitem__)
    return f"{ratios[pair]:.1f}x ({' to '.join(pair)})"


def casts(write_docs: bool) -> dict[str, str]:
    rows, grids, panels = [], [], {}
    for size, count in SIZES.items():
        times = {}
        for src in CAST_TYPES:
            x = to_tensor(cast_input(src, count), src, copy=False)
            for dst in (dst for dst in CAST_TYPES if (src, dst) in PAIRS):
                if size == "1M":
                    check_same(cast_v3, ops.cast, x, MS_TYPES[dst])
                times[src, dst] = race(size, cast_v3, ops.cast, x, MS_TYPES[dst])
        ratios = panels[f"{size} elements"] = {pair: b / a for pair, (a, b) in times.items()}
        from_bfloat16 = geomean(ratios[pair] for pair in ratios if pair[0] == "bfloat16")
        typical = [microseconds(geomean(each)) for each in zip(*times.values())]
        overall = f"**{geomean(ratios.values()):.1f}x**"
        rows.append([size, *typical, overall, lowest(ratios), f"{from_bfloat16:.1f}x"])
        cells = {pair: " / ".join(map(microseconds, each)) for pair, each in times.items()}
        grids.append(f"{size} elements:\n\n{pair_table(cells)}")
    if write_docs:
        save_heat_maps("images/cast-against-mindspore.png", panels)
    header = ["Elements", "`cast_v3`, µs", "`ops.cast`, µs", "Geomean", "Lowest", "From bfloat16"]
    return {"casts": markdown_table(header, rows), "pairs": "\n\n".join(grids)}


def composed(src: str, dst: str, option: str) -> Function:
    """The nearest that MindSpore has to an option: floor or clamp, then a cast."""
    limits = np.finfo(dst) if TYPES[dst].is_float else np.iinfo(dst)
    bounds = [np.array(each).item() for each in (limits.min, limits.max)]

    def run(x: ms.Tensor) -> ms.Tensor:
        # On the CPU neither floor nor clamp takes bfloat16.
        wide = ops.cast(x, ms.float32) if src == "bfloat16" else x
        return ops.cast(
            ops.floor(wide) if option == "floor" else ops.clamp(wide, *bounds), MS_TYPES[dst]
        )

    return run


def with_option(dst: str, option: str) -> Function:
    round_mode = "floor" if option == "floor" else None
    return lambda x: cast_v3(x, dst, round_mode, option == "saturate")


def options(write_docs: bool) -> dict[str, str]:
    def takes(option: str, src: str, dst: str) -> bool:
        source, target = TYPES[src], TYPES[dst]
        if option == "floor":
            return source.is_float and target.is_integer
        if target.is_float:
            return dst == "float16" and src in ("bfloat16", "float32", "int32", "int64")
        return dst in ("int8", "uint8", "int16") and (
            source.is_float or source.bytes > target.bytes
        )

    rows = []
    for option, ours_named, theirs_named in (
        ("floor", '`round_mode="floor"`', "`ops.floor`, `ops.cast`"),
        ("saturate", "`saturate=True`", "`ops.clamp`, `ops.cast`"),
    ):
        ratios = {}
        for src, dst in (pair for pair in PAIRS if takes(option, *pair)):
            x = to_tensor(cast_input(src, SIZES["16M"]), src, copy=False)
            peers = with_option(dst, option), composed(src, dst, option)
            check_same(*peers, x[: SIZES["4K"]])
            ours, theirs = race("16M", *peers, x)
            ratios[src, dst] = theirs / ours
        overall = f"**{geomean(ratios.values()):.1f}x**"
        rows.append([ours_named, theirs_named, len(ratios), overall, lowest(ratios)])
    return {"options": markdown_table(["Option", "Against", "Pairs", "Geomean", "Lowest"], rows)}


def fmod_inputs(dtype: str, worst: bool) -> tuple[Bits, Bits]:
    """Quotients under 2^20, or else the largest quotients that the type has."""
    random, count = np.random.default_rng(0), SIZES["1M"]
    limits = np.finfo(dtype) if TYPES[dtype].is_float else np.iinfo(dtype)
    largest = float(limits.max) * 0.999 if worst else min(float(limits.max), 2.0**20 - 1)
    smallest = float(np.finfo(dtype).tiny) if worst and TYPES[dtype].is_float else 1.0
    x = random.uniform(0.5 if worst else -1, 1, count) * largest
    return as_bits(x, dtype), as_bits(random.uniform(1, 10, count) * smallest, dtype)


def remainders(write_docs: bool) -> dict[str, str]:
    rows, ratios = [], []
    for dtype in ("float32", "float16", "int32", "int64"):
        row = [dtype]
        for worst in (False, True):
            operands = fmod_inputs(dtype, worst)
            tensors = [to_tensor(each, dtype) for each in operands]
            exact = np.fmod(*(each.view(dtype) for each in operands))
            np.testing.assert_array_equal(fmod(*tensors).asnumpy(), exact)
            ours, theirs = race("1M", fmod, mint.fmod, *tensors)
            row += [f"{microseconds(ours)} / {microseconds(theirs)}", f"{theirs / ours:.1f}x"]
            ratios.append(theirs / ours)
        rows.append(row)
    usual, extreme = (f"**{geomean(ratios[start::2]):.1f}x**" for start in (0, 1))
    header = ["Type", "Quotients under 2^20, µs", "Ratio", "Largest quotients, µs", "Ratio"]
    return {"fmod": markdown_table(header, [*rows, ["Geomean", "", usual, "", extreme]])}


def chain(cast: Function, x: ms.Tensor) -> ms.Tensor:
    for _ in range(CHAIN // 2):
        x = ops.neg(cast(ops.neg(cast(x, ms.float16)), ms.float32))
    return x


def our_chain(x: ms.Tensor) -> ms.Tensor:
    return chain(cast_v3, x)


def their_chain(x: ms.Tensor) -> ms.Tensor:
    return chain(ops.cast, x)


def call_costs(cast: Function, compiled_chain: Function) -> list[str]:
    x, lengths = ms.Tensor(np.ones(16, np.float32)), range(17, 2017)
    calls = {
        "eager": lambda: cast(x, ms.float16).asnumpy(),
        "graph": lambda: compiled_chain(x).asnumpy(),
    }
    seconds = time_in_turns(calls, repeats=101, pause=SPINNING)
    resident, start = psutil.Process().memory_info().rss, time.perf_counter()
    for length in lengths:
        cast(ms.Tensor(np.ones(length, np.float32)), ms.float16).asnumpy()
    new_shape = (time.perf_counter() - start) / len(lengths)
    kept = max(psutil.Process().memory_info().rss - resident, 0) / len(lengths)
    per_call = (seconds["eager"], new_shape, seconds["graph"] / CHAIN)
    return [*map(microseconds, per_call), f"{kept:,.0f}"]


def overhead(write_docs: bool) -> dict[str, str]:
    """The cost of a call on a tiny tensor, and of each new shape."""
    rows = [
        ["`cast_v3`", *call_costs(cast_v3, ms.jit(our_chain))],
        ["`ops.cast`", *call_costs(ops.cast, ms.jit(their_chain))],
    ]
    header = ["", "PyNative, µs", "With a new shape, µs", "In a graph, µs", "Bytes kept a shape"]
    return {"overhead": markdown_table(header, rows)}


# Memory is measured first, while the allocator has nothing to reuse.
BENCHMARKS = {"overhead": overhead, "casts": casts, "options": options, "fmod": remainders}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="|".join(BENCHMARKS), help="default: all")
    parser.add_argument("--write-docs", action="store_true", help=f"rewrite docs/{PAGE}")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - BENCHMARKS.keys():
        parser.error(f"no benchmark is named {', '.join(sorted(unknown))}")

    ms.set_device("CPU")
    # Otherwise waiting for a built-in operator costs a millisecond or more, which would flatter us.
    ms.runtime.launch_blocking()
    sections: dict[str, str] = {}
    share_of_others = watch_other_processes()
    for name in arguments.names or BENCHMARKS:
        sections |= BENCHMARKS[name](arguments.write_docs)
    sections["machine"] = (
        f"{machine()}, MindSpore {ms.__version__}. "
        f"Other processes used {share_of_others():.0%} of the CPUs during the run."
    )
    for name, text in sections.items():
        print(f"\n## {name}\n\n{text}")
        if arguments.write_docs:
            write_section(PAGE, name, text)


if __name__ == "__main__":
    main()
