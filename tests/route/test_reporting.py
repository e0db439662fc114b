"""The suite's own reporting: failures on the simulator one by one, and missing programs."""

from contextlib import contextmanager

import pytest

from tests.route.simulated import run_tests
from tests.support import tools

INNER = """
import os, pytest
def test_right(): pass
def test_wrong(): assert 1 + 1 == 3
def test_left_out(): pytest.skip()
def test_violation(): open(os.environ["MS_CAST_V3_SIMULATOR_VIOLATIONS"], "a").write("overrun")
def test_crash(): os._exit(3)
"""


class Subtests(dict):
    @contextmanager
    def test(self, name):
        try:
            yield
            self[name.partition("::")[2]] = "passed"
        except pytest.fail.Exception as failure:
            self[name.partition("::")[2]] = str(failure)


def test_each_test_on_the_simulator_has_an_outcome_of_its_own(tmp_path):
    (tmp_path / "test_inner.py").write_text(INNER)
    run_tests(seen := Subtests(), tmp_path, "test_inner.py")
    assert list(seen) == ["test_right", "test_wrong", "test_violation", "test_crash"]
    assert seen["test_right"] == "passed"
    assert "assert (1 + 1) == 3" in seen["test_wrong"]
    assert "on_simulator.sh pytest test_inner.py::test_wrong" in seen["test_wrong"]
    assert "the simulator saw: overrun" in seen["test_violation"]
    assert "The process ended in this test" in seen["test_crash"]


@pytest.mark.parametrize(("ci", "outcome"), [("true", pytest.fail), ("", pytest.skip)])
def test_a_missing_program_fails_in_ci(ci, outcome, monkeypatch):
    monkeypatch.setenv("CI", ci)
    tools.require("sh")
    with pytest.raises(BaseException, match="needs no-such-program") as stop:
        tools.require("sh", "no-such-program")
    assert stop.type is outcome.Exception
