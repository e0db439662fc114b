"""ModV3's arithmetic on both simulated chips, which perturb Div's last bit and give garbage for
whatever the vendor leaves undefined.

A tile takes the short path only if all its lanes can, so that path needs inputs of its own."""

import ctypes
import ctypes.util

import numpy as np
import pytest

from ms_cast_v3._core.bits import bits_type
from ms_cast_v3._core.table import MOD_TYPES, TYPES
from simulator import Chip
from tests.support import inputs, reference
from tests.support.cases import FMOD_CASES
from tests.support.device import SOCS, plan_of
from tests.support.device_mod import SMALL_BUFFER, check_mod, mod_on, mod_tiling

pytestmark = pytest.mark.parametrize("soc", SOCS)

VECTOR_FLOATS = ("float16", "bfloat16", "float32")


def beside_multiples(other, quotients, dtype, random):
    """Dividends of either sign within two patterns of a multiple of their divisor."""
    multiples = inputs.bits_of(inputs.values_of(other, dtype) * quotients.astype(float), dtype)
    signs = random.integers(0, 2, other.size) << (8 * other.itemsize - 1)
    return (multiples + random.integers(-2, 3, other.size) + signs).astype(other.dtype)


def hard_significands(count, random):
    """In [1, 2): random, with few bits set, and with few bits clear."""
    sparse = 2.0 ** -random.integers(1, 26, (2, count)).astype(float)
    choices = [1 + random.random(count), 1 + sparse[0] - sparse[0] * sparse[1], 2 - sparse[0]]
    return np.choose(random.integers(0, 3, count), choices)


def calls_for(chip, x, other, dtype):
    return check_mod(chip, inputs.bits_of(x, dtype), inputs.bits_of(other, dtype), dtype).cost.calls


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("dtype", MOD_TYPES)
def test_special_values_and_random_patterns(soc, dtype, seed):
    check_mod(Chip(soc, seed=seed), *inputs.fmod_operands(dtype, seed), dtype)


@pytest.mark.parametrize("case", FMOD_CASES, ids=lambda case: case.name)
def test_cases_that_others_get_wrong(soc, case):
    result = mod_on(Chip(soc), case.x, case.other, case.dtype)
    reference.assert_same_bits(result.bits, case.expected, case.dtype, case.x, case.other)


@pytest.mark.parametrize(
    ("dtype", "name", "c_type"),
    [("float32", "fmodf", ctypes.c_float), ("float64", "fmod", ctypes.c_double)],
)
def test_floats_match_the_c_library(soc, dtype, name, c_type):
    fmod = ctypes.CFUNCTYPE(c_type, c_type, c_type)(
        (name, ctypes.CDLL(ctypes.util.find_library("m")))
    )
    x, other = inputs.fmod_operands(dtype, seed=7, count=4096)
    expected = np.array(list(map(fmod, x.view(dtype).tolist(), other.view(dtype).tolist())), dtype)
    got = mod_on(Chip(soc), x, other, dtype).bits
    reference.assert_same_bits(got, expected.view(x.dtype), dtype, x, other)


@pytest.mark.parametrize("dtype", ["int16", "float16", "bfloat16"])
def test_every_16_bit_pattern_on_either_side(soc, dtype):
    every = inputs.patterns(dtype)
    shuffled = np.random.default_rng(0).permutation(every)
    check_mod(Chip(soc), np.append(every, shuffled), np.append(shuffled, every), dtype)


@pytest.mark.parametrize("dtype", VECTOR_FLOATS)
def test_the_short_path_beside_integer_and_half_integer_quotients(soc, dtype):
    random, count = np.random.default_rng(1), 1 << 16
    widest, scale = (12, 2.0**-2) if dtype == "float16" else (22, 1.0)
    other = inputs.bits_of(scale * hard_significands(count, random), dtype)
    halves = random.integers(1, 2 << random.integers(0, widest + 1, count), endpoint=True)
    x = beside_multiples(other, halves / 2, dtype, random)
    chip = Chip(soc, seed=1)
    calls = check_mod(chip, x, other, dtype).cost.calls
    assert calls == calls_for(chip, np.ones(count), np.ones(count), dtype)


@pytest.mark.parametrize("gap", [-30, -1, 0, 11, 12, 22, 23, 24, 47, 48])
def test_tiles_of_one_exponent_across_the_short_path_limits(soc, gap):
    chip = Chip(soc, seed=gap % 5, cores=1, ub_bytes=SMALL_BUFFER)
    tile = plan_of(mod_tiling(chip, (2,), (2,), "float32")).tile_elements
    exponents = np.repeat([*range(-149, -96, 2), *range(50, 128, 3), *range(75, 104)], tile)
    random = np.random.default_rng(gap + 30)
    x, other = (
        inputs.bits_of(np.ldexp(hard_significands(exponents.size, random), powers), "float32")
        for powers in (exponents + gap, exponents)
    )
    check_mod(chip, x, other, "float32")


@pytest.mark.parametrize("dtype", VECTOR_FLOATS)
def test_zeros_and_subnormal_dividends_stay_on_the_short_path(soc, dtype):
    sign = 1 << (8 * TYPES[dtype].bytes - 1)
    x = np.array([0, sign, 1, sign + 1, 0x7F, sign + 0x80], bits_type(dtype))
    other = inputs.bits_of([3, 3, -3, 1000, 0.001, 1], dtype)
    chip = Chip(soc)
    assert check_mod(chip, x, other, dtype).cost.calls == calls_for(chip, [1] * 6, [1] * 6, dtype)


def test_further_steps_follow_the_largest_quotient_of_a_tile(soc):
    chip = Chip(soc)
    calls = [calls_for(chip, [1, 2.0**power], [3, 1], "float32") for power in (20, 40, 64, 88)]
    assert calls[0] < calls[1]
    assert 0 < calls[2] - calls[1] == calls[3] - calls[2]
    assert calls_for(chip, [1, 2.0**88], [3, 0], "float32") < calls[1]


@pytest.mark.parametrize("dtype", ["int16", "int32", "int64"])
def test_integers_beside_multiples(soc, dtype):
    random, count = np.random.default_rng(2), 1 << 15
    digits = min(TYPES[dtype].digits, 31)
    other = random.integers(1, 1 << random.integers(1, digits + 1, count))
    largest_multiple = ((1 << digits) - 2) // other
    x = other * (largest_multiple >> random.integers(0, 2, count) * random.integers(0, 31, count))
    x += random.integers(-1, 2, count)
    x, other = (inputs.bits_of(v * random.choice([-1, 1], count), dtype) for v in (x, other))
    check_mod(Chip(soc, seed=2), x, other, dtype)


@pytest.mark.parametrize("wide", [2**31, -(2**31) - 1, 2**32, -(2**32), 2**63 - 1, -(2**63)])
def test_one_wide_lane_moves_an_int64_tile_to_the_scalar_unit(soc, wide):
    chip = Chip(soc)
    fitting = [2**31 - 1, -(2**31), -1, 0, 7] * 100

    def divides_on_vector_unit(x, other):
        x, other = inputs.bits_of(x, "int64"), inputs.bits_of(other, "int64")
        return "Div" in check_mod(chip, x, other, "int64").cost.by_call

    assert divides_on_vector_unit(fitting, fitting[::-1])
    assert not divides_on_vector_unit([*fitting, wide], [*fitting, 1000])
    assert not divides_on_vector_unit([*fitting, -(2**31)], [*fitting, wide])
