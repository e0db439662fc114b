"""Properties of CastV3's tiling, at sizes that could never run here."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ms_cast_v3._core.table import ROUND_MODES, TYPES
from simulator import Chip, TilingError, build
from tests.support import inputs
from tests.support.device import CAST_V3_PAIRS, SOCS, USABLE_BUFFER, cast_on, cast_tiling

LANE_QUANTUM = 256


@settings(max_examples=1500)
@given(
    pair=st.sampled_from(CAST_V3_PAIRS),
    elements=st.integers(0, 40).flatmap(lambda power: st.integers(0, 2**power)),
    cores=st.sampled_from([1, 7, 8, 10, 40, 48]),
)
def test_the_split_is_whole_and_even(pair, elements, cores):
    src_bytes, dst_bytes = (TYPES[name].bytes for name in pair)
    plan = cast_tiling(Chip("ascend310p", cores=cores), elements, *pair)
    blocks = plan.cores * plan.blocks_per_core + plan.longer_cores
    assert plan.elements == elements
    assert 0 <= elements - blocks * plan.block_elements < plan.block_elements
    assert plan.longer_cores < plan.cores
    assert plan.block_dim == plan.cores == max(1, min(cores, blocks))
    assert plan.block_elements * dst_bytes % 64 == 0
    assert plan.block_elements * src_bytes % 32 == 0
    assert plan.block_elements <= 64


def test_the_first_cores_take_one_block_more():
    x = inputs.draws("float32", 0, 19 * 16 + 5)
    written = cast_on(Chip("ascend910b", cores=8), x, "float32", "int32").core_bytes_written
    assert list(written) == [192, 192, 192, 128, 128, 128, 128, 128 + 5 * 4]


@pytest.mark.parametrize("soc", SOCS)
def test_the_tile_is_the_largest_that_fits(soc):
    chip = Chip(soc, cores=1)
    for src, dst in CAST_V3_PAIRS:
        tile = cast_tiling(chip, 1, src, dst).tile_elements
        used = cast_on(chip, inputs.draws(src, 0, 64), src, dst).cost.ub_bytes
        assert used <= USABLE_BUFFER[soc] < used + used // tile * LANE_QUANTUM, (src, dst)


@pytest.mark.parametrize(
    ("src", "share", "tiles"),
    [("int8", 8000, 1), ("int8", 8192, 2), ("float16", 8192, 1), ("float16", 16_448, 2)],
)
def test_a_share_that_is_worth_overlapping_takes_two_tiles(src, share, tiles):
    x = inputs.draws(src, 0, 8 * share)
    cost = cast_on(Chip("ascend910b", cores=8), x, src, "int16").cost
    assert cost.by_call["DataCopy"][0] == 8 * 2 * tiles


def test_each_binary_is_compiled_for_one_tiling_key():
    entry = (build.REPOSITORY / "op_kernel" / "cast_v3.cpp").read_text()
    assert entry.count("TILING_KEY_IS") == 1


@pytest.mark.parametrize(
    ("src", "dst", "length", "attrs", "reason"),
    [
        ("int32", "float64", 8, {}, "type that CastV3 does not take"),
        ("float32", "int32", 9, {}, "same, known number of elements"),
        ("float32", "int32", 8, {"dst_type": TYPES["int8"].cann}, "dst_type is not the type of y"),
        ("float32", "int32", 8, {"round_mode": ROUND_MODES["odd"].cann}, "trunc (5)\n"),
        ("int32", "float32", 8, {"round_mode": ROUND_MODES["ceil"].cann}, "none (0), rint (1)\n"),
        ("float32", "float16", 8, {"round_mode": 99}, "round_mode must be"),
    ],
)
def test_a_bad_call_is_refused_with_the_reason(src, dst, length, attrs, reason, capfd):
    with pytest.raises(TilingError):
        Chip("ascend310p").tile("CastV3", [((8,), src)], ((length,), dst), attrs=attrs)
    assert reason in capfd.readouterr().err
