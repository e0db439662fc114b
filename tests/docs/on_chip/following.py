"""The pages' Python, with MindSpore's Ascend target on the simulated 310P."""

import mindspore as ms
import pytest

from tests.docs import pages


@pytest.mark.parametrize("page", pages.FOLLOWED)
def test_the_python_blocks(page, tmp_path, monkeypatch):
    assert ms.get_context("device_target") == "Ascend"
    pages.run_python(page, tmp_path, monkeypatch)
