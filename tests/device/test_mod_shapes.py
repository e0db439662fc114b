"""ModV3 at any shape and address. The simulator fails on any access outside a tensor, any missing
dependency between pipes and any output line that two cores write."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ms_cast_v3._core.table import MOD_TYPES, TYPES
from simulator import Chip
from tests.support import inputs
from tests.support.device import SOCS, plan_of
from tests.support.device_mod import SMALL_BUFFER, check_mod, mod_tiling

# Copies depend on the width alone. Integers make any misplaced divisor show.
TYPE_OF_EACH_WIDTH = ("int8", "int16", "int32", "int64")
BROADCAST_BUFFER = 48 * 1024
Y_IS_X = {2: 0}
ALL_ARE_X = {1: 0, 2: 0}


def operands(shape, other_shape, dtype, seed=0):
    """Dividends well above their divisors, so that a remainder depends on the divisor."""
    random = np.random.default_rng(seed)
    largest = 2 ** min(TYPES[dtype].digits, 20) - 1
    x = random.integers(largest // 2, largest, shape)
    other = random.integers(2, largest // 2, other_shape)
    return inputs.bits_of(x, dtype), inputs.bits_of(other, dtype)


@st.composite
def broadcasts(draw, most_elements=20_000):
    """A shape of rank 0 to 8 and one that broadcasts to it."""
    shape = []
    for _ in range(draw(st.integers(0, 8))):
        room = most_elements // math.prod(shape)
        shape.append(draw(st.integers(1, min(room, draw(st.sampled_from([3, 3, 40, 3000]))))))
    shape = draw(st.permutations(shape))
    other = [draw(st.sampled_from([length, 1])) for length in shape]
    return tuple(shape), tuple(other[draw(st.sampled_from([0, 0, 0, 1, 2])) :])


@pytest.mark.parametrize("dtype", TYPE_OF_EACH_WIDTH)
@pytest.mark.parametrize("soc", SOCS)
def test_every_short_length_in_place(soc, dtype):
    chip = Chip(soc)
    for length in range(70):
        placement = {"offsets": (length % 5, length % 3, length % 5), "aliases": Y_IS_X}
        check_mod(chip, *operands((length,), (length,), dtype), dtype, **placement)
        check_mod(chip, *operands((length,), (), dtype), dtype, **placement)
        check_mod(chip, *operands((2, length), (length,), dtype), dtype, **placement)


@pytest.mark.parametrize("other_shape", [(), (7,), (2500, 1), (2500, 7)])
@pytest.mark.parametrize("dtype", MOD_TYPES)
@pytest.mark.parametrize("soc", SOCS)
def test_several_full_tiles_in_each_form(soc, dtype, other_shape):
    x = inputs.draws(dtype, 1, 2500 * 7).reshape(2500, 7)
    other = inputs.draws(dtype, 2, 2500 * 7)[: math.prod(other_shape)].reshape(other_shape)
    check_mod(Chip(soc, cores=1), x, other, dtype, offsets=(1, 2, 3))


@pytest.mark.parametrize("dtype", MOD_TYPES)
@pytest.mark.parametrize("soc", SOCS)
def test_in_place_with_the_divisor_aliasing_the_dividend(soc, dtype):
    x = inputs.draws(dtype, 3, 5003)
    chip = Chip(soc, cores=3, ub_bytes=SMALL_BUFFER)
    check_mod(chip, x, x, dtype, offsets=(3, 3, 3), aliases=ALL_ARE_X)


@pytest.mark.parametrize(
    ("shape", "other_shape"),
    [
        ((3001, 3), (3,)),
        ((3001, 3), (3001, 1)),
        ((3, 3001), (3001,)),
        ((3, 3001), (3, 1)),
        ((9, 401, 3), (9, 1, 3)),
        ((9, 401, 3), (401, 1)),
        ((301, 5, 7), (301, 1, 7)),
        ((11, 4, 301), (11, 1, 301)),
        ((5, 3, 2, 301), (3, 1, 301)),
        ((3, 4, 601, 2), (3, 1, 601, 1)),
        ((5, 3, 3, 3, 3, 3, 3, 3), (5, 1, 3, 1, 3, 1, 3, 1)),
        ((2, 60, 2, 2, 2, 2, 2, 3), (1, 60, 1, 2, 1, 2, 1, 3)),
    ],
)
@pytest.mark.parametrize("soc", SOCS)
def test_tiles_that_cross_rows_and_slabs(soc, shape, other_shape):
    chip = Chip(soc, cores=2, ub_bytes=BROADCAST_BUFFER)
    for dtype in TYPE_OF_EACH_WIDTH:
        check_mod(chip, *operands(shape, other_shape, dtype), dtype, offsets=(1, 5, 2))


@settings(max_examples=300)
@given(
    soc=st.sampled_from(SOCS),
    dtype=st.sampled_from(MOD_TYPES),
    shapes=broadcasts(),
    offsets=st.tuples(st.integers(0, 64), st.integers(0, 64), st.integers(0, 64)),
    in_place=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_any_broadcast_at_any_address(soc, dtype, shapes, offsets, in_place, seed):
    placement = {"offsets": offsets}
    if in_place:
        placement = {"offsets": (*offsets[:2], offsets[0]), "aliases": Y_IS_X}
    chip = Chip(soc, seed=seed, cores=3, ub_bytes=BROADCAST_BUFFER)
    check_mod(chip, *operands(*shapes, dtype, seed), dtype, **placement)


@pytest.mark.parametrize("soc", SOCS)
def test_rows_of_every_length_around_a_tile(soc):
    """The staging buffer is fullest where a row is just shorter than a tile."""
    chip = Chip(soc, cores=1, ub_bytes=SMALL_BUFFER)
    tile = plan_of(mod_tiling(chip, (2, 2), (2,), "int32")).tile_elements
    for row in range(tile - 20, tile + 275, 7):
        check_mod(chip, *operands((4, 2, row), (4, 1, row), "int32"), "int32")


@pytest.mark.parametrize("other_shape", [(), (3,), (1 << 15, 1)])
@pytest.mark.parametrize("soc", SOCS)
def test_a_divisor_is_not_read_at_its_expanded_size(soc, other_shape):
    x, other = operands((1 << 15, 3), other_shape, "int32")
    cost = check_mod(Chip(soc, cores=2), x, other, "int32").cost
    assert cost.bytes_read <= 1.01 * (x.nbytes + other.nbytes)
