"""Check the CPU kernel's casts of 2^32 patterns of int32, float32 and float64, on every variant.

python scripts/sweep.py [--source TYPE] [--target TYPE] [--defaults-only] [--emulated --stride N]
"""

from __future__ import annotations

import argparse
import os
import runpy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from ms_cast_v3._core.table import (
    CAST_TARGETS,
    COMBINATIONS,
    DEFAULT_ROUND_MODE,
    ROUND_MODES,
    TYPES,
    accepted_round_modes,
)

# The tests go through all patterns of the shorter types.
SOURCES = ("int32", "float32", "float64")
TOOLCHAINS = Path(__file__).resolve().parents[1] / "tests" / "cpu" / "toolchains.py"


class Case(NamedTuple):
    src: str
    dst: str
    mode: str | None
    saturate: bool

    def __str__(self) -> str:
        options = [self.mode or "default", *(["saturate"] if self.saturate else [])]
        return f"{self.src} to {self.dst} ({', '.join(options)})"

    def arguments(self) -> list[str]:
        mode = DEFAULT_ROUND_MODE if self.mode is None else ROUND_MODES[self.mode].cann
        numbers = TYPES[self.src].cann, TYPES[self.dst].cann, mode, int(self.saturate)
        return [str(number) for number in numbers]


def modes(src: str, dst: str) -> list[str | None]:
    """The default, then each mode that rounds differently from it and from the others."""
    if not TYPES[src].is_float or dst in (src, "bool", "float64"):
        return [None]
    repeats = ("none", "rint" if TYPES[dst].is_float else "trunc")
    return [None, *(mode for mode in accepted_round_modes(src, dst) if mode not in repeats)]


def all_cases() -> list[Case]:
    return [
        Case(src, dst, mode, saturate)
        for src, dst in COMBINATIONS
        if src in SOURCES
        for saturate in (False, True)
        for mode in modes(src, dst)
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--source", choices=SOURCES)
    parser.add_argument("--target", choices=CAST_TARGETS)
    parser.add_argument("--defaults-only", action="store_true", help="no modes, no saturation")
    parser.add_argument("--emulated", action="store_true", help="the other architecture, in QEMU")
    parser.add_argument("--stride", type=int, default=1, help="check every Nth block of 2048")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()
    if min(arguments.stride, arguments.jobs) < 1:
        parser.error("--stride and --jobs must be at least 1")

    toolchain = runpy.run_path(str(TOOLCHAINS))["EMULATED" if arguments.emulated else "HOST"]
    if missing := toolchain.missing_tools():
        parser.error(f"install {' and '.join(missing)} first")
    command = [*toolchain.command("sweep"), "check"]
    cases = [
        case
        for case in all_cases()
        if arguments.source in (None, case.src)
        and arguments.target in (None, case.dst)
        and not (arguments.defaults_only and (case.mode or case.saturate))
    ]

    def passes(case: Case) -> bool:
        words = [*command, *case.arguments(), str(arguments.stride)]
        result = subprocess.run(words, stdout=subprocess.PIPE, text=True, check=False)
        print(f"{case}: {result.stdout.strip() or f'exit {result.returncode}'}", flush=True)
        return result.returncode == 0

    with ThreadPoolExecutor(arguments.jobs) as pool:
        passed = sum(pool.map(passes, cases))
    print(f"{passed} of {len(cases)} casts passed")
    return 0 if passed == len(cases) else 1


if __name__ == "__main__":
    sys.exit(main())
