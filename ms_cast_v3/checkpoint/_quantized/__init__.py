"""Tells quantized layers from plain ones, and decodes FP8 and FP4 weights."""

# Stored pickles look for this class here.
from .pairing import UnknownLayoutError

__all__ = ["UnknownLayoutError"]
