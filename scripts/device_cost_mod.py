"""Modelled cost of ModV3 on both chips, from the simulator's instruction stream."""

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

from doc_tables import markdown_table, write_csv, write_section

from ms_cast_v3._core.bits import Bits, bits_type
from ms_cast_v3._core.table import TYPES
from simulator import Chip, CostModel

CHIPS = {"ascend310p": "310P", "ascend910b": "910B"}
CORES = 8
PAGE = "device-performance.md"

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


CASES = (
    Case("float32, same shape"),
    Case("float32 by a scalar", spans_first=False),
    Case("float32, [n, 3] by [3]", axes=(3,), spans_first=False),
    Case("float32, [n, 3] by [n, 1]", axes=(-3,)),
    Case("float32, [n, 2] by [n, 1]", axes=(-2,)),
    Case("float32, [n, 5, 3] by [n, 1, 3]", axes=(-5, 3)),
    Case("float32, [n, 768] by [768]", axes=(768,), spans_first=False),
    Case("float32, [n, 65536] by [65536]", axes=(65536,), spans_first=False),
    Case("float32, [n, 2, 4000] by [n, 1, 4000]", axes=(-2, 4000)),
    Case("float32, eight axes, every other one broadcast", axes=(-2, 2, -2, 2, -2, 2, -2)),
    *(
        Case(dtype, dtype)
        for dtype in ("float16", "bfloat16", "int8", "uint8", "int16", "int32", "int64")
    ),
    Case("float32, a zero divisor in every tile", operands=with_outliers(1, 0)),
    Case("float32, a quotient of 2^40", operands=with_outliers(2.0**40, 1)),
    Case("float32, largest by smallest", operands=with_outliers(3e38, 2.0**-149)),
    Case("bfloat16, largest by smallest", "bfloat16", with_outliers(3e38, 2.0**-133)),
    Case("float16, largest by smallest", "float16", with_outliers(65504, 2.0**-24)),
    Case("int32, minimum by 1", "int32", with_outliers(-(2.0**31), 1)),
)
#: The cases that the page shows; the CSV file has them all.
ON_THE_PAGE = (
    *("float32, same shape", "float32 by a scalar", "float32, [n, 768] by [768]"),
    *("float16", "bfloat16", "int8", "int32", "float32, largest by smallest"),
)


def figures_of(case: Case, elements: int, model: CostModel) -> list[str]:
    """The label, then each chip's core-cycles for 1024 elements and those over the limit."""
    x, other = case.operands(case.dtype, *case.shapes(elements))
    inputs = [(x, case.dtype), (other, case.dtype)]
    row = [case.label]
    for soc in CHIPS:
        cost = Chip(soc, cores=CORES, model=model).run("ModV3", inputs, (x.shape, case.dtype)).cost
        row += [f"{cost.cycles * 1024 / x.size:.0f}", f"{cost.cycles / cost.ddr_cycles:.2f}"]
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the cases with one of these in their label")
    parser.add_argument("--elements", type=int, default=1 << 22, help="of x (default 2^22)")
    parser.add_argument("--write-docs", action="store_true", help=f"rewrite docs/{PAGE}")
    CostModel.add_flags(parser)
    arguments = parser.parse_args()
    if arguments.elements < 1:
        parser.error("--elements must be at least 1")
    if arguments.write_docs and sys.argv[1:] != ["--write-docs"]:
        parser.error("the docs show the defaults, so --write-docs takes no other argument")

    model = CostModel.from_flags(arguments)
    cases = [case for case in CASES if any(w in case.label for w in arguments.words or [""])]
    rows = [figures_of(case, arguments.elements, model) for case in cases]
    columns = ("cycles per 1024", "over the limit")
    header = ["Case", *(f"{chip} {column}" for chip in CHIPS.values() for column in columns)]
    print(markdown_table(header, rows))
    if arguments.write_docs:
        shown = [row for row in rows if row[0] in ON_THE_PAGE]
        write_section(PAGE, "fmod", markdown_table(header, shown))
        write_csv("device-fmod", header, rows)


if __name__ == "__main__":
    main()
