"""A strict, simulated Ascend 310P and 910B that runs the unmodified kernel and tiling sources."""

from ._bridge import TilingError, Violation
from .build import BuildError
from .chips import SOCS
from .cost_model import CostModel
from .driver import Chip, Result
from .results import CoreCost, Cost, Tiling

__all__ = [
    "SOCS",
    "BuildError",
    "Chip",
    "CoreCost",
    "Cost",
    "CostModel",
    "Result",
    "Tiling",
    "TilingError",
    "Violation",
]
