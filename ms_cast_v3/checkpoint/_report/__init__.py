"""What `inspect` and `convert` return, as data and as text."""

# Stored pickles look for them here.
from .report import Report, TensorOverflowError, TensorReport

__all__ = ["Report", "TensorOverflowError", "TensorReport"]
