"""bfloat16 as a working type on the simulated 310P: the rows, and unchanged programs."""

import json
import pickle
import sys
from itertools import product

import numpy as np
import pytest

from simulator.build import REPOSITORY
from tests.route.simulated import assert_succeeded, on_simulator, run_tests

ON_CHIP = REPOSITORY / "tests" / "route" / "on_chip"
RUN = (sys.executable, "-m", "ms_cast_v3", "run")
NETWORKS = ("mlp", "mint_mlp", "attention", "encoder", "conv")
CASES = [":".join(each) for each in product(NETWORKS, ("amp", "parameters"), ("eager", "graph"))]


def test_every_row(subtests, tmp_path):
    assert run_tests(subtests, tmp_path, ON_CHIP / "rows.py", "-k", "not when_extended")


def test_no_leak(subtests, tmp_path):
    assert run_tests(subtests, tmp_path, ON_CHIP / "rows.py", "-k", "when_extended")


def trained(folder, launcher, *words):
    program = sys.executable, ON_CHIP / "unchanged.py", folder / "results"
    assert_succeeded(on_simulator(*launcher, *program, *words, cwd=folder))
    return pickle.loads((folder / "results").read_bytes())


@pytest.fixture(scope="module")
def on_a_910b(tmp_path_factory):
    """The exact results, and those of a chip with bfloat16 of its own."""
    folder, chip = tmp_path_factory.mktemp("910b"), ("--soc", "ascend910b")
    exact = trained(folder, chip, "float32", *CASES[::4])
    return exact, trained(folder, chip, "bfloat16", *CASES)


@pytest.mark.parametrize("cache", [(), ("--no-cache",)], ids=["cache on", "cache off"])
def test_unchanged_programs_train_as_on_a_910b(cache, on_a_910b, subtests, tmp_path):
    for case, (gradients, losses) in trained(tmp_path, RUN, "bfloat16", *cache, *CASES).items():
        exact, _ = on_a_910b[0][f"{case.partition(':')[0]}:amp:eager"]
        native, native_losses = on_a_910b[1][case]
        with subtests.test(case):
            for factor, expected in exact.items():
                ours, theirs = (np.linalg.norm(x[factor] - expected) for x in (gradients, native))
                print(case, factor, *(each / np.linalg.norm(expected) for each in (ours, theirs)))
                assert ours <= 2 * theirs < 0.1 * np.linalg.norm(expected)
            assert losses == pytest.approx(native_losses, rel=0.03)
            assert losses[-1] < 0.95 * losses[0]


def test_verify_runs_the_product_and_every_row(tmp_path):
    command = (*RUN[:-1], "verify", "--only", "product", "--only", "bfloat16", "--json")
    process = on_simulator("sh", "-c", '"$@" >report', "-", *command, cwd=tmp_path)
    assert_succeeded(process)
    report = json.loads((tmp_path / "report").read_text())
    assert (report["checked"]["product"], report["failures"]) == (5, [])
    assert report["checked"]["bfloat16"] > len(report["microseconds"]) > 300


def test_verify_names_the_assumption_that_a_product_breaks(tmp_path):
    command = ("env", "MS_CAST_V3_SIMULATOR_FLOAT16_SUMS=1", *RUN[:-1], "verify")
    process = on_simulator(*command, "--only", "product", cwd=tmp_path)
    assert process.returncode == 1
    assert "aclnnMatmul sums float16 operands in float32" in process.stdout
