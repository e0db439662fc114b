"""MindSpore's Ascend plugin, our aclnn entries, tiling and kernels, on each simulated chip."""

import re
import sys

import pytest

from simulator.build import REPOSITORY
from tests.route.simulated import assert_succeeded, on_simulator


# One package has CANN's fmod names and the other has not, so the tests run both ways. ms.jit and
# GRAPH_MODE share their backend, so each chip takes one of the two, besides PyNative.
@pytest.mark.parametrize(
    ("options", "compiled", "left_out"),
    [
        (["--soc", "ascend310p"], "graph", "jit"),
        (["--soc", "ascend910b", "--cann-fmod-names"], "jit", "graph"),
    ],
    ids=["ascend310p", "ascend910b"],
)
def test_the_operator_and_aclnn_tests_pass(options, compiled, left_out, tmp_path):
    folders = [REPOSITORY / "tests" / "ops", REPOSITORY / "tests" / "route" / "on_chip"]
    arguments = ["-q", "-rp", "--tb=short", "--maxfail=10", "-p", "no:cacheprovider", *folders]
    arguments += ["-k", f"not {left_out}", f"--basetemp={tmp_path / 'inner'}"]
    process = on_simulator(*options, sys.executable, "-m", "pytest", *arguments, cwd=tmp_path)
    passed = "\n".join(re.findall(r"^PASSED .*\n", process.stdout, re.MULTILINE))
    process.stdout = re.sub(r"(?m)^PASSED .*\n", "", process.stdout)
    assert_succeeded(process)
    assert f"test_every_combination_is_exact[{compiled}-bfloat16]" in passed
    assert "test_the_default_target_is_the_simulated_chip" in passed
    assert ("test_the_four_entries_are_exact[Fmod]" in passed) == ("--cann-fmod-names" in options)
