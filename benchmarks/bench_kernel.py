"""Time the CPU kernels beside their peers, with equal threads.

python benchmarks/bench_kernel.py [PART ...] [--write-docs]
"""

from __future__ import annotations

import argparse
import ctypes
import math
import runpy
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
from bench_tools import (
    COMMON_PAIRS,
    Pair,
    as_bits,
    cast_input,
    machine,
    time_in_turns,
    watch_other_processes,
)
from doc_tables import DOCS, geomean, markdown_table, write_csv, write_section
from numpy.typing import NDArray

from ms_cast_v3._core import cpu
from ms_cast_v3._core.array import cast_array
from ms_cast_v3._core.table import (
    MOD_TYPES,
    SCALED_PAIRS,
    SCALED_TARGETS,
    TYPES,
    accepted_round_modes,
)

Array = NDArray[Any]
Call = Callable[[], object]

PAGE = "performance.md"
MEDIUM, LARGE = 1 << 20, 1 << 24
OPENMP_SPIN = 0.015  # seconds that idle OpenMP threads keep a core busy
QUIET_SHARE = 0.15  # of the CPUs, used by other processes
SQUARE = 4096, 4096

# The divisor's shape for each shape of x, about 1M elements.
FMOD_FORMS = {
    "same shape": ((MEDIUM,), (MEDIUM,)),
    "scalar": ((MEDIUM,), ()),
    "(n, 1024) by (1024,)": ((1024, 1024), (1024,)),
    "(n, 3) by (3,)": ((MEDIUM // 3, 3), (3,)),
    "(n, 3) by (n, 1)": ((MEDIUM // 3, 3), (MEDIUM // 3, 1)),
    "(n, 2, 3) by (n, 1, 3)": ((MEDIUM // 6, 2, 3), (MEDIUM // 6, 1, 3)),
}

# The scale's shape and block, for x of the shape SQUARE.
SCALE_FORMS = {
    "one scale": ((), None),
    "a scale a row": ((4096, 1), None),
    "a scale a column": ((4096,), None),
    "128x128 blocks": ((32, 32), (128, 128)),
    "1x32 blocks": ((4096, 128), (1, 32)),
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


class Timing(NamedTuple):
    """One case of a comparison, in seconds."""

    case: str
    ours: float
    peer: float


#: For each comparison, by its row's title.
Timings = dict[str, list[Timing]]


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
    return partial(cpu.prepared_cast(*pair, mode, saturate), x, y)


def race(case: str, ours: Call, peer: Call, repeats: int, rounds: int = 3) -> Timing:
    calls = {"ours": ours, "peer": peer}
    seconds = time_in_turns(calls, rounds=rounds, repeats=repeats, pause=OPENMP_SPIN)
    return Timing(case, seconds["ours"], seconds["peer"])


def race_torch(pair: Pair, x: Array, y: Array, repeats: int) -> Timing:
    ours = cast_call(pair, x, y)
    theirs = partial(torch_view(y, pair[1]).copy_, torch_view(x, pair[0]))
    theirs()
    expected, y[:] = y.copy(), 0
    ours()
    if not np.array_equal(y, expected):
        raise SystemExit(f"PyTorch gives other bits from {pair[0]} to {pair[1]}")
    return race(" to ".join(pair), ours, theirs, repeats)


def against_torch() -> Timings:
    timings = {
        f"PyTorch's `copy_`, {count >> 20}M": [
            race_torch(*operands, repeats) for operands in cast_operands(COMMON_PAIRS, count)
        ]
        for count, repeats in [(MEDIUM, 51), (LARGE, 3)]
    }
    pair, x, _ = next(cast_operands([("bfloat16", "float16")], LARGE))
    views = {"`w[:, :2048]`": x.reshape(SQUARE)[:, :2048], "`w.T`": x.reshape(SQUARE).T}
    for name, view in views.items():
        y = placed("y", pair[1], view.shape)
        timings[f"The same from {name} of 4096x4096"] = [race_torch(pair, view, y, 3)]
    return timings


def against_memcpy() -> Timings:
    timings = []
    for pair, x, y in cast_operands(COMMON_PAIRS, LARGE):
        size = (x.nbytes + y.nbytes) // 2
        copy = partial(threaded_memcpy(), y.ctypes.data, x.ctypes.data, size, cpu.threads())
        timings.append(race(" to ".join(pair), cast_call(pair, x, y), copy, repeats=3))
    return {"`memcpy` of as many bytes, 16M": timings}


def arrays() -> Timings:
    """cast_array with new outputs. Its peers have one thread, and so it has too."""
    import numkong

    def races(pairs: Sequence[Pair], peer: Callable[..., object]) -> list[Timing]:
        timings = []
        for src, dst in pairs:
            x = cast_input(src, MEDIUM).view(getattr(ml_dtypes, src, src))
            calls = partial(cast_array, x, dst), partial(peer, x, dst)
            timings.append(race(f"{src} to {dst}", *calls, repeats=11, rounds=5))
        return timings

    floats = [(src, dst) for src in SCALED_TARGETS for dst in SCALED_TARGETS if src != dst]
    float8 = [("float8_e4m3fn", dst) for dst in ("float16", "float32")]
    cpu.set_threads(1)
    timings = {
        "`cast_array`, one thread, 1M: NumKong's `astype`": races(floats, numkong.astype),
        "The same from FP8": races(float8, numkong.astype),
        "`cast_array`, one thread, 1M: `ndarray.astype`": races(floats, np.ndarray.astype),
    }
    cpu.set_threads(0)
    return timings


def scaled() -> Timings:
    timings = []
    pairs = [(src, dst) for src, dst in SCALED_PAIRS if src != dst]
    for pair, flat_x, flat_y in cast_operands(pairs, math.prod(SQUARE)):
        x, y = flat_x.reshape(SQUARE), flat_y.reshape(SQUARE)
        calls = {"plain": cast_call(pair, x, y)}
        for form, (shape, block) in SCALE_FORMS.items():
            scale = np.array(np.random.default_rng(0).uniform(0.5, 2, shape), np.float32)
            calls[form] = partial(cpu.prepared_scaled_cast(*pair, block), x, scale, y)
        timings += beside_first(pair, calls)
    return {"Scaled casts, 16M: the plain cast": timings}


def options() -> Timings:
    """Each option on the pairs where it can change a result."""
    timings = []
    for pair, x, y in cast_operands(COMMON_PAIRS, LARGE):
        calls = {"default": cast_call(pair, x, y)}
        for mode, saturate in effective_options(*pair):
            name = ", ".join(filter(None, [mode, "saturate" if saturate else None]))
            calls[name] = cast_call(pair, x, y, mode, saturate)
        timings += beside_first(pair, calls) if len(calls) > 1 else []
    return {"Round modes and saturation, 16M: the default": timings}


def beside_first(pair: Pair, calls: Mapping[str, Call]) -> list[Timing]:
    (_, first), *rest = time_in_turns(calls, repeats=3).items()
    return [Timing(f"{' to '.join(pair)}, {name}", seconds, first) for name, seconds in rest]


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


def race_fmod(dtype: str, form: str, operands: Sequence[Array], repeats: int) -> Timing:
    x, other = (placed(role, dtype, each.shape, each) for role, each in zip("xo", operands))
    y = placed("y", dtype, x.shape)
    views = [torch_view(each, dtype) for each in (x, other, y)]
    theirs = partial(torch().fmod, *views[:2], out=views[2])
    return race(f"{dtype}, {form}", partial(cpu.prepared_fmod(dtype), x, other, y), theirs, repeats)


def fmod() -> Timings:
    return {
        "`fmod`, 1M: `torch.fmod`": [
            race_fmod(dtype, form, ordinary_operands(dtype, *shapes), repeats=5)
            for dtype in MOD_TYPES
            for form, shapes in FMOD_FORMS.items()
        ],
        "The same with the largest quotients": [
            race_fmod(dtype, "same shape", worst_operands(dtype), repeats=1) for dtype in MOD_TYPES
        ],
    }


PARTS = {
    "torch": against_torch,
    "memcpy": against_memcpy,
    "arrays": arrays,
    "scaled": scaled,
    "options": options,
    "fmod": fmod,
}


def summary(timings: Timings) -> str:
    rows = []
    for title, cases in timings.items():
        ratios = {case: peer / ours for case, ours, peer in cases}
        lowest = min(ratios, key=ratios.__getitem__)
        mean = f"**{geomean(ratios.values()):.2f}x**"
        rows.append([title, len(cases), mean, f"{ratios[lowest]:.2f}x ({lowest})"])
    return markdown_table(["Against", "Cases", "Geomean speed", "Lowest"], rows)


def write_docs(timings: Timings, caption: str) -> None:
    rows = [
        [title.replace("`", ""), case, f"{ours * 1e6:.1f}", f"{peer * 1e6:.1f}"]
        for title, cases in timings.items()
        for case, ours, peer in cases
    ]
    write_csv("cpu-kernel", ["against", "case", "ours_us", "peer_us"], rows)
    write_section(PAGE, "kernel", f"{caption}\n\n{summary(timings)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; or all")
    parser.add_argument("--cases", action="store_true", help="print every case")
    parser.add_argument("--write-docs", action="store_true", help=f"rewrite docs/{PAGE}")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown part {unknown.pop()!r}; choose from {', '.join(PARTS)}")
    if arguments.write_docs and arguments.parts:
        parser.error("the docs hold every part: name none")

    share_of_others, timings = watch_other_processes(), Timings()
    for part in arguments.parts or PARTS:
        timings.update(PARTS[part]())
    share = share_of_others()
    caption = f"{machine()}. Other processes used {share:.0%} of the CPUs during the run."
    for title, cases in timings.items() if arguments.cases else ():
        for case, ours, peer in cases:
            print(f"{title}; {case}: {ours * 1e6:.0f} us against {peer * 1e6:.0f}")
    print(f"{caption}\n\n{summary(timings)}")
    if share > QUIET_SHARE:
        raise SystemExit("the machine was too busy for these figures: rerun when it is quiet")
    if arguments.write_docs:
        write_docs(timings, caption)


if __name__ == "__main__":
    main()
