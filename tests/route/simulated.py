"""Runs commands under scripts/on_simulator.sh."""

import os
import subprocess
import sys

from simulator.build import REPOSITORY

SCRIPT = REPOSITORY / "scripts" / "on_simulator.sh"


def on_simulator(*words, cwd, **variables):
    """The finished process, with its two streams as one text."""
    return subprocess.run(
        [SCRIPT, *words],
        cwd=cwd,
        env={**os.environ, "PYTHON": sys.executable, **variables},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )


def assert_succeeded(process):
    __tracebackhide__ = True
    assert process.returncode == 0, process.stdout[-20000:]
