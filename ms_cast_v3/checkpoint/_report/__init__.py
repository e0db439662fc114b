"""What `inspect` and `convert` return, as data and as text."""

# Stored pickles look for these classes here.
from .report import Report, TensorOverflowError
from .tensors import TensorReport

__all__ = ["Report", "TensorOverflowError", "TensorReport"]
