"""These tests need the stand-in CANN. tests/route/test_chain.py runs them under it."""

import os

import pytest

if "MS_CAST_V3_SIMULATED_SOC" in os.environ:
    from tests.route.on_chip import acl
else:
    collect_ignore_glob = ["*.py"]


@pytest.fixture(autouse=True)
def _fresh_device():
    yield
    acl.free_device_memory()
    acl.runtime.aclGetRecentErrMsg()


def _lines_sent_to(variable, path, monkeypatch):
    path.touch()
    monkeypatch.setenv(variable, str(path))
    return lambda: path.read_text().splitlines()


@pytest.fixture
def launches(tmp_path, monkeypatch):
    """A function that lists the kernels and built-in operators that this test has run."""
    return _lines_sent_to("MS_CAST_V3_SIMULATOR_TRACE", tmp_path / "trace", monkeypatch)


@pytest.fixture
def violations(tmp_path, monkeypatch):
    """A function that lists this test's violations, which then do not fail the whole command."""
    return _lines_sent_to("MS_CAST_V3_SIMULATOR_VIOLATIONS", tmp_path / "violations", monkeypatch)
