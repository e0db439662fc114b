"""The constants of the cost model, each with its source. docs/simulator.md has the rules."""

from __future__ import annotations

import argparse
from dataclasses import dataclass, field, fields
from typing import Any

#: Our guess at a scalar division, in plain operations.
DIVISION_OPERATIONS = 20


def _constant(default: float, meaning: str, source: str) -> Any:
    return field(default=default, metadata={"meaning": meaning, "source": source})


@dataclass(frozen=True)
class CostModel:
    """The fields are those of CostModel in chip/cost.h, in the same order."""

    call_cycles: float = _constant(
        100,
        "Issuing a compute, copy, buffer or queue call",
        "Third-party reports from a 310P3 range from 75 to 500",
    )
    instruction_cycles: float = _constant(
        2, "Issuing a barrier, a flag, ResetMask or a scalar access to UB", "Our guess"
    )
    scalar_cycles: float = _constant(
        1,
        f"An operation of the kernel's own scalar code; a division is {DIVISION_OPERATIONS}",
        "Our guess",
    )
    global_access_cycles: float = _constant(
        100, "A scalar access to GM, or reading 64 bytes of tiling data", "A third-party report"
    )
    repeat_cycles: float = _constant(
        1,
        "A plain 256-byte repeat; slower instructions take a multiple",
        "The vendor's table for the 910B; the 310P has none",
    )
    start_cycles: float = _constant(
        14, "Starting a vector instruction", "13 to 14 in pto-isa's model of the 910B"
    )
    drain_cycles: float = _constant(
        18, "Draining a vector instruction", "16 to 19 in pto-isa's model of the 910B"
    )
    conflict_cycles: float = _constant(
        1,
        "Each further turn that a repeat needs at the banks",
        "The vendor measures 0.57 to 0.74 on the 910B",
    )
    dma_latency_cycles: float = _constant(
        500, "From a copy's last byte until another pipe may use it", "Our guess"
    )
    bytes_per_cycle: float = _constant(
        0,
        "A core's DMA rate; 0 is the chip's DDR rate",
        "CANN's platform files, which give no unit",
    )
    duplex: float = _constant(
        0, "1 if reads and writes each have that rate, 0 if they share it", "Our guess"
    )

    @staticmethod
    def add_flags(parser: argparse.ArgumentParser) -> None:
        group = parser.add_argument_group("constants of the cost model")
        for constant in fields(CostModel):
            group.add_argument(
                f"--{constant.name.replace('_', '-')}",
                type=amount,
                default=constant.default,
                metavar="N",
                help="{meaning} (default %(default)g). {source}".format(**constant.metadata),
            )

    @staticmethod
    def from_flags(arguments: argparse.Namespace) -> CostModel:
        return CostModel(*(getattr(arguments, constant.name) for constant in fields(CostModel)))


def amount(text: str) -> float:
    value = float(text)
    if not 0 <= value < float("inf"):
        raise argparse.ArgumentTypeError(f"must be finite and not negative, not {text}")
    return value
