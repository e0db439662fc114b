"""The CPU remainder on every variant, against the reference, the C library and Python's ints."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ms_cast_v3._core import cpu
from ms_cast_v3._core.table import MOD_TYPES, TYPES
from tests.cpu import operands
from tests.support import cases, inputs, reference
from tests.support.reference import assert_same_bits

ONE_TYPE_OF_EACH_SIZE = ["uint8", "float16", "int32", "float64"]


@pytest.mark.parametrize("dtype", MOD_TYPES)
def test_specials_near_multiples_and_random_bits(dtype, each_variant):
    x, other, expected = operands.fmod_case(dtype)
    for _ in each_variant():
        assert_same_bits(cpu.fmod(x, other, dtype), expected, dtype, x, other)


@pytest.mark.parametrize("dtype", [name for name in MOD_TYPES if TYPES[name].is_float])
def test_floats_match_the_c_library(dtype, each_variant):
    x, other, _ = operands.fmod_case(dtype)
    with np.errstate(invalid="ignore"):
        wide = np.fmod(*(inputs.values_of(each, dtype).astype(np.float64) for each in (x, other)))
    for _ in each_variant():
        assert_same_bits(cpu.fmod(x, other, dtype), inputs.bits_of(wide, dtype), dtype, x, other)


@pytest.mark.parametrize("dtype", MOD_TYPES)
def test_special_pairs_alone_in_a_vector(dtype, each_variant):
    """A neighbour that needs the long way would hide a shortcut taken wrongly."""
    x, other, expected = (each[::29].repeat(32) for each in operands.fmod_case(dtype))
    for _ in each_variant():
        assert_same_bits(cpu.fmod(x, other, dtype), expected, dtype, x, other)


def test_int64_around_the_limits_of_its_shortcuts(each_variant):
    """Operands near 2^51 and 2^63, quotients near 2^50, remainders near 0 and the divisor."""
    divisors = [1, 2, 3, 4095, 8191, 2**31 + 1, 2**51 - 1, 2**51, 2**53 + 1, 2**62 + 1, 2**63]
    pairs = [
        (x_sign * (quotient * divisor + rest), y_sign * divisor)
        for divisor in divisors
        for near in (1, 2**50, 2**51 // divisor, 2**63 // divisor)
        for quotient in (near - 1, near, near + 1)
        for rest in (-1, 0, 1, divisor // 2)
        for x_sign in (1, -1)
        for y_sign in (1, -1)
    ]
    rows = [
        (x, y, abs(x) % abs(y) * (-1 if x < 0 else 1))
        for x, y in pairs
        if min(x, y) >= -(2**63) and max(x, y) < 2**63
    ]
    x, other, expected = np.array(rows, np.int64).repeat(4, axis=0).T.copy().view(np.uint64)
    for _ in each_variant():
        assert_same_bits(cpu.fmod(x, other, "int64"), expected, "int64", x, other)


@pytest.mark.parametrize("case", cases.FMOD_CASES, ids=lambda case: case.name)
def test_known_faults_of_other_implementations(case, each_variant):
    for _ in each_variant():
        got = cpu.fmod(case.x, case.other, case.dtype)
        assert_same_bits(got, case.expected, case.dtype, case.x, case.other)


@pytest.mark.parametrize("dtype", MOD_TYPES)
def test_every_length_around_the_vector_width(dtype, each_variant):
    x, other, expected = operands.broadcast_case(dtype, (130,), (130,))
    for _ in each_variant():
        for count in range(130):
            out = x.copy()
            cpu.fmod(x[:count], other[:count], dtype, out=out[:count])
            assert_same_bits(out, np.concatenate([expected[:count], x[count:]]), dtype)


@pytest.mark.parametrize("dtype", ONE_TYPE_OF_EACH_SIZE)
@pytest.mark.parametrize(("shape", "other_shape"), operands.BROADCASTS, ids=str)
def test_broadcasts(dtype, shape, other_shape):
    x, other, expected = operands.broadcast_case(dtype, shape, other_shape)
    assert_same_bits(cpu.fmod(x, other, dtype), expected, dtype, x, other)


@st.composite
def shape_pairs(draw):
    shape, room = [], 40_000
    for _ in range(draw(st.integers(0, 8))):
        shape.append(draw(st.integers(1, min(room, draw(st.sampled_from([3, 9, 70, 9000]))))))
        room //= shape[-1]
    shape = draw(st.permutations(shape))
    other_shape = [size if draw(st.booleans()) else 1 for size in shape]
    return tuple(shape), tuple(other_shape[draw(st.integers(0, len(shape) // 2)) :])


@given(st.sampled_from(ONE_TYPE_OF_EACH_SIZE), shape_pairs())
def test_any_broadcast(dtype, shapes):
    x, other, expected = operands.broadcast_case(dtype, *shapes)
    assert_same_bits(cpu.fmod(x, other, dtype), expected, dtype, x, other)


@pytest.mark.usefixtures("three_threads")
@pytest.mark.parametrize("other_shape", [(), (3,), (7, 1), (5003, 1, 3), (5003, 7, 3)], ids=str)
def test_threads_in_place(other_shape):
    x, other, expected = operands.broadcast_case("int64", (5003, 7, 3), other_shape)
    assert_same_bits(cpu.fmod(x, other, "int64", out=x), expected, "int64")


@pytest.mark.parametrize("dtype", MOD_TYPES)
def test_in_place_on_the_long_way_too(dtype, each_variant):
    x, other, expected = operands.fmod_case(dtype)
    by_itself = reference.fmod(x, x, dtype)
    for _ in each_variant():
        first, second = x.copy(), x.copy()
        assert_same_bits(cpu.fmod(first, other, dtype, out=first), expected, dtype, x, other)
        assert_same_bits(cpu.fmod(second, second, dtype, out=second), by_itself, dtype, x)


@pytest.mark.parametrize(("shape", "other_shape"), [((0,), ()), ((3, 0), (3, 1)), ((0, 3), (3,))])
def test_empty(shape, other_shape):
    got = cpu.fmod(np.empty(shape, np.uint32), np.ones(other_shape, np.uint32), "float32")
    assert got.shape == shape
