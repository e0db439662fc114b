"""CastV3's modelled cost over a range of assumptions: the figures of docs/device-performance.md."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from dataclasses import fields

import numpy as np

# Importing this first puts the checkout and benchmarks/ on the path.
from device_cost import (
    FLOAT64_PAIRS,
    NINE_TYPE_PAIRS,
    Options,
    Row,
    measure,
    measure_all_options,
    repeat_totals,
    upstream_repeats,
    worst_of,
)
from doc_tables import DOCS, geomean, markdown_table, write_csv, write_section

from simulator import SOCS, CostModel

PAGE = "device-performance.md"
CHIPS = {"ascend310p": "310P", "ascend910b": "910B"}
DEFAULT = "The default model, 4M elements"
FLOAT64 = "The 12 float64 pairs"

#: A chip to each assumption's rows.
Runs = dict[str, dict[str, list[Row]]]


def assumptions(soc: str) -> dict[str, Options]:
    in_l2 = CostModel(bytes_per_cycle=SOCS[soc]["l2_bytes_per_cycle"])
    return {
        DEFAULT: Options(),
        "256K elements": Options(elements=256 << 10),
        "64K elements": Options(elements=64 << 10),
        "4K elements": Options(elements=4 << 10),
        "Data in L2, against L2's limit": Options(model=in_l2),
        "250 cycles a call": Options(model=CostModel(call_cycles=250)),
        "Reads and writes overlap, which lowers the limit": Options(model=CostModel(duplex=1)),
    }


def measure_range(soc: str) -> dict[str, list[Row]]:
    runs = {
        name: list(measure(soc, NINE_TYPE_PAIRS, options))
        for name, options in assumptions(soc).items()
    }
    dearest: dict[tuple[str, str], Row] = {}
    for rows in measure_all_options(soc, NINE_TYPE_PAIRS, Options()).values():
        for row in rows:
            so_far = dearest.get((row.src, row.dst), row)
            dearest[row.src, row.dst] = max(so_far, row, key=lambda one: one.ratio)
    runs["Each pair's dearest round mode and `saturate`"] = list(dearest.values())
    runs[FLOAT64] = list(measure(soc, FLOAT64_PAIRS, Options()))
    return runs


def range_table(runs: Runs) -> str:
    def cells(rows: Sequence[Row]) -> list[str]:
        return [f"{geomean(row.ratio for row in rows):.2f}", worst_of(rows)]

    header = [f"{chip} {column}" for chip in CHIPS.values() for column in ("geomean", "worst")]
    lines = [
        [name, *(cell for soc in CHIPS for cell in cells(runs[soc][name]))]
        for name in runs["ascend310p"]
    ]
    return markdown_table(["Assumption", *header], lines)


def constants_table() -> str:
    rows = ([c.metadata["meaning"], c.default, c.metadata["source"]] for c in fields(CostModel))
    return markdown_table(["Constant", "Default", "Source"], rows)


def write_grid(runs: Runs) -> None:
    upstream = upstream_repeats()
    header = "chip src dst repeats upstream_repeats upstream_exact conflicts vector_cycles"
    header += " issue_cycles cycles limit"
    lines = []
    for soc, by_assumption in runs.items():
        for row in (*by_assumption[DEFAULT], *by_assumption[FLOAT64]):
            theirs = upstream.get((row.src, row.dst)) if soc == "ascend310p" else None
            totals = row.cost.conflicts, row.cost.vector_cycles, row.cost.issue_cycles
            figures = map(round, (*map(row.scale, totals), row.cycles, row.limit))
            beside = (round(theirs[0]), "yes" if theirs[1] else "no") if theirs else ("", "")
            lines.append([soc, row.src, row.dst, round(row.repeats), *beside, *figures])
    write_csv("device-cast", header.split(), lines)


def draw(runs: Runs) -> None:
    from matplotlib.figure import Figure

    names = list(dict.fromkeys(src for src, _ in NINE_TYPE_PAIRS))
    figure = Figure(figsize=(11, 5.2), layout="constrained")
    figure.suptitle(
        "CastV3: modelled cycles over the memory limit, 4M elements (1.00 is the limit)"
    )
    for index, (soc, chip) in enumerate(CHIPS.items()):
        axes = figure.add_subplot(1, len(CHIPS), index + 1)
        grid = np.full((len(names), len(names)), np.nan)
        for row in runs[soc][DEFAULT]:
            y, x = names.index(row.src), names.index(row.dst)
            grid[y, x] = row.ratio
            colour = "white" if row.ratio > 1.6 else "black"
            axes.text(x, y, f"{row.ratio:.2f}", ha="center", va="center", color=colour, size=9)
        axes.imshow(grid, cmap="YlOrRd", vmin=1, vmax=2)
        axes.set_xticks(range(len(names)), names, rotation=45, ha="right")
        axes.set_yticks(range(len(names)), names)
        axes.set(title=f"Ascend {chip}", xlabel="to", ylabel="from")
    figure.savefig(DOCS / "images" / "device-cast.png", dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write-docs", action="store_true", help=f"rewrite docs/{PAGE}")
    arguments = parser.parse_args()
    runs = {soc: measure_range(soc) for soc in CHIPS}
    tables = {"range": range_table(runs), "repeats": repeat_totals(runs["ascend310p"][DEFAULT])}
    print(*tables.values(), sep="\n\n")
    if arguments.write_docs:
        for name, table in tables.items():
            write_section(PAGE, name, table)
        write_section("simulator.md", "constants", constants_table())
        write_grid(runs)
        draw(runs)


if __name__ == "__main__":
    main()
