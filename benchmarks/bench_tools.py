"""What the benchmarks share: inputs, timing peers in turns, and per-pair tables and heat maps."""

from __future__ import annotations

import os
import platform
import statistics
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from doc_tables import DOCS, markdown_table
from numpy.typing import NDArray

from ms_cast_v3._core import cpu
from ms_cast_v3._core.table import CARRIED_TYPES, PAIRS, TYPES

Pair = tuple[str, str]

#: The 72 pairs over which geometric means are taken, and their nine types.
COMMON_PAIRS = [pair for pair, group in PAIRS.items() if group in ("base", "extended")]
COMMON_TYPES = tuple(name for name in TYPES if any(name in pair for pair in COMMON_PAIRS))


def as_bits(values: NDArray[Any], dtype: str) -> NDArray[Any]:
    """The patterns of `values` in `dtype`."""
    if dtype == "bfloat16":
        return cpu.cast(values.astype(np.float32), "float32", dtype)
    converted = values.astype(getattr(ml_dtypes, dtype) if dtype in CARRIED_TYPES else dtype)
    return converted.view(f"u{converted.itemsize}")


def cast_input(dtype: str, count: int) -> NDArray[Any]:
    """Patterns of values uniform in [0, 100), a tenth of them zero: in range for every type."""
    random = np.random.default_rng(0)
    sample = min(count, 1 << 20)
    values = random.uniform(0, 100, sample) * (random.random(sample) >= 0.1)
    return np.resize(as_bits(values, dtype), count)


def time_in_turns(
    calls: Mapping[str, Callable[[], object]],
    *,
    rounds: int = 3,
    repeats: int = 7,
    pause: float = 0.0,
) -> dict[str, float]:
    """Seconds a call for each peer: the best round's median of `repeats`, after one warm-up.

    Peers take turns round by round, so a noisy spell hits them all. `pause` seconds before each
    turn let the previous peer's threads stop spinning.
    """
    best = dict.fromkeys(calls, float("inf"))
    for _ in range(rounds):
        for name, call in calls.items():
            time.sleep(pause)
            call()
            best[name] = min(best[name], statistics.median(_time(call) for _ in range(repeats)))
    return best


def _time(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def watch_other_processes() -> Callable[[], float]:
    """A function that gives the share of our CPUs that other processes have used since now.

    On a busy machine a peer's threads stall for whole time slices, and ratios mean nothing.
    """
    cpus = {f"cpu{number}" for number in os.sched_getaffinity(0)}

    def others_seconds() -> float:
        rows = (line.split() for line in Path("/proc/stat").read_text().splitlines())
        user_nice_system = sum(int(ticks) for row in rows if row[0] in cpus for ticks in row[1:4])
        return user_nice_system / os.sysconf("SC_CLK_TCK") - sum(os.times()[:4])

    start, before = time.monotonic(), others_seconds()
    return lambda: (others_seconds() - before) / (time.monotonic() - start) / len(cpus)


def machine() -> str:
    """The processor, kernel variant and thread count, for a table's caption."""
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return f"{next(models, platform.machine())}, {cpu.variant()}, {cpu.threads()} threads"


def pair_table(cells: Mapping[Pair, str]) -> str:
    """A Markdown grid with a row for each source and a column for each target."""
    rows = [[src, *(cells.get((src, dst), "") for dst in COMMON_TYPES)] for src in COMMON_TYPES]
    return markdown_table(["from \\ to", *COMMON_TYPES], rows)


def save_heat_maps(name: str, panels: Mapping[str, Mapping[Pair, float]]) -> None:
    """Draw docs/<name>: for each title, a grid of speed ratios, blue above 1 and red below."""
    from matplotlib.colors import LogNorm
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5.4 * len(panels), 5), layout="constrained")
    for position, (title, ratios) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(1, len(panels), position)
        grid = [[ratios.get((src, dst), np.nan) for dst in COMMON_TYPES] for src in COMMON_TYPES]
        reach = max(2.0, *ratios.values(), *(1 / ratio for ratio in ratios.values()))
        axes.imshow(grid, cmap="RdBu", norm=LogNorm(1 / reach, reach))
        for (src, dst), ratio in ratios.items():
            axes.text(
                COMMON_TYPES.index(dst),
                COMMON_TYPES.index(src),
                f"{ratio:.0f}" if ratio >= 10 else f"{ratio:.1f}",
                color="white" if abs(np.log(ratio)) > 0.55 * np.log(reach) else "black",
                horizontalalignment="center",
                verticalalignment="center",
            )
        axes.set_xticks(range(len(COMMON_TYPES)), COMMON_TYPES, rotation=45, ha="right")
        axes.set_yticks(range(len(COMMON_TYPES)), COMMON_TYPES)
        axes.set(title=title, xlabel="to", ylabel="from")
    path = DOCS / name
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=90)
