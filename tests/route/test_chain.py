"""MindSpore's Ascend plugin, our aclnn entries, tiling and kernels, on each simulated chip."""

import pytest

from simulator.build import REPOSITORY
from tests.route.simulated import run_tests

_FEW = "bfloat16 or float8_e4m3fn or dynamic or on_chip"


# One package has CANN's fmod names and the other has not, so the tests run both ways. ms.jit and
# GRAPH_MODE share their backend, and a graph is the same for both chips. So besides PyNative, the
# 310P takes every test in GRAPH_MODE, and the 910B a few of each operator under ms.jit.
@pytest.mark.parametrize(
    ("options", "compiled", "chosen"),
    [
        (["--soc", "ascend310p"], "graph", "not jit"),
        (["--soc", "ascend910b", "--cann-fmod-names"], "jit", f"not graph and (not jit or {_FEW})"),
    ],
    ids=["ascend310p", "ascend910b"],
)
def test_the_operator_and_aclnn_tests_pass(options, compiled, chosen, subtests, tmp_path):
    folders = [REPOSITORY / "tests" / "ops", REPOSITORY / "tests" / "route" / "on_chip"]
    tests = run_tests(subtests, tmp_path, *folders, "-k", chosen, options=options)
    ran = {test.rpartition("::")[2] for test in tests}
    assert f"test_every_combination_is_exact[{compiled}-bfloat16]" in ran
    assert "test_the_default_target_is_the_simulated_chip" in ran
    assert ("test_the_four_entries_are_exact[Fmod]" in ran) == ("--cann-fmod-names" in options)
