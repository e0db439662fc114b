"""Products, convolutions, pooling and attention have bfloat16's range on the simulated 310P."""

import sys

from simulator.build import REPOSITORY
from tests.route.simulated import on_simulator, run_tests

TESTS = REPOSITORY / "tests" / "route" / "on_chip" / "protected.py"

PRODUCT = """
import mindspore as ms, numpy as np, ms_cast_v3
ms_cast_v3.enable_bfloat16()
x = ms.Tensor(np.full((2, 2), 1e6, np.float32))
print("result", (x @ x).tolist())
"""


def test_through_mindspore(subtests, tmp_path):
    assert run_tests(subtests, tmp_path, TESTS, "-k", "not when_extended")


def test_long_attention(subtests, tmp_path):
    assert run_tests(subtests, tmp_path, TESTS, "-k", "when_extended")


def test_a_card_without_float32_sums_gets_an_error_and_no_result(tmp_path):
    command = [sys.executable, "-c", PRODUCT]
    process = on_simulator(*command, cwd=tmp_path, MS_CAST_V3_SIMULATOR_FLOAT16_SUMS="1")
    assert process.returncode != 0
    assert "does not give a float32 result from float16 operands" in process.stdout
    assert "result [[" not in process.stdout
