"""The pytest plugin of a run on the simulator: it records each test's outcome as it happens."""

import json
import os
from pathlib import Path

import pytest

OUTCOMES_VARIABLE = "MS_CAST_V3_TEST_OUTCOMES"


def _record(test, outcome, text=""):
    with open(os.environ[OUTCOMES_VARIABLE], "a", encoding="utf-8") as file:
        print(json.dumps([test, outcome, text]), file=file)


def pytest_runtest_logstart(nodeid):
    _record(nodeid, "started")


def pytest_runtest_logreport(report):
    if report.failed:
        output = [f"--- {title}\n{text[-4000:]}" for title, text in report.sections]
        _record(report.nodeid, "failed", "\n".join([report.longreprtext, *output]))
    elif report.skipped or report.when == "call":
        _record(report.nodeid, report.outcome)


def pytest_collectreport(report):
    if report.failed:
        _record(report.nodeid, "failed", report.longreprtext)


@pytest.fixture(autouse=True)
def _no_violation():
    """Lays a violation at the door of the test that caused it, even if that swallowed the error."""
    log = Path(os.environ["MS_CAST_V3_SIMULATOR_VIOLATIONS"])
    before = log.stat().st_size
    yield
    if seen := log.read_bytes()[before:]:
        pytest.fail(f"the simulator saw: {seen.decode(errors='replace')}", pytrace=False)
