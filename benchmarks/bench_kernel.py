"""Time the CPU kernels beside PyTorch and memcpy, on warm outputs and with equal threads.

python benchmarks/bench_kernel.py [torch] [memcpy] [options] [fmod] [--write-docs]
"""

from __future__ import annotations

import argparse
import ctypes
import runpy
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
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
from doc_tables import DOCS, geomean, markdown_table, write_section
from numpy.typing import NDArray

from ms_cast_v3._core import cpu
from ms_cast_v3._core.table import (
    CAST_TYPES,
    DEFAULT_ROUND_MODE,
    MOD_TYPES,
    PAIRS,
    ROUND_MODES,
    TYPES,
    accepted_round_modes,
)

Array = NDArray[Any]
Call = Callable[[], object]

PAGE = "cpu-kernel.md"
MEDIUM, LARGE = 1 << 20, 1 << 24
OPENMP_SPIN = 0.015  # seconds that idle OpenMP threads keep a core busy
QUIET_SHARE = 0.15  # of the CPUs, used by other processes
FMOD_HEADLINE_TYPES = ("float32", "float16", "int32", "int64")

# The divisor's shape for each shape of x, about 1M elements.
FMOD_FORMS = {
    "same shape": ((MEDIUM,), (MEDIUM,)),
    "scalar": ((MEDIUM,), ()),
    "(n, 1024) by (1024,)": ((1024, 1024), (1024,)),
    "(n, 3) by (3,)": ((MEDIUM // 3, 3), (3,)),
    "(n, 3) by (n, 1)": ((MEDIUM // 3, 3), (MEDIUM // 3, 1)),
    "(n, 2, 3) by (n, 1, 3)": ((MEDIUM // 6, 2, 3), (MEDIUM // 6, 1, 3)),
}

THREADED_MEMCPY = """
#include <cstring>
extern "C" void threaded_memcpy(char* to, const char* from, size_t bytes, size_t threads) {
#pragma omp parallel for num_threads(threads)
  for (size_t i = 0; i < threads; ++i) {
    const size_t begin = bytes * i / threads, end = bytes * (i + 1) / threads;
    std::memcpy(to + begin, from + begin, end - begin);
  }
}
"""


@cache
def torch() -> Any:
    try:
        import torch
    except ImportError:
        raise SystemExit("this benchmark needs PyTorch: pip install '.[bench]'") from None
    torch.set_num_threads(cpu.threads())
    return torch


def torch_view(bits: Array, dtype: str) -> Any:
    return torch().from_numpy(bits.view(f"i{bits.itemsize}")).view(getattr(torch(), dtype))


@cache
def threaded_memcpy() -> Any:
    """The C library's memcpy, one call a thread."""
    build = runpy.run_path(str(DOCS.parent / "op_cpu" / "build.py"))
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(folder, "copy.cpp"), Path(folder, "copy.so")
        source.write_text(THREADED_MEMCPY)
        flags = ["-O2", "-fopenmp", "-shared", "-fPIC"]
        build["run"]([*build["default_compiler"](), *flags, source, "-o", library])
        function = ctypes.CDLL(str(library)).threaded_memcpy
    function.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t]
    return function


@cache
def buffer(role: str) -> Array:
    """Memory that is already mapped, and aligned as PyTorch would allocate it."""
    raw = np.ones(8 * LARGE + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :]


def placed(role: str, dtype: str, shape: Sequence[int], bits: Array | None = None) -> Array:
    array: Array = np.ndarray(shape, f"u{TYPES[dtype].bytes}", buffer(role))
    if bits is not None:
        array[...] = bits
    return array


def cast_operands(pairs: Sequence[Pair], count: int) -> Iterator[tuple[Pair, Array, Array]]:
    """Each pair with its input and output."""
    loaded = None
    for src, dst in pairs:
        x = placed("x", src, [count], None if src == loaded else cast_input(src, count))
        loaded = src
        yield (src, dst), x, placed("y", dst, [count])


def cast_call(
    pair: Pair, x: Array, y: Array, mode: str | None = None, saturate: bool = False
) -> Call:
    """The C entry with its arguments ready, as MindSpore would reach it."""
    types = [TYPES[name].cann for name in pair]
    number = DEFAULT_ROUND_MODE if mode is None else ROUND_MODES[mode].cann
    entry = cpu.library().ms_cast_v3_cast
    call = partial(entry, x.ctypes.data, y.ctypes.data, x.size, *types, number, saturate)
    cpu.check(call())
    return call


def extremes(ratios: Mapping[Pair, float], form: str) -> str:
    low, high = (pick(ratios, key=ratios.__getitem__) for pick in (min, max))
    return (
        f"Geomean **{form.format(geomean(ratios.values()))}**; "
        f"lowest {form.format(ratios[low])} ({' to '.join(low)}), "
        f"highest {form.format(ratios[high])} ({' to '.join(high)})."
    )


def against_torch(pairs: Sequence[Pair]) -> tuple[str, dict[Pair, float]]:
    ratios, cells = {}, {}
    for pair, x, y in cast_operands(pairs, MEDIUM):
        theirs = partial(torch_view(y, pair[1]).copy_, torch_view(x, pair[0]))
        theirs()
        expected, y[:] = y.copy(), 0
        calls: dict[str, Call] = {"ours": cast_call(pair, x, y), "torch": theirs}
        np.testing.assert_array_equal(y, expected)
        seconds = time_in_turns(calls, rounds=15, repeats=101, pause=OPENMP_SPIN)
        ratios[pair] = seconds["torch"] / seconds["ours"]
        cells[pair] = f"{seconds['ours'] * 1e6:.0f} / {seconds['torch'] * 1e6:.0f}"
    caption = f"{machine()}, PyTorch {torch().__version__}. Microseconds, ours / PyTorch:"
    return f"{extremes(ratios, '{:.2f}x')}\n\n{caption}\n\n{pair_table(cells)}", ratios


def against_memcpy(pairs: Sequence[Pair]) -> tuple[str, dict[Pair, float]]:
    ratios, cells = {}, {}
    for pair, x, y in cast_operands(pairs, LARGE):
        traffic = x.nbytes + y.nbytes
        addresses = y.ctypes.data, x.ctypes.data
        copy = partial(threaded_memcpy(), *addresses, traffic // 2, cpu.threads())
        calls: dict[str, Call] = {"ours": cast_call(pair, x, y), "memcpy": copy}
        seconds = time_in_turns(calls, repeats=7, pause=OPENMP_SPIN)
        ratios[pair] = seconds["memcpy"] / seconds["ours"]
        cells[pair] = " / ".join(f"{traffic / each / 1e9:.0f}" for each in seconds.values())
    caption = f"{machine()}. GB/s read plus written, ours / memcpy:"
    return f"{extremes(ratios, '{:.0%}')}\n\n{caption}\n\n{pair_table(cells)}", ratios


def options(pairs: Sequence[Pair]) -> str:
    """Each option's time over the default's, on the pairs where it can change a result."""
    costs: dict[str, dict[Pair, float]] = {}
    for pair, x, y in cast_operands(pairs, LARGE):
        calls = {"default": cast_call(pair, x, y)}
        for mode, saturate in effective_options(*pair):
            name = ", ".join(filter(None, [mode, "saturate" if saturate else None]))
            calls[name] = cast_call(pair, x, y, mode, saturate)
        seconds = time_in_turns(calls, repeats=3) if len(calls) > 1 else {}
        for name in seconds.keys() - {"default"}:
            costs.setdefault(name, {})[pair] = seconds[name] / seconds["default"]
    rows = []
    for name, cost in sorted(costs.items()):
        worst = max(cost, key=cost.__getitem__)
        dearest = f"{cost[worst]:.2f}x ({' to '.join(worst)})"
        rows.append([name, len(cost), f"{geomean(cost.values()):.2f}x", dearest])
    overall = geomean(ratio for cost in costs.values() for ratio in cost.values())
    table = markdown_table(["Option", "Pairs", "Geomean", "Highest"], rows)
    return f"Geomean **{overall:.2f}x** the default's time. {machine()}.\n\n{table}"


def effective_options(src: str, dst: str) -> list[tuple[str | None, bool]]:
    """The options that give other results than the default, and than each other."""
    probes = np.random.default_rng(0).integers(0, 256, 1 << 19, np.uint8)
    x = probes.view(f"u{TYPES[src].bytes}").copy()
    if TYPES[src].is_float:
        x[:3] = as_bits(np.array([np.inf, 2.5, 1 + 2.0 ** -TYPES[dst].digits]), src)
    distinct: dict[bytes, tuple[str | None, bool]] = {}
    modes = [mode for mode in accepted_round_modes(src, dst) if mode != "none"]
    for saturate in (False, True):
        for mode in (None, *modes):
            result = cpu.cast(x, src, dst, round_mode=mode, saturate=saturate)
            distinct.setdefault(result.tobytes(), (mode, saturate))
    return list(distinct.values())[1:]


def ordinary_operands(dtype: str, shape: Sequence[int], other: Sequence[int]) -> list[Array]:
    """Divisors in [1, 100), and quotients up to 2^20 or as large as the type allows."""
    random, element = np.random.default_rng(0), TYPES[dtype]
    limit = 65504 if dtype == "float16" else 2**20
    if element.is_integer:
        limit = min(limit, 2**element.digits - 1)
    x = random.uniform(0 if element.kind == "unsigned" else -limit, limit, shape)
    return [as_bits(x, dtype), as_bits(np.array(random.uniform(1, 100, other)), dtype)]


def worst_operands(dtype: str) -> list[Array]:
    """The largest magnitudes over small divisors: for floats, the smallest subnormals."""
    random, element = np.random.default_rng(0), TYPES[dtype]
    width, patterns = 8 * element.bytes, f"u{element.bytes}"
    top = 2 ** (width - 1) - (2 ** (element.digits - 1) if element.is_float else 0)
    x = top - random.integers(1, 100, MEDIUM, np.uint64)
    return [x.astype(patterns), random.integers(3, 100, MEDIUM).astype(patterns)]


def time_fmod(dtype: str, operands: Sequence[Array], repeats: int) -> tuple[float, float]:
    """Seconds for our kernel and for PyTorch's."""
    x, other = (placed(role, dtype, each.shape, each) for role, each in zip("xo", operands))
    y = placed("y", dtype, x.shape)
    shapes = [(ctypes.c_int64 * each.ndim)(*each.shape) for each in (x, other)]
    tensors = x.ctypes.data, shapes[0], x.ndim, other.ctypes.data, shapes[1], other.ndim
    ours = partial(cpu.library().ms_cast_v3_fmod, *tensors, y.ctypes.data, TYPES[dtype].cann)
    cpu.check(ours())
    views = [torch_view(each, dtype) for each in (x, other, y)]
    calls = {"ours": ours, "torch": partial(torch().fmod, *views[:2], out=views[2])}
    seconds = time_in_turns(calls, repeats=repeats, pause=OPENMP_SPIN)
    return seconds["ours"], seconds["torch"]


def fmod() -> str:
    times = {}
    for dtype in MOD_TYPES:
        for form, shapes in FMOD_FORMS.items():
            times[dtype, form] = time_fmod(dtype, ordinary_operands(dtype, *shapes), repeats=9)
        times[dtype, "worst case"] = time_fmod(dtype, worst_operands(dtype), repeats=1)
    ratios = {key: theirs / ours for key, (ours, theirs) in times.items()}
    forms = [*FMOD_FORMS, "worst case"]
    rows = [
        [dtype, *(f"{times[dtype, f][0] * 1e6:.0f} ({ratios[dtype, f]:.1f}x)" for f in forms)]
        for dtype in MOD_TYPES
    ]
    headline = geomean(ratios[dtype, "same shape"] for dtype in FMOD_HEADLINE_TYPES)
    return (
        f"Geomean **{headline:.1f}x** over same-shape {', '.join(FMOD_HEADLINE_TYPES)}.\n\n"
        f"{machine()}, PyTorch {torch().__version__}. Microseconds (speed-up):\n\n"
        + markdown_table(["Type", *forms], rows)
    )


def main() -> None:
    parts = ["torch", "memcpy", "options", "fmod"]
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {parts}; default: all")
    parser.add_argument("--source", choices=CAST_TYPES, help="time only the casts from this type")
    parser.add_argument("--write-docs", action="store_true", help=f"rewrite docs/{PAGE}")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"unknown part {unknown.pop()!r}; choose from {', '.join(parts)}")
    if arguments.write_docs and arguments.source:
        parser.error("the docs hold every pair: leave out --source")
    pairs = [pair for pair in PAIRS if arguments.source in (None, pair[0])]

    comparisons = {
        "torch": (against_torch, "Speed over PyTorch's copy_, 1M elements"),
        "memcpy": (against_memcpy, "Bandwidth over memcpy's, 16M elements"),
    }
    for part in arguments.parts or parts:
        share_of_others, heat_map = watch_other_processes(), {}
        if part in comparisons:
            compare, title = comparisons[part]
            text, heat_map[title] = compare(pairs)
        else:
            text = options(pairs) if part == "options" else fmod()
        print(f"## {part}\n\n{text}\n", flush=True)
        if (share := share_of_others()) > QUIET_SHARE:
            raise SystemExit(
                f"other processes took {share:.0%} of the CPUs: rerun when it is quiet"
            )
        if arguments.write_docs:
            write_section(PAGE, f"kernel-{part}", text)
            if heat_map:
                save_heat_maps(f"images/kernel-{part}.png", heat_map)


if __name__ == "__main__":
    main()
