"""Modelled cost of CastV3 for every pair, from the simulator's instruction stream.

Nothing here is a timing. docs/simulator.md describes the model.
"""

from __future__ import annotations

import argparse
import csv
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

# The simulator is part of the checkout, not of the installed package.
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "benchmarks"))

from doc_tables import geomean, markdown_table

from ms_cast_v3._core.table import (
    CAST_TYPES,
    DEFAULT_ROUND_MODE,
    PAIRS,
    ROUND_MODES,
    TYPES,
    accepted_round_modes,
)
from simulator import SOCS, BuildError, Chip, Cost, CostModel

ELEMENTS = 1 << 22
CORES = 8
UPSTREAM = Path(__file__).with_name("upstream_repeats.csv")

Pair = tuple[str, str]
NINE_TYPE_PAIRS = [pair for pair, group in PAIRS.items() if group in ("base", "extended")]
FLOAT64_PAIRS = [pair for pair, group in PAIRS.items() if group == "float64"]


@dataclass(frozen=True)
class Options:
    round_mode: str | None = None
    saturate: bool = False
    elements: int = ELEMENTS
    model: CostModel = field(default_factory=CostModel)


@dataclass(frozen=True)
class Row:
    """One pair's figures, per 1024 elements."""

    src: str
    dst: str
    options: Options
    cost: Cost

    def scale(self, total: float) -> float:
        return total * 1024 / self.options.elements

    @property
    def repeats(self) -> float:
        return self.scale(self.cost.repeats)

    @property
    def cycles(self) -> float:
        """All cores count until the last has finished."""
        return self.scale(self.cost.longest_core_cycles * CORES)

    @property
    def limit(self) -> float:
        """The memory's time for reading each input byte and writing each output byte once."""
        cycles_per_byte = self.cost.ddr_cycles / (self.cost.bytes_read + self.cost.bytes_written)
        widths = TYPES[self.src].bytes, TYPES[self.dst].bytes
        return 1024 * (max(widths) if self.options.model.duplex else sum(widths)) * cycles_per_byte

    @property
    def ratio(self) -> float:
        return self.cycles / self.limit


def measure(soc: str, pairs: Sequence[Pair], options: Options) -> Iterator[Row]:
    """Skips the pairs that refuse the round mode."""
    chip = Chip(soc, cores=CORES, model=options.model)
    mode = options.round_mode
    attrs = {
        "round_mode": DEFAULT_ROUND_MODE if mode is None else ROUND_MODES[mode].cann,
        "saturate": options.saturate,
    }
    patterns = np.random.default_rng(0).integers(0, 1 << 64, options.elements, np.uint64)
    for src, dst in pairs:
        if mode is None or mode in accepted_round_modes(src, dst):
            bits = patterns.view(f"u{TYPES[src].bytes}")[: options.elements]
            cost = chip.run("CastV3", [(bits, src)], (bits.shape, dst), attrs).cost
            yield Row(src, dst, options, cost)


def upstream_repeats() -> dict[Pair, tuple[float, bool]]:
    """Each of upstream's pairs: its repeats, and whether its values are exact."""
    lines = UPSTREAM.read_text(encoding="utf-8").splitlines()
    return {
        (row["src"], row["dst"]): (float(row["repeats_per_1024"]), row["exact"] == "yes")
        for row in csv.DictReader(line for line in lines if not line.startswith("#"))
    }


def print_csv(rows: Iterator[Row]) -> None:
    print("src,dst,repeats_per_1024,cycles_per_1024,limit_per_1024")
    for row in rows:
        print(f"{row.src},{row.dst},{row.repeats:.2f},{row.cycles:.2f},{row.limit:.2f}")


def pair_table(rows: Sequence[Row]) -> str:
    upstream = {
        pair: f"{repeats:.0f}{'' if exact else ' (inexact)'}"
        for pair, (repeats, exact) in upstream_repeats().items()
    }
    header = "From,To,Repeats,Upstream's,Cycles,Limit,Cycles / limit,Vector,Conflicts,Issue"
    return markdown_table(
        header.split(","),
        (
            [
                row.src,
                row.dst,
                f"{row.repeats:.0f}",
                upstream.get((row.src, row.dst), "-"),
                f"{row.cycles:.0f}",
                f"{row.limit:.0f}",
                f"{row.ratio:.2f}",
                f"{row.scale(row.cost.vector_cycles):.0f}",
                f"{row.scale(row.cost.conflicts):.0f}",
                f"{row.scale(row.cost.issue_cycles):.0f}",
            ]
            for row in rows
        ),
    )


def repeat_totals(rows: Sequence[Row]) -> str:
    """Our repeats beside upstream's, over the pairs that both have."""
    upstream = upstream_repeats()
    shared = [row for row in rows if (row.src, row.dst) in upstream]
    groups = {row.src: [other for other in shared if other.src == row.src] for row in shared}
    groups[f"all {len(shared)}"] = shared
    ours = [f"{sum(row.repeats for row in group):.0f}" for group in groups.values()]
    theirs = [
        f"{sum(upstream[row.src, row.dst][0] for row in group):.0f}" for group in groups.values()
    ]
    return markdown_table(["From", *groups], [["Ours", *ours], ["Upstream", *theirs]])


def worst_of(rows: Sequence[Row]) -> str:
    worst = max(rows, key=lambda row: row.ratio)
    return f"{worst.ratio:.2f} ({worst.src} to {worst.dst})"


def summary_table(runs: dict[tuple[str, Options], list[Row]]) -> str:
    lines = []
    for (soc, options), rows in runs.items():
        if rows:
            lines.append(
                [
                    soc,
                    options.round_mode or "default",
                    "yes" if options.saturate else "no",
                    len(rows),
                    f"{geomean(row.ratio for row in rows):.3f}",
                    worst_of(rows),
                ]
            )
    header = ["Chip", "Round mode", "Saturate", "Pairs", "Cycles / limit, geomean", "Worst"]
    return markdown_table(header, lines)


def measure_all_options(
    soc: str, pairs: Sequence[Pair], base: Options
) -> dict[tuple[str, Options], list[Row]]:
    """A round mode is measured only where it matters: from a float, to anything but bool."""
    rounding = [(src, dst) for src, dst in pairs if TYPES[src].is_float and dst != "bool"]
    every = [
        replace(base, round_mode=mode, saturate=on)
        for mode in (None, *ROUND_MODES)
        for on in (False, True)
    ]
    return {
        (soc, options): list(measure(soc, rounding if options.round_mode else pairs, options))
        for options in every
    }


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--soc", choices=SOCS, default="ascend310p")
    parser.add_argument("--round-mode", choices=ROUND_MODES)
    parser.add_argument("--float64", action="store_true", help="its pairs, not the other 72")
    parser.add_argument("--saturate", action="store_true")
    for flag, side in (("--src", "from"), ("--dst", "to")):
        parser.add_argument(
            flag,
            nargs="+",
            choices=CAST_TYPES,
            default=CAST_TYPES,
            metavar="TYPE",
            help=f"only the pairs {side} these types",
        )
    parser.add_argument("--elements", type=int, default=ELEMENTS, help="default 2^22")
    CostModel.add_flags(parser)
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--csv", action="store_true", help="one row a pair, and nothing else")
    output.add_argument("--calls", action="store_true", help="each pair's calls, by name")
    output.add_argument("--summary", action="store_true", help="one row for each set of options")
    arguments = parser.parse_args()
    if arguments.elements < 1:
        parser.error("--elements must be at least 1")
    pairs = FLOAT64_PAIRS if arguments.float64 else NINE_TYPE_PAIRS
    arguments.pairs = [(s, d) for s, d in pairs if s in arguments.src and d in arguments.dst]
    mode = arguments.round_mode
    if not any(mode is None or mode in accepted_round_modes(*pair) for pair in arguments.pairs):
        parser.error("no pair of different types fits --src, --dst and --round-mode")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    options = Options(
        arguments.round_mode,
        arguments.saturate,
        arguments.elements,
        CostModel.from_flags(arguments),
    )
    rows = measure(arguments.soc, arguments.pairs, options)
    if arguments.summary:
        print(summary_table(measure_all_options(arguments.soc, arguments.pairs, options)))
    elif arguments.csv:
        print_csv(rows)
    elif arguments.calls:
        for row in rows:
            print(f"{row.src} to {row.dst}, calls, repeats and conflicts per 1024 elements:")
            for name, counts in row.cost.by_call.items():
                print(f"  {name:16}", *(f"{row.scale(count):8.2f}" for count in counts))
    else:
        measured = list(rows)
        summary = summary_table({(arguments.soc, options): measured})
        print(pair_table(measured), repeat_totals(measured), summary, sep="\n\n")


if __name__ == "__main__":
    try:
        main()
    except BuildError as error:
        sys.exit(str(error))
