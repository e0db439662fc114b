"""Settings and fixtures for the whole suite."""

import gc
import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support import schedule, tools

# The same examples on every run, and no deadline: the first call of anything builds or imports.
settings.register_profile(
    "repeatable",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("repeatable")


def pytest_addoption(parser):
    parser.addoption("--large", action="store_true", help="also run tests that need over 4 GiB")
    parser.addoption("--quick", action="store_true", help="only the tests that take little time")
    parser.addoption("--extended", action="store_true", help="only the tests on other toolchains")


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(*programs): skipped without them; fails under CI")


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        tools.require(*marker.args)


def pytest_collection_modifyitems(config, items):
    tier = {name: config.getoption(f"--{name}") for name in ("quick", "extended")}
    chosen = [item for item in items if schedule.is_chosen(item.nodeid, **tier)]
    config.hook.pytest_deselected(items=list(set(items) - set(chosen)))
    items[:] = chosen
    items.sort(key=lambda item: schedule.turn(item.nodeid))
    for item in items:
        if item.get_closest_marker("large") and not config.getoption("--large"):
            item.add_marker(pytest.mark.skip(reason="needs --large"))
        if item.get_closest_marker("cpu_only") and "MS_CAST_V3_SIMULATED_SOC" in os.environ:
            item.add_marker(pytest.mark.skip(reason="not for the simulated Ascend target"))


@pytest.fixture(scope="module", autouse=True)
def _short_garbage_collections():
    """MindSpore collects at each compilation. Walking its own modules was a third of that time."""
    gc.collect()
    gc.freeze()
