import mindspore as ms
import pytest

from tests.support.modes import MODES


@pytest.fixture(params=MODES)
def mode(request):
    return request.param


@pytest.fixture
def second_order_mode(mode):
    if mode == "pynative" and ms.__version__ == "2.7.0":
        pytest.skip("this MindSpore cannot differentiate any Custom twice in PyNative")
    return mode


@pytest.fixture
def after_2_7():
    if ms.__version__ == "2.7.0":
        pytest.skip("needs a later MindSpore")


@pytest.fixture(autouse=True)
def _in_scratch_directory(tmp_path, monkeypatch):
    """MindSpore leaves a rank_0 folder wherever a graph fails to compile."""
    monkeypatch.chdir(tmp_path)
