"""The CPU cast on every variant, bit for bit against the reference."""

import mmap

import numpy as np
import pytest

from ms_cast_v3._core import cpu
from tests.cpu import operands
from tests.support import cases, inputs, reference
from tests.support.reference import assert_same_bits
from tests.support.spec import ALL_PAIRS, TYPES

GUARD = 0xA5
# One pair for each ratio of input to output size.
SIZE_RATIOS = list({(TYPES[s].bytes, TYPES[d].bytes): (s, d) for s, d in ALL_PAIRS}.values())


def cast_between_guards(x, src, dst, offset):
    """Cast into memory `offset` bytes past a cache line, and check the bytes on both sides."""
    size = x.size * TYPES[dst].bytes
    memory = np.full(size + 256, GUARD, np.uint8)
    start = 64 + -memory.ctypes.data % 64 + offset
    got = cpu.cast(x, src, dst, out=memory[start : start + size].view(reference.bits_type(dst)))
    assert (memory[:start] == GUARD).all()
    assert (memory[start + size :] == GUARD).all()
    return got


def sample(src, dst, count):
    """Shuffled patterns and their results, in a period that no vector or chunk shares."""
    x = np.random.default_rng(0).choice(operands.cast_patterns(src), 1021)
    return np.resize(x, count), np.resize(reference.cast(x, src, dst), count)


@pytest.mark.parametrize(("src", "dst"), operands.CAST_PAIRS)
def test_every_option(src, dst, each_variant):
    x = operands.cast_patterns(src)
    for mode, saturate in inputs.option_sets(src, dst):
        expected = operands.cast_expected(src, dst, mode, saturate)
        for _ in each_variant():
            got = cpu.cast(x, src, dst, round_mode=mode, saturate=saturate)
            assert_same_bits(got, expected, dst, x)


@pytest.mark.parametrize("case", cases.CAST_CASES, ids=lambda case: case.name)
def test_known_faults_of_other_implementations(case, each_variant):
    for _ in each_variant():
        assert_same_bits(cpu.cast(case.x, case.src, case.dst), case.expected, case.dst, case.x)


@pytest.mark.parametrize(("src", "dst"), ALL_PAIRS)
def test_every_length_around_the_vector_width(src, dst, each_variant):
    x, expected = sample(src, dst, 194)
    for _ in each_variant():
        for count in range(194):
            got = cast_between_guards(x[:count], src, dst, count % 3 * TYPES[dst].bytes)
            assert_same_bits(got, expected[:count], dst, x[:count])


@pytest.mark.parametrize(("src", "dst"), SIZE_RATIOS)
def test_every_alignment(src, dst):
    x, expected = sample(src, dst, 201)
    for offset in range(64):
        shifted = np.frombuffer(bytes(offset) + x.tobytes(), x.dtype, offset=offset)
        assert_same_bits(cast_between_guards(shifted, src, dst, offset), expected, dst, x)


@pytest.mark.usefixtures("three_threads")
@pytest.mark.parametrize(("src", "dst"), SIZE_RATIOS)
def test_lengths_around_the_thread_split(src, dst):
    """Two threads start at 16 chunks of 64 KiB, and three at 24."""
    chunk = 65536 // (TYPES[src].bytes + TYPES[dst].bytes) // 64 * 64
    x, expected = sample(src, dst, 26 * chunk)
    for chunks in (16, 24, 25):
        for count in (chunks * chunk + step for step in (-33, -32, -1, 0, 1, 31, 32, 33, 64)):
            got = cast_between_guards(x[:count], src, dst, count % 2 * TYPES[dst].bytes)
            assert_same_bits(got, expected[:count], dst, x[:count])


@pytest.mark.usefixtures("three_threads")
@pytest.mark.parametrize("offset", [0, 3, 24])
@pytest.mark.parametrize(("src", "dst"), [("float32", "int64"), ("int64", "bfloat16")])
def test_outputs_large_enough_to_bypass_the_cache(src, dst, offset):
    x, expected = sample(src, dst, 3_300_001)
    assert_same_bits(cast_between_guards(x, src, dst, offset), expected, dst, x)


@pytest.mark.usefixtures("three_threads")
@pytest.mark.parametrize(("src", "dst"), [("bfloat16", "float16"), ("int32", "float32")])
def test_in_place(src, dst):
    x, expected = sample(src, dst, 500_003)
    assert_same_bits(cpu.cast(x[1:], src, dst, out=x[1:]), expected[1:], dst)


@pytest.mark.large
def test_more_than_2_to_the_32_elements():
    count, marks = 2**32 + 77, [0, 2**31 - 1, 2**31, 2**32 - 1, 2**32, 2**32 + 76]
    x = np.frombuffer(mmap.mmap(-1, count, mmap.MAP_PRIVATE), np.uint8)
    x[marks] = 200
    cpu.cast(x, "uint8", "int8", saturate=True, out=x)
    assert x[marks].tolist() == [127] * len(marks)
    cpu.fmod(x, np.array(100, np.uint8), "uint8", out=x)
    assert x[marks].tolist() == [27] * len(marks)
    assert np.count_nonzero(x) == len(marks)
