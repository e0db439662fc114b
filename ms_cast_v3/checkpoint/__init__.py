"""Inspect and convert checkpoints. Nothing here imports MindSpore."""

from .._pickles import publish as _publish
from ._convert import convert, inspect
from ._errors import CheckpointError
from ._read import read_tensors
from ._report import Report, TensorOverflowError, TensorReport

__all__ = [
    "CheckpointError",
    "Report",
    "TensorOverflowError",
    "TensorReport",
    "convert",
    "inspect",
    "read_tensors",
]

for _name in __all__:
    _publish(globals()[_name], __name__)
