"""Reports ModV3's modelled cost on both chips, from the simulator's instruction stream.

    python scripts/device_cost_mod.py [--elements N] [--write-docs]

Exits with status 1 if a speed target is missed.
"""

from __future__ import annotations

import argparse
import math
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "benchmarks"))

from doc_tables import markdown_table, write_section

from ms_cast_v3._core.bits import Bits, bits_type
from ms_cast_v3._core.table import TYPES
from simulator import Chip

CHIPS = {"ascend310p": "310P", "ascend910b": "910B"}
CORES = 8
MOST_OVER_LIMIT = 2.0  # Same-shape float32 against the memory limit.
MOST_OVER_SAME_SHAPE = 3.0  # A broadcast over a short last axis against same-shape.

Shape = tuple[int, ...]
Operands = Callable[[str, Shape, Shape], tuple[Bits, Bits]]


def bits_of(values: Bits, dtype: str) -> Bits:
    if dtype == "bfloat16":
        return (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
    return values.astype(dtype).view(bits_type(dtype))


def common(dtype: str, shape: Shape, other_shape: Shape) -> tuple[Bits, Bits]:
    """Quotients under 2^20, or as large as the type allows."""
    random = np.random.default_rng(0)
    largest = 60000 if dtype == "float16" else 2**20
    if TYPES[dtype].is_integer:
        largest = min(largest, 2 ** TYPES[dtype].digits - 1)
    lowest = 0 if TYPES[dtype].kind == "unsigned" else -largest
    x, other = random.uniform(lowest, largest, shape), random.uniform(1, 100, other_shape)
    return bits_of(x, dtype), bits_of(other, dtype)


def with_outliers(x_value: float, other_value: float) -> Operands:
    """Common operands, but every tile holds these too."""

    def operands(dtype: str, shape: Shape, other_shape: Shape) -> tuple[Bits, Bits]:
        x, other = common(dtype, shape, other_shape)
        x[::256], other[::256] = bits_of(np.array([x_value, other_value]), dtype)
        return x, other

    return operands


class Case(NamedTuple):
    """`axes` lists x's last lengths, negated where the divisor is broadcast. The first axis takes
    up the other elements; `spans_first` says whether the divisor runs along it."""

    label: str
    dtype: str = "float32"
    operands: Operands = common
    axes: Shape = ()
    spans_first: bool = True

    def shapes(self, elements: int) -> tuple[Shape, Shape]:
        lengths = tuple(map(abs, self.axes))
        first = max(1, elements // math.prod(lengths))
        other = (first if self.spans_first else 1, *(max(length, 1) for length in self.axes))
        return (first, *lengths), other


SAME_SHAPE = Case("same shape")
SHORT_LAST_AXIS = (
    Case("[n, 3] by [3]", axes=(3,), spans_first=False),
    Case("[n, 3] by [n, 1]", axes=(-3,)),
    Case("[n, 2] by [n, 1]", axes=(-2,)),
    Case("[n, 5, 3] by [n, 1, 3]", axes=(-5, 3)),
)
TABLES = {
    "mod-forms": (
        SAME_SHAPE,
        Case("scalar", spans_first=False),
        *SHORT_LAST_AXIS,
        Case("[n, 768] by [768]", axes=(768,), spans_first=False),
        Case("[n, 65536] by [65536]", axes=(65536,), spans_first=False),
        Case("[n, 2, 4000] by [n, 1, 4000]", axes=(-2, 4000)),
        Case("eight axes, every other one broadcast", axes=(-2, 2, -2, 2, -2, 2, -2)),
    ),
    "mod-types": tuple(
        Case(dtype, dtype)
        for dtype in ("float16", "bfloat16", "int8", "uint8", "int16", "int32", "int64")
    ),
    "mod-worst-cases": (
        Case("float32, a zero divisor", operands=with_outliers(1, 0)),
        Case("float32, a quotient of 2^40", operands=with_outliers(2.0**40, 1)),
        Case("float32, largest by smallest", operands=with_outliers(3e38, 2.0**-149)),
        Case("bfloat16, largest by smallest", "bfloat16", with_outliers(3e38, 2.0**-133)),
        Case("float16, largest by smallest", "float16", with_outliers(65504, 2.0**-24)),
        Case("int32, minimum by 1", "int32", with_outliers(-(2.0**31), 1)),
    ),
}


class Figures(NamedTuple):
    cycles_per_1024: float
    over_limit: float


def measure(case: Case, soc: str, elements: int) -> Figures:
    x, other = case.operands(case.dtype, *case.shapes(elements))
    inputs = [(x, case.dtype), (other, case.dtype)]
    cost = Chip(soc, cores=CORES).run("ModV3", inputs, (x.shape, case.dtype)).cost
    return Figures(cost.cycles * 1024 / x.size, cost.cycles / cost.ddr_cycles)


def table_of(cases: tuple[Case, ...], figures: dict[tuple[Case, str], Figures]) -> str:
    columns = ("cycles per 1024", "over limit", "over same-shape float32")
    rows = []
    for case in cases:
        row = [case.label]
        for soc in CHIPS:
            cycles, over_limit = figures[case, soc]
            over_same_shape = cycles / figures[SAME_SHAPE, soc].cycles_per_1024
            row += [f"{cycles:.0f}", f"{over_limit:.2f}", f"{over_same_shape:.2f}"]
        rows.append(row)
    header = [f"{chip} {column}" for chip in CHIPS.values() for column in columns]
    return markdown_table(["Case", *header], rows)


def missed_targets(figures: dict[tuple[Case, str], Figures]) -> list[str]:
    missed = []
    for soc in CHIPS:
        same_shape = figures[SAME_SHAPE, soc]
        if same_shape.over_limit > MOST_OVER_LIMIT:
            missed.append(f"{soc}: same shape is over {MOST_OVER_LIMIT:g}x the memory limit")
        missed += [
            f"{soc}: {case.label} is over {MOST_OVER_SAME_SHAPE:g}x same shape"
            for case in SHORT_LAST_AXIS
            if figures[case, soc].cycles_per_1024
            > MOST_OVER_SAME_SHAPE * same_shape.cycles_per_1024
        ]
    return missed


def main() -> int:
    parser = argparse.ArgumentParser(description="Report ModV3's modelled cost on both chips.")
    parser.add_argument("--elements", type=int, default=1 << 22, help="of x (default 2^22)")
    parser.add_argument("--write-docs", action="store_true", help="update docs/device-fmod.md")
    arguments = parser.parse_args()
    if arguments.elements < 1:
        parser.error("--elements must be at least 1")

    figures: dict[tuple[Case, str], Figures] = {}
    for name, cases in TABLES.items():
        for case in cases:
            figures.update({(case, soc): measure(case, soc, arguments.elements) for soc in CHIPS})
        table = table_of(cases, figures)
        print(table, end="\n\n", flush=True)
        if arguments.write_docs:
            write_section("device-fmod.md", name, table)

    missed = missed_targets(figures)
    print("\n".join(missed) or "All targets are met.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
