"""CastV3 at any length and address. The simulator fails on any access outside a tensor, any missing
dependency between pipes and any output line that two cores write."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ms_cast_v3._core.table import TYPES
from simulator import Chip
from tests.support import inputs, reference
from tests.support.device import CAST_V3_PAIRS, SOCS, cast_on, cast_tiling

# Copies depend on the widths alone, so one pair stands for each combination of them.
PAIR_OF_EACH_WIDTH = list(
    {
        (TYPES[src].bytes, TYPES[dst].bytes): (src, dst) for src, dst in reversed(CAST_V3_PAIRS)
    }.values()
)

# Leaves room for tiles of a few hundred elements.
SMALL_BUFFER = 24 * 1024


def check(chip, src, dst, length, offsets=(0, 0), mode=None, saturate=False):
    x = inputs.draws(src, length, min(length, 4099))
    expected = np.resize(reference.cast(x, src, dst, mode, saturate), length)
    x = np.resize(x, length)
    result = cast_on(chip, x, src, dst, mode, saturate, offsets=offsets)
    reference.assert_same_bits(result.bits, expected, dst, x)
    return result


@pytest.mark.parametrize(("src", "dst"), PAIR_OF_EACH_WIDTH)
@pytest.mark.parametrize("soc", SOCS)
def test_every_short_length(soc, src, dst):
    chip = Chip(soc, cores=3)
    for length in range(200):
        check(chip, src, dst, length, offsets=(length % 7, length % 5 * 13))


@pytest.mark.parametrize(("src", "dst"), PAIR_OF_EACH_WIDTH)
@pytest.mark.parametrize("soc", SOCS)
def test_every_length_around_a_tile(soc, src, dst):
    chip = Chip(soc, cores=1, ub_bytes=SMALL_BUFFER)
    tile = cast_tiling(chip, 1, src, dst).tile_elements
    for length in range(2 * tile - 2, 2 * tile + 35):
        check(chip, src, dst, length, offsets=(length % 3, length % 2))


@pytest.mark.parametrize(("src", "dst"), CAST_V3_PAIRS)
@pytest.mark.parametrize("soc", SOCS)
def test_several_full_tiles_a_core(soc, src, dst):
    chip = Chip(soc, cores=2)
    tile = cast_tiling(chip, 1, src, dst).tile_elements
    check(chip, src, dst, 6 * tile + 77, offsets=(1, 3))


@pytest.mark.parametrize(("src", "dst"), CAST_V3_PAIRS)
def test_the_declared_scratch_serves_every_option(src, dst):
    chip = Chip("ascend310p", cores=1, ub_bytes=SMALL_BUFFER)
    tile = cast_tiling(chip, 1, src, dst).tile_elements
    for mode, saturate in inputs.option_sets(src, dst):
        check(chip, src, dst, tile, mode=mode, saturate=saturate)


@settings(max_examples=400)
@given(
    soc=st.sampled_from(SOCS),
    pair=st.sampled_from(CAST_V3_PAIRS),
    length=st.integers(0, 40) | st.integers(0, 30_000),
    offsets=st.tuples(st.integers(0, 64), st.integers(0, 64)),
    seed=st.integers(0, 1000),
)
def test_any_length_and_address_on_all_cores(soc, pair, length, offsets, seed):
    check(Chip(soc, seed=seed, ub_bytes=SMALL_BUFFER), *pair, length, offsets)
