"""Where pickles written by release 0.1.0 look for these names."""

from ._ops.cast import CastV3, cast_v3

__all__ = ["CastV3", "cast_v3"]
