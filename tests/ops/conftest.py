import pytest

from tests.support.modes import MODES


@pytest.fixture(params=MODES)
def mode(request):
    return request.param


@pytest.fixture(autouse=True)
def _in_scratch_directory(tmp_path, monkeypatch):
    """MindSpore leaves a rank_0 folder wherever a graph fails to compile."""
    monkeypatch.chdir(tmp_path)
