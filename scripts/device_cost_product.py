"""Modelled cost of the two kernels of a protected product, on both chips."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "benchmarks"))

from doc_tables import markdown_table, write_section

from ms_cast_v3._core import cpu
from ms_cast_v3._core.bits import Bits
from ms_cast_v3._core.table import CHIPS, TYPES
from simulator import Chip, Cost
from simulator.cost_model import CostModel

CORES = 8
LEAST_UNIT = -1024

Shape = tuple[int, int]
#: Runs a kernel, and gives its cost and the bytes that an element must move.
Case = Callable[[Chip, Shape], tuple[Cost, int]]


def _values(shape: Shape, dtype: str) -> tuple[Bits, str]:
    values = np.random.default_rng(0).standard_normal((1, *shape), np.float32)
    return cpu.cast(values, "float32", dtype), dtype


def _exponents(length: int, first: int = 0) -> tuple[Bits, str]:
    return first + np.arange(length, dtype=np.int32)[None] % 7, "int32"


def narrow(
    dtype: str, by_columns: bool, shifted: bool, chip: Chip, shape: Shape
) -> tuple[Cost, int]:
    lines, length = shape[::-1] if by_columns else shape
    inputs = [
        _values(shape, dtype),
        _exponents(length if shifted else 1),
        _exponents(1, LEAST_UNIT),
    ]
    outputs: list[tuple[Sequence[int], str]] = [((1, *shape), "float16"), ((1, lines), "int32")]
    attributes = {"by_columns": by_columns, "pad_to": 16}
    return chip.run("NarrowOperand", inputs, outputs, attributes).cost, TYPES[dtype].bytes + 2


def widen(dtype: str, with_bias: bool, chip: Chip, shape: Shape) -> tuple[Cost, int]:
    bias = np.full((1, shape[1] if with_bias else 1), 0.3 * with_bias, np.float32), "float32"
    inputs = [_values(shape, "float32"), *map(_exponents, shape), bias]
    attributes = {"rows": shape[0], "columns": shape[1]}
    cost = chip.run("WidenProduct", inputs, ((1, *shape), dtype), attributes).cost
    return cost, 4 + TYPES[dtype].bytes


CASES: dict[str, Case] = {
    "Narrow float32 by rows": partial(narrow, "float32", False, False),
    "The same, after a unit for each column": partial(narrow, "float32", False, True),
    "Narrow bfloat16 by rows": partial(narrow, "bfloat16", False, False),
    "Narrow float32 by columns, after a unit for each row": partial(narrow, "float32", True, True),
    "The same for bfloat16": partial(narrow, "bfloat16", True, True),
    "Widen to float32": partial(widen, "float32", False),
    "The same, with a bias": partial(widen, "float32", True),
    "Widen to bfloat16": partial(widen, "bfloat16", False),
}


def ratio(case: Case, chip: Chip, shape: Shape) -> float:
    """The cycles over those of reading and writing each element once."""
    cost, element_bytes = case(chip, shape)
    cycles_a_byte = cost.ddr_cycles / (cost.bytes_read + cost.bytes_written)
    return cost.longest_core_cycles * CORES / (shape[0] * shape[1] * element_bytes * cycles_a_byte)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--shape", type=int, nargs=2, default=(1024, 4096), help="multiples of 16 (1024 4096)"
    )
    parser.add_argument("--write-docs", action="store_true", help="update the table in docs/")
    CostModel.add_flags(parser)
    arguments = parser.parse_args()
    shape = arguments.shape[0], arguments.shape[1]
    if min(shape) < 1 or shape[0] % 16 or shape[1] % 16:
        parser.error("--shape takes positive multiples of 16")

    chips = [Chip(soc, cores=CORES, model=CostModel.from_flags(arguments)) for soc in CHIPS]
    rows = [
        [name, *(f"{ratio(case, chip, shape):.2f}" for chip in chips)]
        for name, case in CASES.items()
    ]
    header = ["Kernel", *(soc.removeprefix("ascend").upper() for soc in CHIPS)]
    print(table := markdown_table(header, rows))
    if arguments.write_docs:
        write_section("device-performance.md", "product", table)


if __name__ == "__main__":
    main()
