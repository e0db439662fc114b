"""The package's table says what the tests' own statement of types and modes says."""

from ms_cast_v3._core import table
from tests.support import spec


def test_the_types():
    assert set(table.TYPES) == set(spec.TYPES)
    for name, row in table.TYPES.items():
        stated = (row.kind, row.bytes, row.cann, row.digits, row.specials == "ieee")
        assert stated == spec.TYPES[name]
    assert set(table.MOD_TYPES) == set(spec.MOD_TYPES)


def test_the_pairs():
    assert set(table.COMBINATIONS) == set(spec.ALL_PAIRS)
    assert set(table.SCALED_PAIRS) == set(spec.SCALED_PAIRS)


def test_the_round_modes_and_which_casts_take_them():
    assert {name: mode.cann for name, mode in table.ROUND_MODES.items()} == spec.ROUND_MODES
    for pair in table.COMBINATIONS:
        assert table.accepted_round_modes(*pair) == spec.accepted_round_modes(*pair), pair
