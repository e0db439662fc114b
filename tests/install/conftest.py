import pytest

from tests.support.host import isolated


@pytest.fixture
def host(tmp_path, capfd):
    with isolated(tmp_path, capfd) as machine:
        yield machine
