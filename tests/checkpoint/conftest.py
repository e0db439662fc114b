import pytest

from tests.checkpoint.files import save_model


@pytest.fixture
def model(tmp_path):
    """A model folder of two shards."""
    return save_model(tmp_path / "model")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"
