"""What tiling decides, and what a launch would cost by the model of docs/simulator.md."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Tiling:
    block_dim: int
    key: int = 0
    workspace_bytes: int = 0
    data: bytes = b""


@dataclass(frozen=True)
class CoreCost:
    """One core's work. The three kinds of busy time overlap, within `cycles`."""

    cycles: float
    issue_cycles: float
    vector_cycles: float
    ddr_cycles: float
    calls: int
    repeats: int
    #: Turns at the banks that repeats had to wait for.
    conflicts: int
    bytes_read: int
    bytes_written: int
    ub_bytes: int


@dataclass(frozen=True)
class Cost(CoreCost):
    """The sums over all cores, except that `ub_bytes` is the most that any core takes."""

    cores: tuple[CoreCost, ...]
    #: An API's name to its calls, vector repeats and conflicts.
    by_call: dict[str, tuple[int, int, int]]

    @property
    def longest_core_cycles(self) -> float:
        return max(core.cycles for core in self.cores)
