"""Runs tests/amp/on_chip with MindSpore's Ascend target on the simulated 310P."""

import re
import sys
from pathlib import Path

from tests.route.simulated import assert_succeeded, on_simulator, run_tests

ON_CHIP = Path(__file__).with_name("on_chip")


def test_training_on_the_simulated_310p(subtests, tmp_path):
    assert run_tests(subtests, tmp_path, ON_CHIP / "beside_the_cpu.py", ON_CHIP / "training.py")


def test_the_parallel_planner_splits_the_cast_along_any_axis(tmp_path):
    dump = {"MS_DEV_SAVE_GRAPHS": "1", "MS_DEV_SAVE_GRAPHS_PATH": str(tmp_path)}
    assert_succeeded(on_simulator(sys.executable, ON_CHIP / "planner.py", cwd=tmp_path, **dump))

    graphs = "".join(each.read_text() for each in tmp_path.rglob("*validate*.ir"))
    # Each device casts its own piece of the (8, 16) tensor, with nothing gathered first.
    pieces = re.findall(r"= Custom\(.*\n.*<Tensor\[Float16\], \((\d+, \d+)\)>", graphs)
    assert sorted(pieces) == ["2, 16", "4, 8", "8, 4"]
