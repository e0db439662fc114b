"""Shorthand for running ModV3 on the simulator."""

import numpy as np

from . import reference

# Leaves room for tiles of a few hundred elements.
SMALL_BUFFER = 32 * 1024


def mod_on(chip, x, other, dtype, **placement):
    inputs = [(x, dtype), (other, dtype)]
    return chip.run("ModV3", inputs=inputs, output=(x.shape, dtype), **placement)


def check_mod(chip, x, other, dtype, **placement):
    """Runs the kernel, compares its bits with the exact remainder, and returns the run."""
    expected = reference.fmod(x, other, dtype)
    result = mod_on(chip, x, other, dtype, **placement)
    reference.assert_same_bits(result.bits, expected, dtype, x, np.broadcast_to(other, x.shape))
    return result


def mod_tiling(chip, shape, other_shape, dtype):
    return chip.tile("ModV3", inputs=[(shape, dtype), (other_shape, dtype)], output=(shape, dtype))
