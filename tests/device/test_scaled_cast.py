"""The AscendC ScaledCast gives the reference's bits, on both simulated chips."""

import math
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simulator import Chip, TilingError
from tests.support import inputs, reference
from tests.support.device import SOCS, plan_of
from tests.support.spec import FLOAT8_PAIRS, FLOAT8S, FLOATS, SCALED_PAIRS, TYPES

IN_RUNS, SAME_SHAPE, BROADCAST = 1, 2, 3
SMALL_BUFFER = 64 << 10

# Powers of two and others, at and just beyond each limit of the short paths.
ORDINARY_SCALES = (2.0**-48, 1.1e-9, 3.3e-4, 2.0**-5, 1.0, 1.0000001, 1.7, 128.0, 1.9e5, 2.0**48)
BARELY_SPECIAL_SCALES = (2.0**-49, 255.0, 2.0**49, -1.5, 0.0, -0.0, 2.0**100, 2.0**-100)
SIGNS = ([1, -1], [1, 0.0], [1, -1, 0.0, -0.0])


def run(chip, x, src, scale, dst, block=None, saturate=False, offsets=None):
    attrs = {"saturate": saturate}
    if src in FLOAT8S:
        attrs["src_type"] = TYPES[src].cann
    if block:
        attrs["block_rows"], attrs["block_columns"] = block
    tensors = [(x, "uint8" if src in FLOAT8S else src), (scale, "float32")]
    return chip.run("ScaledCast", tensors, (x.shape, dst), attrs, offsets)


def check(chips, x, src, scale, dst, block=None, saturate=False, offsets=None):
    expected = reference.scaled_cast(x, src, scale, dst, block, saturate)
    for chip in chips:
        result = run(chip, x, src, scale, dst, block, saturate, offsets)
        spread = reference.spread(scale, x.shape, block)
        reference.assert_same_bits(result.bits, expected, dst, x, spread)
    return result


def float32_bits(values):
    return np.asarray(values, np.float32).view(np.uint32)


def draw(generator, shape, dtype):
    if dtype in FLOATS:
        return inputs.bits_of(generator.standard_normal(shape), dtype)
    return generator.integers(0, 256, shape, np.uint8)


def both_chips(seed=0, **settings):
    return [Chip(soc, seed, **settings) for soc in SOCS]


@pytest.mark.parametrize(("src", "dst"), SCALED_PAIRS)
def test_every_pattern_against_edge_scales(src, dst):
    scales = inputs.edge_scales()[:, None]
    x = np.tile(inputs.patterns(src, count=1 << 10), (scales.size, 1))
    # All 16-bit patterns would make this the suite's longest test; the chips share the scales.
    for index, chip in enumerate(both_chips(cores=2)):
        check([chip], x[index::2], src, scales[index::2], dst, saturate=index == len(dst) % 2)


@pytest.mark.parametrize(("src", "dst"), SCALED_PAIRS)
def test_every_pattern_on_the_short_paths(src, dst):
    x = inputs.patterns(src, count=1 << 12)
    for seed, scale in enumerate((*ORDINARY_SCALES, *BARELY_SPECIAL_SCALES)):
        check(both_chips(seed, cores=1), x, src, float32_bits(scale), dst, saturate=seed % 3 == 1)


@pytest.mark.parametrize(("src", "dst"), SCALED_PAIRS)
def test_zero_and_negative_scales_in_every_form(src, dst):
    generator = np.random.default_rng(0)
    patterns = inputs.patterns(src, count=1 << 12)
    specials = inputs.bits_of([0.0, -0.0, np.inf, -np.inf, np.nan], src) if src in FLOATS else []
    forms = [((48, 1), None), ((320,), None), ((48, 10), (1, 32)), ((48, 320), None)]
    for seed, (signs, (shape, block)) in enumerate(product(SIGNS, forms)):
        x = generator.choice(patterns, (48, 320)) if seed % 3 else draw(generator, (48, 320), src)
        if seed % 3 and len(specials):
            x[:, ::7] = generator.choice(specials, x[:, ::7].shape)
        scale = float32_bits(generator.uniform(0.01, 2, shape) * generator.choice(signs, shape))
        chips = both_chips(seed, cores=1, ub_bytes=SMALL_BUFFER)
        check(chips, x, src, scale, dst, block, saturate=seed % 2 == 1)


@pytest.mark.parametrize("columns", [48, 197, 1024, 5000])
def test_scales_of_columns_recur_over_many_tiles(columns):
    generator = np.random.default_rng(columns)
    x = draw(generator, (120_000 // columns, columns), "bfloat16")
    scale = float32_bits(generator.uniform(-2, 2, columns))
    for offset in (0, 5):
        chips = both_chips(cores=2, ub_bytes=SMALL_BUFFER)
        check(chips, x, "bfloat16", scale, "float16", offsets=(0, 0, offset))


@pytest.mark.parametrize("src", ["bfloat16", "float32"])
@pytest.mark.parametrize("dst", ["bfloat16", "float32"])
def test_wide_pairs_at_the_limits_of_their_short_path(src, dst):
    generator = np.random.default_rng(0)
    for top in (-100, -79, -76, -74, 0, 73, 75, 79, 100):
        values = np.ldexp(generator.uniform(1, 2, 500), top) * generator.choice([-1, 0, 1], 500)
        for scale in (2.0**-48, 0.3, 1.9 * 2.0**47):
            check(both_chips(), inputs.bits_of(values, src), src, float32_bits(scale), dst)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_subnormal_products_round_once(seed):
    """A product that rounds to a tie in 24 bits must not then round as one."""
    generator = np.random.default_rng(seed)
    count = 1 << 15
    x = generator.integers(0, 1 << 32, count, np.uint32)
    field = (x >> 23 & 0xFF).astype(np.int64)
    exponent = np.clip(127 - field - generator.choice([0, 1, 2, 3, 12, 22, 23, 24], count), 0, 254)
    scale = (exponent << 23).astype(np.uint32) | generator.integers(0, 1 << 23, count, np.uint32)
    check(both_chips(seed), x, "float32", scale, "float32")
    check(both_chips(seed), x, "float32", generator.permutation(x), "float32")


@pytest.mark.parametrize(("src", "dst"), FLOAT8_PAIRS)
@pytest.mark.parametrize("saturate", [False, True])
def test_a_scale_of_one_is_the_plain_cast(src, dst, saturate):
    x = np.arange(256, dtype=np.uint8)
    for chip in (*both_chips(1), *both_chips(2)):
        got = run(chip, x, src, float32_bits(1), dst, saturate=saturate).bits
        reference.assert_same_bits(got, reference.cast(x, src, dst, None, saturate), dst, x)


@pytest.mark.parametrize(("src", "dst"), [("float8_e4m3fn", "float16"), ("float32", "bfloat16")])
def test_every_length_around_a_block_and_a_tile(src, dst):
    generator = np.random.default_rng(0)
    chips = both_chips(cores=1, ub_bytes=SMALL_BUFFER)
    tile = plan_of(check(chips, draw(generator, 9, src), src, float32_bits(3), dst).tiling)
    around_tile = range(tile.tile_elements - 33, tile.tile_elements + 34)
    for length in (*range(70), *around_tile):
        x = draw(generator, (1, length), src)
        scale = float32_bits(generator.uniform(1, 2, (1, -(-length // 5))))
        check(chips, x, src, scale, dst, (1, 5), offsets=(length % 3, length % 2, length % 7))


@pytest.mark.parametrize(
    ("shape", "scale_shape", "block", "key"),
    [
        ((), (), None, SAME_SHAPE),
        ((0, 5), (5,), None, SAME_SHAPE),
        ((70, 301), (70, 301), None, SAME_SHAPE),
        ((70, 301), (1,), None, IN_RUNS),
        ((70, 320), (70, 1), None, IN_RUNS),
        ((700, 33), (700, 1), None, BROADCAST),
        ((70, 257), (70, 1), None, IN_RUNS),
        ((3, 5, 9, 128), (3, 1, 9, 1), None, IN_RUNS),
        ((700, 31), (700, 1), None, BROADCAST),
        ((70, 301), (301,), None, BROADCAST),
        ((129, 257), (2, 3), (128, 128), IN_RUNS),
        ((40, 5, 260), (40, 2, 2), (3, 257), IN_RUNS),
        ((130, 320), (2, 3), (128, 128), IN_RUNS),
        ((2, 40, 1024), (2, 40, 32), (1, 32), IN_RUNS),
        ((3, 9, 9000), (3, 563), (4, 16), IN_RUNS),
        ((4, 50, 50), (4, 1, 1), (1 << 40, 64), IN_RUNS),
    ],
)
@pytest.mark.parametrize("output_offset", [0, 5])
def test_each_form_of_scale(shape, scale_shape, block, key, output_offset):
    generator = np.random.default_rng(0)
    scale = float32_bits(generator.uniform(0.001, 2, scale_shape))
    for src, dst in ("float8_e4m3fn", "float16"), ("bfloat16", "float32"):
        x = draw(generator, shape, src)
        chips = both_chips(cores=3, ub_bytes=SMALL_BUFFER)
        assert (
            check(chips, x, src, scale, dst, block, False, (0, 1, output_offset)).tiling.key == key
        )


@st.composite
def layouts(draw):
    lengths = st.sampled_from([1, 2, 3, 7, 16, 31, 32, 33, 64, 100, 128, 192])
    shape = draw(st.lists(lengths, min_size=2, max_size=5).filter(lambda s: math.prod(s) < 40000))
    scale_shape = [length if draw(st.booleans()) else 1 for length in shape]
    block = draw(st.none() | st.tuples(lengths, lengths).filter(lambda block: block != (1, 1)))
    if block:
        scale_shape[-2:] = (-(-length // span) for length, span in zip(shape[-2:], block))
    return shape, scale_shape[draw(st.integers(0, len(shape) - 2)) :], block


@settings(max_examples=250)
@given(
    layout=layouts(),
    pair=st.sampled_from(SCALED_PAIRS),
    soc=st.sampled_from(SOCS),
    offsets=st.just((0, 0, 0)) | st.tuples(*[st.integers(0, 40)] * 3),
    seed=st.integers(0, 99),
)
def test_any_layout_at_any_address(layout, pair, soc, offsets, seed):
    shape, scale_shape, block = layout
    generator = np.random.default_rng(seed)
    scale = float32_bits(generator.uniform(0.001, 2, scale_shape))
    if seed % 3 == 0:  # So that some tiles take the long path, and others do not.
        scale.flat[seed % scale.size] = generator.choice(inputs.edge_scales())
    chip = Chip(soc, seed, cores=1 + seed % 4, ub_bytes=SMALL_BUFFER if seed % 5 else None)
    check([chip], draw(generator, shape, pair[0]), pair[0], scale, pair[1], block, False, offsets)


@pytest.mark.parametrize(
    ("x", "scale", "attrs", "reason"),
    [
        (((4, 6), "uint8"), ((1,), "float32"), {}, "type that ScaledCast does not take"),
        (((4, 6), "int8"), ((1,), "float32"), {"src_type": 36}, "type that ScaledCast"),
        (((4, 6), "int8"), ((1,), "float16"), {}, "type that ScaledCast"),
        (((4, 6), "int8"), ((1,), "float32"), {"dst_type": 0}, "dst_type is not"),
        (((4, 6), "int8"), ((4,), "float32"), {}, "must broadcast"),
        (((4, 6), "int8"), ((1, 1), "float32"), {"block_rows": 2}, "each block"),
        (((4, 6), "int8"), ((4, 6), "float32"), {"block_rows": 0}, "each block"),
        (((6,), "int8"), ((3,), "float32"), {"block_columns": 2}, "each block"),
    ],
)
def test_tiling_refuses(x, scale, attrs, reason, capfd):
    with pytest.raises(TilingError):
        Chip("ascend310p").tile("ScaledCast", [x, scale], (x[0], "float16"), attrs)
    assert reason in capfd.readouterr().err
