"""Mixed-precision training that stores bfloat16 and computes in a type the device has."""

from ._frozen import load_frozen
from ._prepare import auto_mixed_precision
from ._range import CellRange, Float16Report, check_float16

__all__ = ["CellRange", "Float16Report", "auto_mixed_precision", "check_float16", "load_frozen"]
