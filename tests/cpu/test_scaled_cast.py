"""The CPU scaled cast on every variant, bit for bit against the reference."""

import re

import numpy as np
import pytest

from ms_cast_v3._core import cpu
from tests.cpu import operands
from tests.support import inputs, reference
from tests.support.reference import assert_same_bits
from tests.support.spec import FLOATS, SCALED_PAIRS, SCALED_SOURCES


@pytest.mark.parametrize("src", SCALED_SOURCES)
def test_every_short_pattern_against_the_edge_scales(src, each_variant):
    """Each scale once for a row, and once for each element: the loops differ."""
    x, scale, products = operands.edge_scaled_case(src, "float32", False, 1 << 16)
    spread = np.broadcast_to(scale, x.shape)
    for dst in FLOATS:
        for saturate in (False, True):
            # Plain casts are held to the reference elsewhere, and far quicker than it.
            expected = cpu.cast(products, "float32", dst, saturate=saturate)
            for _ in each_variant():
                for scales in (scale, spread):
                    got = cpu.scaled_cast(x, src, scales, dst, saturate=saturate)
                    assert_same_bits(got, expected, dst, x, scale)


@pytest.mark.parametrize(("src", "dst"), SCALED_PAIRS)
def test_any_patterns_as_scales(src, dst, each_variant):
    random = np.random.default_rng(0)
    x, scale = (random.choice(inputs.patterns(each), 5000) for each in (src, "float32"))
    expected = reference.scaled_cast(x, src, scale, dst)
    for _ in each_variant():
        assert_same_bits(cpu.scaled_cast(x, src, scale, dst), expected, dst, x, scale)


@pytest.mark.parametrize(("src", "dst"), SCALED_PAIRS)
def test_any_patterns_as_the_scales_of_blocks(src, dst, each_variant):
    """Among them NaNs with long payloads, and scales too large for a shortcut."""
    random = np.random.default_rng(0)
    special = np.uint32([0x7FFFFFFF, 0xFFFFFFFF, 0x7F800001, 0x5F7FFFFF, 0x5F800000, 0x7B800000])
    scale = np.concatenate([special, random.choice(inputs.patterns("float32"), 194)]).reshape(1, -1)
    x = random.choice(np.concatenate([inputs.edges(src), inputs.patterns(src)[-99:]]), (1, 6400))
    expected = reference.scaled_cast(x, src, scale, dst, (1, 32))
    for _ in each_variant():
        assert_same_bits(cpu.scaled_cast(x, src, scale, dst, block=(1, 32)), expected, dst, x)


@pytest.mark.parametrize(("shape", "scale_shape", "block"), operands.SCALINGS, ids=str)
def test_forms_of_scale(shape, scale_shape, block, each_variant):
    for src, dst in [("float8_e4m3fn", "float16"), ("bfloat16", "float32")]:
        x, scale, expected = operands.scaled_case(src, dst, shape, scale_shape, block)
        for _ in each_variant():
            assert_same_bits(cpu.scaled_cast(x, src, scale, dst, block=block), expected, dst, x)


@pytest.mark.parametrize("block", [(1, 1), (1, 16), (2, 32), (3, 7), (2, 500)], ids=str)
def test_every_row_length_writes_its_elements_and_no_more(block):
    for columns in range(131):
        grid = -(-5 // block[0]), -(-columns // block[1])
        x, scale, expected = operands.scaled_case("int8", "float16", (5, columns), grid, block)
        memory = np.full(x.size + 64, 0xA5A5, np.uint16)
        cpu.scaled_cast(x, "int8", scale, "float16", block=block, out=memory[31:-33])
        assert_same_bits(memory[31:-33], expected.ravel(), "float16")
        assert {*memory[:31], *memory[-33:]} == {0xA5A5}


@pytest.mark.usefixtures("three_threads")
@pytest.mark.parametrize("offset", [0, 1])
@pytest.mark.parametrize("columns", [2064, 2003])
def test_outputs_large_enough_to_bypass_the_cache(columns, offset):
    random = np.random.default_rng(0)
    x = random.random((2001, columns), np.float32)
    scale = random.random((16, -(-columns // 128)), np.float32)
    out = np.empty(x.size + 1, np.float32)[offset:][: x.size].reshape(x.shape)
    cpu.scaled_cast(x, "float32", scale, "float32", block=(128, 128), out=out)
    assert (out == x * reference.spread(scale, x.shape, (128, 128))).all()


@pytest.mark.usefixtures("three_threads")
def test_in_place():
    x, scale, expected = operands.scaled_case("bfloat16", "float16", (401, 1001), (401, 1), None)
    assert_same_bits(cpu.scaled_cast(x, "bfloat16", scale, "float16", out=x), expected, "float16")


@pytest.mark.parametrize(
    ("shape", "scale_shape", "block", "message"),
    [
        ((4, 6), (4,), None, "a scale of shape (4,) does not broadcast to (4, 6)"),
        ((6,), (1, 6), None, "does not broadcast to (6,)"),
        ((6,), (3,), (1, 2), "blocks need two axes, but x has the shape (6,)"),
        ((5, 6), (2, 3), (2, 2), "in blocks of (2, 2) needs a scale of shape (3, 3), not (2, 3)"),
        ((5, 6), (1, 3), (2, 2), "needs a scale of shape (3, 3)"),
        ((2, 6), (3,), (2, 2), "needs a scale of shape (1, 3)"),
        ((4, 2, 2), (2, 1, 1), (2, 2), "needs a scale of shape (4, 1, 1)"),
        ((4, 6), (1, 1), (0, 6), "two positive integers"),
        ((4, 6), (4, 6), (1, 2**64 + 1), "two positive integers"),
        ((1,) * 9, (), None, "at most 8 axes, not 9"),
    ],
)
def test_a_scale_that_does_not_fit_is_refused(shape, scale_shape, block, message):
    x, scale = np.zeros(shape, np.int8), np.ones(scale_shape, np.float32)
    with pytest.raises(ValueError, match=re.escape(message)):
        cpu.scaled_cast(x, "int8", scale, "float16", block=block)


def test_other_types_are_refused():
    with pytest.raises(ValueError, match="ScaledCast does not cast uint8 to float16"):
        cpu.scaled_cast(np.zeros(1, np.uint8), "uint8", np.ones(1, np.float32), "float16")


def test_float4_unpacks_to_the_same_values(each_variant):
    magnitudes = [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0]
    values = np.float32([*magnitudes, *(-each for each in magnitudes)]).view(np.uint32)
    packed = np.resize(np.arange(256, dtype=np.uint8), (3, 101))
    expected = values[np.stack([packed & 15, packed >> 4], axis=-1)].reshape(3, 202)
    for _ in each_variant():
        got = reference.cast(cpu.unpack_float4(packed), "float8_e4m3fn", "float32")
        assert_same_bits(got, expected, "float32")
