"""The AscendC CastV3 gives the reference's bits, on both simulated chips."""

import pytest

from ms_cast_v3._core.table import COMBINATIONS, OPERATORS
from simulator import Chip
from tests.support import inputs, reference
from tests.support.cases import CAST_CASES
from tests.support.device import SOCS, cast_on

GARBAGE_SEEDS = (1, 2, 3)


@pytest.mark.parametrize(("src", "dst"), COMBINATIONS)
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
    for src, dst in COMBINATIONS:
        x = inputs.patterns(src, seed=seed)
        got = cast_on(chip, x, src, dst).bits
        reference.assert_same_bits(got, reference.cast(x, src, dst), dst, x)


@pytest.mark.parametrize("case", CAST_CASES, ids=lambda case: case.name)
@pytest.mark.parametrize("soc", SOCS)
def test_inputs_that_others_get_wrong(soc, case):
    got = cast_on(Chip(soc), case.x, case.src, case.dst).bits
    reference.assert_same_bits(got, case.expected, case.dst, case.x)


@pytest.mark.parametrize(("src", "dst"), OPERATORS["CastV3"]["internal_pairs"])
@pytest.mark.parametrize("soc", SOCS)
def test_float64_rounds_once(soc, src, dst):
    x = inputs.patterns(src)
    got = cast_on(Chip(soc, cores=1), x, src, dst).bits
    reference.assert_same_bits(got, reference.cast(x, src, dst), dst, x)


@pytest.mark.parametrize(("src", "dst"), COMBINATIONS)
def test_both_chips_give_the_same_nans(src, dst):
    x = inputs.edges(src)
    first, second = (cast_on(Chip(soc, cores=1), x, src, dst).bits for soc in SOCS)
    assert first.tobytes() == second.tobytes()
