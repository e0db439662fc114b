"""A strict, simulated Ascend 310P and 910B that runs the unmodified kernel and tiling sources."""

from ._bridge import TilingError, Violation
from .build import SOCS, BuildError
from .driver import Chip, Result
from .results import CoreCost, Cost, Tiling

__all__ = [
    "SOCS",
    "BuildError",
    "Chip",
    "CoreCost",
    "Cost",
    "Result",
    "Tiling",
    "TilingError",
    "Violation",
]
