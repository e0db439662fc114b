"""The examples that need no download."""

import importlib

import numpy as np
import pytest

from simulator.build import REPOSITORY


@pytest.fixture
def load(monkeypatch):
    for folder in ("examples", "benchmarks"):
        monkeypatch.syspath_prepend(REPOSITORY / folder)
    return importlib.import_module


def test_two_workers_reach_the_loss_of_one_process(load):
    losses = load("bench_amp").data_parallel_losses(epochs=1)

    alone = losses.pop("worker 0 of 1")
    assert alone < 0.9 * np.log(10)
    assert losses["worker 0 of 2"] == losses["worker 1 of 2"] == pytest.approx(alone, rel=2e-3)
