"""The stand-in CANN outside on_simulator.sh."""

import subprocess
import sys

from simulator.cann.toolkit import toolkit


def test_an_unknown_chip_is_an_error():
    code = (
        f"import ctypes; ctypes.CDLL({str(toolkit() / 'lib64/libascendcl.so')!r}).aclrtGetSocName()"
    )
    variables = {"MS_CAST_V3_SIMULATED_SOC": "ascend910"}
    process = subprocess.run(
        [sys.executable, "-c", code], env=variables, capture_output=True, text=True
    )
    assert process.returncode == 1
    assert "'ascend910'; the simulator has ascend310p, ascend910b" in process.stderr
