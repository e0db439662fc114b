"""The command that plants faults. The whole list takes minutes, and runs by itself."""

import runpy
import subprocess
import sys

from simulator.build import REPOSITORY

COMMAND = REPOSITORY / "scripts" / "plant_faults.py"


def test_every_fault_still_fits_its_file():
    faults = runpy.run_path(str(COMMAND))["load_faults"]()
    assert len(faults) >= 50
    for fault in faults:
        assert fault.applied() != (REPOSITORY / fault.file).read_text()


def test_a_planted_fault_is_caught():
    command = [sys.executable, COMMAND, "no barrier between unaligned tiles"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "DataCopy: writes the block" in done.stdout
