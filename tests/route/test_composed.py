"""Operators that a 310P lacks are composed from those that it has."""

from simulator.build import REPOSITORY
from tests.route.simulated import run_tests


def test_through_mindspore(subtests, tmp_path):
    assert run_tests(subtests, tmp_path, REPOSITORY / "tests/route/on_chip/composed.py")
