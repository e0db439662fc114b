"""MindSpore's Ascend plugin, our aclnn entries, tiling and kernels, on each simulated chip."""

import pytest

from simulator.build import REPOSITORY
from tests.route.simulated import run_tests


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
def test_the_operator_and_aclnn_tests_pass(options, compiled, left_out, subtests, tmp_path):
    folders = [REPOSITORY / "tests" / "ops", REPOSITORY / "tests" / "route" / "on_chip"]
    tests = run_tests(subtests, tmp_path, *folders, "-k", f"not {left_out}", options=options)
    ran = {test.rpartition("::")[2] for test in tests}
    assert f"test_every_combination_is_exact[{compiled}-bfloat16]" in ran
    assert "test_the_default_target_is_the_simulated_chip" in ran
    assert ("test_the_four_entries_are_exact[Fmod]" in ran) == ("--cann-fmod-names" in options)
