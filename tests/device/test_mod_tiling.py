"""Properties of ModV3's tiling, at sizes that could never run here."""

import math
import struct
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ms_cast_v3._core.table import MOD_TYPES
from simulator import Chip, TilingError
from tests.support import inputs
from tests.support.device import SOCS, USABLE_BUFFER, plan_of
from tests.support.device_mod import mod_on, mod_tiling

SCALAR, SAME_SHAPE, BROADCAST = 1, 2, 3


class Layout(NamedTuple):
    shape: tuple
    strides: tuple
    elements: int


def layout_of(tiling):
    *fields, elements, rank = struct.unpack_from("<17QI", tiling.data, offset=32)
    return Layout(tuple(fields[:rank]), tuple(fields[8 : 8 + rank]), elements)


def position(flat, shape, strides):
    return sum(index * stride for index, stride in zip(np.unravel_index(flat, shape), strides))


@pytest.mark.parametrize(
    ("shape", "other_shape", "key"),
    [
        ((4, 5), (), SCALAR),
        ((4, 5), (1, 1), SCALAR),
        ((4, 5), (4, 5), SAME_SHAPE),
        ((1, 4, 5), (4, 5), SAME_SHAPE),
        ((), (), SAME_SHAPE),
        ((0, 5), (5,), SAME_SHAPE),
        ((4, 5), (5,), BROADCAST),
        ((4, 5), (4, 1), BROADCAST),
    ],
)
def test_the_key_names_the_form(shape, other_shape, key):
    assert mod_tiling(Chip("ascend310p"), shape, other_shape, "float32").key == key


def test_like_axes_are_merged():
    tiling = mod_tiling(Chip("ascend310p"), (2, 3, 1, 4, 5, 6, 7), (3, 1, 4, 1, 1, 7), "int8")
    assert layout_of(tiling) == Layout((2, 12, 30, 7), (0, 7, 0, 1), 84)


@settings(max_examples=500)
@given(
    soc=st.sampled_from(SOCS),
    dtype=st.sampled_from(MOD_TYPES),
    axes=st.integers(2, 8).flatmap(
        lambda rank: st.lists(
            st.tuples(st.integers(1, 2 ** (40 // rank)), st.booleans()),
            min_size=rank,
            max_size=rank,
        )
    ),
    fraction=st.floats(0, 1, exclude_max=True),
)
def test_the_layout_finds_each_divisor(soc, dtype, axes, fraction):
    shape = tuple(length for length, _ in axes)
    other_shape = tuple(length if kept else 1 for length, kept in axes)
    tiling = mod_tiling(Chip(soc), shape, other_shape, dtype)
    elements, other_elements = math.prod(shape), math.prod(other_shape)
    assert (tiling.key == BROADCAST) == (1 < other_elements < elements)
    if tiling.key == BROADCAST:
        layout, flat = layout_of(tiling), int(fraction * elements)
        strides = [math.prod(other_shape[axis + 1 :]) * kept for axis, (_, kept) in enumerate(axes)]
        assert position(flat, layout.shape, layout.strides) == position(flat, shape, strides)
        assert layout.elements == other_elements


@settings(max_examples=500)
@given(
    dtype=st.sampled_from(MOD_TYPES),
    elements=st.integers(0, 40).flatmap(lambda power: st.integers(0, 2**power)),
    cores=st.sampled_from([1, 8, 10, 40, 48]),
)
def test_each_core_gets_at_least_1024_elements(dtype, elements, cores):
    tiling = mod_tiling(Chip("ascend310p", cores=cores), (elements,), (), dtype)
    plan = plan_of(tiling)
    assert plan.elements == elements
    assert plan.block_dim == max(1, min(cores, elements // 1024))
    assert plan.cores == 1 or plan.blocks_per_core * plan.block_elements >= 1024
    assert tiling.workspace_bytes == 0


@pytest.mark.parametrize("other_shape", [(), (2, 3), (3,)])
@pytest.mark.parametrize("soc", SOCS)
def test_the_tile_is_the_largest_that_fits(soc, other_shape):
    chip = Chip(soc)
    for dtype in MOD_TYPES:
        x, other = (inputs.bits_of(np.ones(shape), dtype) for shape in ((2, 3), other_shape))
        run = mod_on(chip, x, other, dtype)
        tile, used = plan_of(run.tiling).tile_elements, run.cost.ub_bytes
        assert used <= USABLE_BUFFER[soc] < used + used // tile * 256, dtype


@pytest.mark.parametrize(
    ("x1", "x2", "y", "reason"),
    [
        (((4,), "bool"), ((4,), "bool"), ((4,), "bool"), "one type that ModV3 takes"),
        (((4,), "int8"), ((4,), "int16"), ((4,), "int8"), "one type that ModV3 takes"),
        (((4,), "int8"), ((4,), "int8"), ((4,), "uint8"), "one type that ModV3 takes"),
        (((4,), "int8"), ((4,), "int8"), ((5,), "int8"), "same, known number of elements"),
        (((4,), "int8"), ((3,), "int8"), ((4,), "int8"), "x2 must broadcast"),
        (((4, 1), "int8"), ((4,), "int8"), ((4, 1), "int8"), "x2 must broadcast"),
        (((4,), "int8"), ((0,), "int8"), ((4,), "int8"), "x2 must broadcast"),
        (((2,) * 9, "int8"), ((2,), "int8"), ((2,) * 9, "int8"), "more than 8 axes"),
    ],
)
def test_a_bad_call_is_refused_with_the_reason(x1, x2, y, reason, capfd):
    with pytest.raises(TilingError):
        Chip("ascend310p").tile("ModV3", inputs=[x1, x2], output=y)
    assert reason in capfd.readouterr().err
