"""Runs tests/models/on_chip on the simulated 310P, in the environment that has mindone."""

import sys
from pathlib import Path

import pytest

from tests.route.simulated import run_tests

ON_CHIP = Path(__file__).with_name("on_chip")
#: `scripts/test.sh --extended` makes it.
PYTHON = Path(sys.prefix, "models", "bin", "python")
RUN = [sys.executable, "-m", "ms_cast_v3", "run"]


@pytest.mark.needs(str(PYTHON))
@pytest.mark.parametrize(
    ("launcher", "chosen"), [(RUN, "in_bfloat16"), ([], "not in_bfloat16")], ids=["run", "amp"]
)
def test_published_models(launcher, chosen, subtests, tmp_path):
    files = ON_CHIP / "inference.py", ON_CHIP / "fine_tuning.py", ON_CHIP / "example.py"
    words = (*files, "--extended", "-k", chosen)
    assert run_tests(subtests, tmp_path, *words, options=launcher, python=PYTHON)
