"""Time whole calls through MindSpore on the CPU, beside PyTorch and MindSpore's own operators.

python benchmarks/bench_ops.py [overhead] [casts] [torch] [mindspore] [--write-docs]
"""

from __future__ import annotations

import argparse
import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import mindspore as ms
import numpy as np
import psutil
import torch
from bench_tools import (
    COMMON_PAIRS,
    COMMON_TYPES,
    Pair,
    as_bits,
    cast_input,
    machine,
    save_heat_maps,
    time_in_turns,
    watch_other_processes,
)
from doc_tables import geomean, markdown_table, write_csv, write_section
from mindspore import mint, ops

from ms_cast_v3 import cast_v3, fmod, scaled_cast
from ms_cast_v3._core import cpu
from ms_cast_v3._core.bits import Bits
from ms_cast_v3._core.table import TYPES
from ms_cast_v3._mindspore.tensors import MS_TYPES, to_bits, to_tensor

Function = Callable[..., Any]
Call = Callable[[], Any]
#: The work's name, what the peer does, and (our seconds, the peer's) for each case of it.
Comparison = tuple[str, str, list[tuple[float, float]]]

PAGE = "performance.md"
SIZES = {"4K": 1 << 12, "64K": 1 << 16, "1M": 1 << 20, "16M": 1 << 24}
ROUNDS_AND_REPEATS = {"4K": (3, 200), "64K": (3, 100), "1M": (4, 15), "16M": (2, 3)}
SIDE, BLOCK = 4096, 128
CHAIN = 40  # Casts in a row. In a graph a negation follows each, so that none is optimised away.
SPINNING = 0.01  # Seconds for which the previous peer's threads may keep a core busy.


def patterns(result: Any) -> Bits:
    if not isinstance(result, torch.Tensor):
        return to_bits(result)
    signed = getattr(torch, f"int{8 * result.itemsize}")
    bits: Bits = result.view(signed).numpy().view(f"u{result.itemsize}")
    return bits


def race(size: str, *calls: Call, same_bits: bool = True) -> tuple[float, ...]:
    """Seconds for each call. None of them returns before its result is complete."""
    if same_bits:
        expected = patterns(calls[0]())
        if not all(np.array_equal(patterns(call()), expected) for call in calls[1:]):
            raise SystemExit("the peers gave different results, so their times cannot be compared")
    rounds, repeats = ROUNDS_AND_REPEATS[size]
    named = {str(place): call for place, call in enumerate(calls)}
    return tuple(time_in_turns(named, rounds=rounds, repeats=repeats, pause=SPINNING).values())


def in_both(bits: Bits, dtype: str) -> tuple[ms.Tensor, Any]:
    """MindSpore's tensor and PyTorch's, over the same memory. MindSpore holds FP8 as bytes."""
    theirs = torch.from_numpy(bits.view(f"i{bits.itemsize}")).view(getattr(torch, dtype))
    return to_tensor(bits, TYPES[dtype].carrier or dtype, copy=False), theirs


def microseconds(seconds: float) -> str:
    return f"{seconds * 1e6:,.{1 if seconds < 1e-4 else 0}f}"


def ratio(value: float) -> str:
    return f"{value:.{2 if value < 2 else 1}f}x"


def summary(ratios: Mapping[Pair, float]) -> list[str]:
    """The median, the geometric mean, the lowest, and how many pairs are lost."""
    each = list(ratios.values())
    lost = sum(value < 1 for value in each)
    return [
        f"**{ratio(statistics.median(each))}**",
        ratio(geomean(each)),
        ratio(min(each)),
        str(lost),
    ]


def cast_times(size: str) -> Iterator[tuple[Pair, tuple[float, ...]]]:
    """Seconds for `cast_v3`, `Tensor.to` and `ops.cast`."""
    for src in COMMON_TYPES:
        x, torch_x = in_both(cast_input(src, SIZES[size]), src)
        for dst in (dst for dst in COMMON_TYPES if (src, dst) in COMMON_PAIRS):
            ours = partial(cast_v3, x, MS_TYPES[dst])
            close = race(
                size, ours, partial(torch_x.to, getattr(torch, dst)), same_bits=size == "1M"
            )
            # This peer is so much slower that a few calls settle it.
            _, built_in = race(
                "16M", ours, partial(ops.cast, x, MS_TYPES[dst]), same_bits=size == "1M"
            )
            yield (src, dst), (*close, built_in)


def casts(write_docs: bool) -> str:
    times = {size: dict(cast_times(size)) for size in SIZES}
    over_torch, over_mindspore = (
        {size: {pair: each[peer] / each[0] for pair, each in times[size].items()} for size in SIZES}
        for peer in (1, 2)
    )
    if write_docs:
        write_csv(
            "cpu-calls",
            ["elements", "source", "target", "cast_v3_us", "torch_us", "ops_cast_us"],
            (
                [SIZES[size], *pair, *(f"{each * 1e6:.1f}" for each in seconds)]
                for size in SIZES
                for pair, seconds in times[size].items()
            ),
        )
        for peer, ratios in (("torch", over_torch), ("mindspore", over_mindspore)):
            panels = {f"{size} elements": ratios[size] for size in ("64K", "1M", "16M")}
            save_heat_maps(f"images/cast-against-{peer}.png", panels)
    rows = [
        [
            size,
            microseconds(statistics.median(each[0] for each in times[size].values())),
            *summary(over_torch[size]),
            " / ".join(summary(over_mindspore[size])),
        ]
        for size in SIZES
    ]
    header = ["Elements", "Median µs", "Over PyTorch: median", "Mean", "Lowest", "Pairs lost"]
    return markdown_table([*header, "The same over `ops.cast`"], rows)


def comparison_table(comparisons: Iterator[Comparison]) -> str:
    rows = []
    for work, peer, cases in comparisons:
        ours, theirs = (geomean(each) for each in zip(*cases))
        rows.append([work, microseconds(ours), peer, f"**{ratio(theirs / ours)}**"])
    return markdown_table(["Work", "µs", "Peer", "Over the peer"], rows)


def timed(size: str, ours: Call, theirs: Call, same_bits: bool = True) -> tuple[float, float]:
    our_seconds, their_seconds = race(size, ours, theirs, same_bits=same_bits)
    return our_seconds, their_seconds


def view_comparisons() -> Iterator[Comparison]:
    w, torch_w = in_both(cast_input("bfloat16", SIDE * SIDE).reshape(SIDE, SIDE), "bfloat16")
    views: dict[str, Function] = {"w[:, :2048]": lambda w: w[:, : SIDE // 2], "w.T": lambda w: w.T}
    for name, view in views.items():
        ours = partial(cast_v3, view(w), ms.float16)
        theirs = partial(view(torch_w).to, torch.float16, memory_format=torch.contiguous_format)
        yield (
            f"`{name}` of 4096x4096, bf16 to fp16",
            "`to`, contiguous",
            [timed("16M", ours, theirs)],
        )


def scaled_comparisons() -> Iterator[Comparison]:
    random, blocks = np.random.default_rng(0), SIDE // BLOCK
    values = random.standard_normal((SIDE, SIDE), np.float32)
    q, torch_q = in_both(as_bits(values * 64, "float8_e4m3fn"), "float8_e4m3fn")
    s, torch_s = in_both(
        as_bits(random.uniform(1e-4, 1e-3, (blocks, blocks)), "float32"), "float32"
    )

    def dequantise() -> Any:
        wide = torch_q.float().view(blocks, BLOCK, blocks, BLOCK)
        return (wide * torch_s[:, None, :, None]).half().view(SIDE, SIDE)

    ours = partial(scaled_cast, q, s, ms.float16, block=(BLOCK, BLOCK), src_type="float8_e4m3fn")
    peer = "`float()`, `*`, `half()`"
    yield "4096x4096 FP8 in 128x128 blocks, to fp16", peer, [timed("16M", ours, dequantise)]

    x, torch_x = in_both(as_bits(values, "bfloat16"), "bfloat16")
    r, torch_r = in_both(as_bits(random.uniform(1, 100, (SIDE, 1)), "float32"), "float32")
    seconds = timed(
        "16M", partial(scaled_cast, x, r, ms.float16), lambda: (torch_x.float() * torch_r).half()
    )
    yield "4096x4096 bf16 with a scale a row, to fp16", peer, [seconds]


def torch_comparisons() -> Iterator[Comparison]:
    yield from view_comparisons()
    yield from scaled_comparisons()
    for work, cases in fmod_cases():
        times = [
            timed("1M", partial(fmod, x, y), partial(torch.fmod, a, b), same_bits=False)
            for (x, a), (y, b) in cases
        ]
        yield work, "`torch.fmod`", times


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


def can_be_composed(src: str, dst: str, option: str) -> bool:
    source, target = TYPES[src], TYPES[dst]
    if option == "floor":
        return source.is_float and target.is_integer
    if target.is_float:
        return dst == "float16" and src in ("bfloat16", "float32", "int32", "int64")
    return dst in ("int8", "uint8", "int16") and (source.is_float or source.bytes > target.bytes)


def mindspore_comparisons() -> Iterator[Comparison]:
    options: list[tuple[str, dict[str, Any]]] = [
        ("floor", {"round_mode": "floor"}),
        ("clamp", {"saturate": True}),
    ]
    for option, keywords in options:
        times = []
        for src, dst in (pair for pair in COMMON_PAIRS if can_be_composed(*pair, option)):
            x = to_tensor(cast_input(src, SIZES["16M"]), src, copy=False)
            ours, theirs = (
                partial(cast_v3, x, dst, **keywords),
                partial(composed(src, dst, option), x),
            )
            times.append(timed("16M", ours, theirs))
        ((keyword, value),) = keywords.items()
        yield (
            f"`{keyword}={value!r}`, 16M, {len(times)} pairs",
            f"`ops.{option}`, `ops.cast`",
            times,
        )
    for work, cases in fmod_cases():
        times = [
            timed("1M", partial(fmod, x, y), partial(mint.fmod, x, y), same_bits=False)
            for (x, _), (y, _) in cases
        ]
        yield work, "`mint.fmod`, inexact", times


def fmod_inputs(dtype: str, worst: bool) -> tuple[Bits, Bits]:
    """Quotients under 2^20, or else the largest quotients that the type has."""
    random, count = np.random.default_rng(0), SIZES["1M"]
    limits = np.finfo(dtype) if TYPES[dtype].is_float else np.iinfo(dtype)
    largest = float(limits.max) * 0.999 if worst else min(float(limits.max), 2.0**20 - 1)
    smallest = float(np.finfo(dtype).tiny) if worst and TYPES[dtype].is_float else 1.0
    x = random.uniform(0.5 if worst else -1, 1, count) * largest
    return as_bits(x, dtype), as_bits(random.uniform(1, 10, count) * smallest, dtype)


def fmod_cases() -> Iterator[tuple[str, list[list[tuple[ms.Tensor, Any]]]]]:
    types = ("float32", "float16", "int32", "int64")
    for worst, quotients in ((False, "quotients under 2^20"), (True, "the largest quotients")):
        cases = []
        for dtype in types:
            operands = fmod_inputs(dtype, worst)
            cases.append([in_both(each, dtype) for each in operands])
            exact = np.fmod(*(each.view(dtype) for each in operands))
            np.testing.assert_array_equal(fmod(*(ours for ours, _ in cases[-1])).asnumpy(), exact)
        yield f"`fmod`, 1M, {quotients}", cases


class CastsAndNegations(ms.nn.Cell):
    def __init__(self, cast: Function) -> None:
        super().__init__()
        self.convert = cast

    @ms.jit
    def construct(self, x: ms.Tensor) -> ms.Tensor:
        for _ in range(CHAIN // 2):
            x = ops.neg(self.convert(ops.neg(self.convert(x, ms.float16)), ms.float32))
        return x


def call_costs(cast: Function) -> list[str]:
    def chain(x: ms.Tensor) -> ms.Tensor:
        for _ in range(CHAIN // 2):
            x = cast(cast(x, ms.float16), ms.float32)
        return x

    x, lengths = ms.Tensor(np.ones(16, np.float32)), range(17, 1017)
    gradient, compiled = ms.grad(chain), CastsAndNegations(cast)
    calls = {
        "eager": lambda: chain(x).asnumpy(),
        "grad": lambda: gradient(x).asnumpy(),
        "graph": lambda: compiled(x).asnumpy(),
    }
    seconds = time_in_turns(calls, repeats=15, pause=SPINNING)
    tensors = [ms.Tensor(np.ones(length, np.float32)) for length in lengths]
    resident, start = psutil.Process().memory_info().rss, time.perf_counter()
    for each in tensors:
        cast(each, ms.float16)
    new_shape = (time.perf_counter() - start) / len(lengths)
    kept = max(psutil.Process().memory_info().rss - resident, 0) / len(lengths)
    per_call = (*(each / CHAIN for each in seconds.values()), new_shape)
    return [*map(microseconds, per_call), f"{kept:,.0f}"]


def overhead(write_docs: bool) -> str:
    """The cost of a call on a tiny tensor, and of each new shape."""
    rows = [["`cast_v3`", *call_costs(cast_v3)], ["`ops.cast`", *call_costs(ops.cast)]]
    header = ["", "PyNative", "Forward and backward", "In a graph", "With a new shape"]
    return markdown_table([*header, "Bytes kept a shape"], rows)


# Memory is measured first, while the allocator has nothing to reuse.
BENCHMARKS: dict[str, Callable[[bool], str]] = {
    "overhead": overhead,
    "casts": casts,
    "torch": lambda write_docs: comparison_table(torch_comparisons()),
    "mindspore": lambda write_docs: comparison_table(mindspore_comparisons()),
}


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
    torch.set_num_threads(cpu.threads())
    sections: dict[str, str] = {}
    share_of_others = watch_other_processes()
    for name in arguments.names or BENCHMARKS:
        sections[name] = BENCHMARKS[name](arguments.write_docs)
    sections["machine"] = (
        f"{machine()}, MindSpore {ms.__version__}, PyTorch {torch.__version__}. "
        f"Other processes used {share_of_others():.0%} of the CPUs during the run."
    )
    for name, text in sections.items():
        print(f"\n## {name}\n\n{text}")
        if arguments.write_docs:
            write_section(PAGE, name, text)


if __name__ == "__main__":
    main()
