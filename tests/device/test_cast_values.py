"""The AscendC CastV3 gives the reference's bits, on both simulated chips."""

import pytest

from simulator import Chip
from tests.support import inputs, reference
from tests.support.cases import CAST_CASES
from tests.support.device import CAST_V3_PAIRS, SOCS, cast_on

GARBAGE_SEEDS = (1, 2, 3)


@pytest.mark.parametrize(("src", "dst"), CAST_V3_PAIRS)
def test_every_option(src, dst):
    x = inputs.patterns(src)
    chips = [Chip(soc, cores=2) for soc in SOCS]
    for mode, saturate in inputs.option_sets(src, dst):
        expected = reference.cast(x, src, dst, mode, saturate)
        for chip in chips:
            got = cast_on(chip, x, src, dst, mode, saturate).bits
            reference.assert_same_bits(got, expected, dst, x)


@pytest.mark.parametrize("seed", GARBAGE_SEEDS)
@pytest.mark.parametrize("soc", SOCS)
def test_other_garbage_and_other_draws(soc, seed):
    chip = Chip(soc, seed=seed, cores=2)
    for src, dst in CAST_V3_PAIRS:
        x = inputs.patterns(src, seed=seed)
        got = cast_on(chip, x, src, dst).bits
        reference.assert_same_bits(got, reference.cast(x, src, dst), dst, x)


@pytest.mark.parametrize("case", CAST_CASES, ids=lambda case: case.name)
@pytest.mark.parametrize("soc", SOCS)
def test_inputs_that_others_get_wrong(soc, case):
    got = cast_on(Chip(soc), case.x, case.src, case.dst).bits
    reference.assert_same_bits(got, case.expected, case.dst, case.x)


@pytest.mark.parametrize("soc", SOCS)
def test_int64_to_float64_for_fmod(soc):
    x = inputs.patterns("int64")
    got = cast_on(Chip(soc, cores=2), x, "int64", "float64").bits
    reference.assert_same_bits(got, x.view("i8").astype("f8").view("u8"), "float64", x)


@pytest.mark.parametrize(("src", "dst"), CAST_V3_PAIRS)
def test_both_chips_give_the_same_nans(src, dst):
    x = inputs.edges(src)
    first, second = (cast_on(Chip(soc, cores=1), x, src, dst).bits for soc in SOCS)
    assert first.tobytes() == second.tobytes()
