import mindspore as ms
import pytest


@pytest.fixture(scope="session", autouse=True)
def _errors_show_at_their_call():
    ms.runtime.launch_blocking()
