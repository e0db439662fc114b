"""The operators' tests pass on the oldest MindSpore that the package accepts."""

import os
import re
import subprocess
import sys
from pathlib import Path

from simulator.build import REPOSITORY

FILES = ("cast", "cast_gradients", "fmod", "fmod_gradients", "fmod_in_place", "scaled_cast")


def test_the_operators_on_mindspore_2_7():
    environment = {**os.environ, "PYTHONPATH": str(Path(sys.prefix, "oldest"))}

    def python(*arguments):
        command = [sys.executable, *arguments]
        done = subprocess.run(command, cwd=REPOSITORY, env=environment, capture_output=True)
        assert done.returncode == 0, (done.stdout + done.stderr).decode()[-5000:]
        return done.stdout.decode()

    assert python("-c", "import mindspore; print(mindspore.__version__)").split() == ["2.7.0"]
    files = (f"tests/ops/test_{name}.py" for name in FILES)
    summary = python("-m", "pytest", "-q", "--tb=line", "-k", "not graph and not jit", *files)
    assert int(re.search(r"(\d+) passed", summary)[1]) > 100
    python("-m", "pytest", "-q", "--tb=line", "-k", "graph", "tests/ops/test_fmod_in_place.py")
