"""Modelled cost of ScaledCast on both chips, from the simulator's instruction stream."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "benchmarks"))

from doc_tables import markdown_table, write_section

from ms_cast_v3._core import cpu
from ms_cast_v3._core.bits import Bits
from ms_cast_v3._core.table import CHIPS, TYPES
from simulator import Chip
from simulator.cost_model import CostModel

CORES = 8
WHOLE_AXIS = 0
USUAL = 3.1e-4


class Case(NamedTuple):
    """`span` is how many rows and columns share a scale."""

    src: str
    dst: str
    label: str
    span: tuple[int, int]
    columns: int = 4096
    #: Each scale is one of these, times a random factor from 1 to 2.
    scales: tuple[float, ...] = (USUAL,)


FP8 = "float8_e4m3fn"
PER_ROW, PER_COLUMN, BLOCK = (1, WHOLE_AXIS), (WHOLE_AXIS, 1), (128, 128)
NEGATIVE, ZERO = (USUAL, -USUAL), (USUAL, 0.0)
CASES = (
    Case(FP8, "float16", "a 128x128 block", BLOCK),
    Case(FP8, "float16", "a 128x128 block, half of them zero", BLOCK, scales=ZERO),
    Case(FP8, "float16", "a 128x128 block, in rows of 2880", BLOCK, columns=2880),
    Case(FP8, "float16", "32 columns", (1, 32)),
    Case(FP8, "float16", "the tensor", (WHOLE_AXIS, WHOLE_AXIS)),
    Case(FP8, "float16", "none: the plain cast", (WHOLE_AXIS, WHOLE_AXIS), scales=()),
    Case("int8", "float16", "a row", PER_ROW),
    Case("float32", "float16", "a row", PER_ROW),
    Case("float16", "float32", "a row", PER_ROW),
    Case("bfloat16", "float16", "a row", PER_ROW),
    Case("bfloat16", "float16", "a row, half of them zero", PER_ROW, scales=ZERO),
    Case("bfloat16", "float16", "a row, half of them negative", PER_ROW, scales=NEGATIVE),
    Case("bfloat16", "float16", "a row, with both of those", PER_ROW, scales=ZERO + NEGATIVE),
    Case("bfloat16", "float16", "a row of 197", PER_ROW, columns=197),
    Case("bfloat16", "float16", "a column", PER_COLUMN),
    Case("bfloat16", "float16", "a row, beyond 2^±48", PER_ROW, scales=(2.0**60,)),
)


def cycles_and_limit(case: Case, chip: Chip, elements: int) -> tuple[float, float]:
    """For 1024 elements."""
    shape = (max(1, elements // case.columns), case.columns)
    random = np.random.default_rng(0)
    source = TYPES[case.src]
    if source.bytes == 1:
        x = random.integers(0, 256, shape, np.uint8)
    else:
        x = cpu.cast(random.standard_normal(shape, np.float32), "float32", case.src)
    grid = [-(-length // (span or length)) for length, span in zip(shape, case.span)]
    attrs = {"src_type": source.cann}
    if WHOLE_AXIS not in case.span:
        attrs["block_rows"], attrs["block_columns"] = case.span
    values = random.choice(case.scales, grid) * random.uniform(1, 2, grid) if case.scales else 1
    scale = np.full(grid, values, np.float32).view(np.uint32)
    inputs: list[tuple[Bits, str]] = [(x, source.carrier or case.src), (scale, "float32")]
    cost = chip.run("ScaledCast", inputs, (shape, case.dst), attrs).cost
    return cost.cycles * 1024 / x.size, cost.ddr_cycles * 1024 / x.size


def main() -> None:
    parser = argparse.ArgumentParser(description="Report ScaledCast's modelled cost.")
    parser.add_argument("--elements", type=int, default=1 << 22, help="of x (default 2^22)")
    parser.add_argument("--write-docs", action="store_true", help="update the table in docs/")
    CostModel.add_flags(parser)
    arguments = parser.parse_args()
    if arguments.elements < 1:
        parser.error("--elements must be at least 1")

    chips = [Chip(soc, cores=CORES, model=CostModel.from_flags(arguments)) for soc in CHIPS]
    rows = []
    for case in CASES:
        figures = (cycles_and_limit(case, chip, arguments.elements) for chip in chips)
        cells = (f"{cycles / limit:.2f} ({cycles:.0f})" for cycles, limit in figures)
        rows.append([f"{case.src} to {case.dst}", case.label, *cells])
    table = markdown_table(
        ["Cast", "One scale for", *(soc.removeprefix("ascend").upper() for soc in CHIPS)], rows
    )
    print(table)
    if arguments.write_docs:
        write_section("device-performance.md", "scaled", table)


if __name__ == "__main__":
    main()
