"""These tests need the stand-in CANN. tests/cli/test_on_simulator.py runs them under it."""

import os

if "MS_CAST_V3_SIMULATED_SOC" not in os.environ:
    collect_ignore_glob = ["*.py"]
