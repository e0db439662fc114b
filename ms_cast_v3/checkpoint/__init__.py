"""Inspect and convert checkpoints. Nothing here imports MindSpore."""

from ._errors import CheckpointError
from ._read import read_tensors

__all__ = ["CheckpointError", "read_tensors"]
