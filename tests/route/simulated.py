"""Runs commands, and other tests, under scripts/on_simulator.sh."""

import json
import os
import shlex
import subprocess
import sys

import pytest

from simulator.build import REPOSITORY
from tests.route.inner_run import OUTCOMES_VARIABLE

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


def run_tests(subtests, folder, *arguments, options=(), python=sys.executable):
    """Runs pytest on the simulator, and reports each of its tests as a subtest of this one.

    `options` go to the script. Returns the names of the tests that ran.
    """
    __tracebackhide__ = True
    log = folder / "outcomes"
    log.touch()
    command = [python, "-m", "pytest", "-q", "--tb=short", f"--basetemp={folder / 'inner'}"]
    command += ["-p", "tests.route.inner_run", "-p", "no:cacheprovider"]
    path = os.pathsep.join(filter(None, [str(REPOSITORY), os.environ.get("PYTHONPATH")]))
    variables = {OUTCOMES_VARIABLE: str(log), "PYTHONPATH": path}
    variables["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    process = on_simulator(*options, *command, *arguments, cwd=folder, **variables)

    outcomes = {}
    for test, outcome, text in map(json.loads, log.read_text(encoding="utf-8").splitlines()):
        if outcomes.get(test, [None])[0] != "failed":
            outcomes[test] = outcome, text
    for test, (outcome, text) in outcomes.items():
        if outcome == "started":
            outcome, text = "failed", f"The process ended in this test:\n{process.stdout[-8000:]}"
        if outcome != "skipped":
            with subtests.test(test):
                if outcome == "failed":
                    again = shlex.join(["scripts/on_simulator.sh", *options, "pytest", test])
                    pytest.fail(f"{text}\n\nTo run it alone: {again}", pytrace=False)
    if all(outcome in ("passed", "skipped") for outcome, _ in outcomes.values()):
        assert_succeeded(process)
    return [test for test, (outcome, _) in outcomes.items() if outcome != "skipped"]
