"""`ms-cast-v3 bench`: the operators' bandwidth on the current device, beside MindSpore's own."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from statistics import geometric_mean
from typing import Any

from . import _cases, _device
from ._common import first_line, positive_integer

# Beyond the caches of a chip, and few enough for a CPU's slowest built-in.
_ELEMENTS = {"Ascend": 2**24, "CPU": 2**20}
_SIMULATED_ELEMENTS = 2**10
# Unless types are named, options are timed on the pairs that people round and clamp.
_OPTION_PAIRS = (
    ("float32", "float16"),
    ("float32", "bfloat16"),
    ("float32", "int32"),
    ("bfloat16", "float16"),
    ("float16", "int8"),
    ("int32", "int8"),
)
# And scaled casts, on what mixed precision and quantised weights need.
_SCALED = (
    ("bfloat16", "float16", "row"),
    ("float32", "float16", "row"),
    ("float16", "float32", "column"),
    ("float32", "float16", "tensor"),
    ("int8", "float16", "row"),
    ("float8_e4m3fn", "float16", "block"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _device.add_argument(parser, "fail unless it can be used (default: the one MindSpore chooses)")
    _cases.add_arguments(parser, "2^24 on a chip, 2^20 on the CPU, 2^10 on the simulator")
    parser.add_argument(
        "--rounds",
        type=positive_integer,
        metavar="N",
        help="timed rounds a case; the fastest counts (default: 3, and 1 on the simulator)",
    )


def run(arguments: argparse.Namespace) -> int:
    named = arguments.src or arguments.dst
    cases = [case for case in _cases.selected(arguments) if case.group in _cases.TIMED_GROUPS]
    cases = [case for case in cases if named or _is_timed_by_default(case)]
    return _device.run_job(_bench, arguments, cases)


def _is_timed_by_default(case: _cases.Case) -> bool:
    if isinstance(case, _cases.Fmod):
        return case.form != "in-place"
    if isinstance(case, _cases.Scaled):
        return (case.src, case.dst, case.form) in _SCALED and not case.saturate
    if isinstance(case, _cases.Cast) and case.group == "options":
        return (case.src, case.dst) in _OPTION_PAIRS and not (case.round_mode and case.saturate)
    return case.src != case.dst


def _bench(
    arguments: argparse.Namespace,
    cases: Sequence[_cases.Case],
    device: _device.Device,
    content: dict[str, Any],
) -> int:
    from ._timing import Timer

    elements = arguments.elements or (
        _SIMULATED_ELEMENTS if device.simulated else _ELEMENTS.get(device.target, _ELEMENTS["CPU"])
    )
    timer = Timer(elements, arguments.rounds or (1 if device.simulated else 3), device.simulated)
    print(f"{elements} elements; GB/s counts bytes read plus bytes written")
    if device.simulated:
        print("These are the simulator's times on this host, and say nothing about a chip.")
    width = max(len(str(case)) for case in cases)
    print(f"\n{'':{width}}{'ms_cast_v3':>11}{'built-in':>11}{'ratio':>9}")
    rows: list[dict[str, Any]] = []
    content.update(elements=elements, results=rows)
    for case in cases:
        try:
            ours, built_in, skipped = timer.measure(case)
        except (RuntimeError, TypeError, ValueError, MemoryError) as error:
            print(f"error: {case}: {first_line(error)}", file=sys.stderr)
            content["error"] = f"{case}: {error}"
            return 1
        ratio = ours / built_in if built_in else None
        figures = {"gbps": ours, "built_in_gbps": built_in, "ratio": ratio, "skipped": skipped}
        rows.append({**_cases.describe(case), **figures})
        beside = f"{built_in:11.4g}{ratio:8.2f}x" if ratio else f"{skipped:>11}"
        print(f"{case!s:{width}}{ours:11.4g}{beside}", flush=True)
    content["geomean_ratio"] = _summarise(rows)
    return 0


def _summarise(rows: Sequence[dict[str, Any]]) -> dict[str, float]:
    print()
    means = {}
    for group in _cases.TIMED_GROUPS:
        if ratios := [row["ratio"] for row in rows if row["group"] == group and row["ratio"]]:
            means[group] = geometric_mean(ratios)
            print(f"{group}: {means[group]:.2f}x the built-in (geometric mean of {len(ratios)})")
    return means
