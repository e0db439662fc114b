"""Whole networks train on the simulated 310P as they do on the CPU, on stand-ins that are right."""

import pickle
import subprocess
import sys

import mindspore as ms
import numpy as np
import pytest
from mindspore import Tensor, nn

from simulator.build import REPOSITORY
from tests.amp import programs
from tests.amp.networks import MODES, in_mode, normal
from tests.amp.on_chip import workloads


@pytest.fixture(scope="module")
def cpu(request, tmp_path_factory):
    """What each chosen workload gives on MindSpore's own CPU kernels, in another process."""
    calls = [getattr(item, "callspec", None) for item in request.session.items]
    names = {call.params["workload"] for call in calls if call and "workload" in call.params}
    results = tmp_path_factory.mktemp("cpu") / "results"
    command = [sys.executable, "-m", workloads.__name__, results, *sorted(names)]
    subprocess.run(command, cwd=REPOSITORY, check=True)
    return pickle.loads(results.read_bytes())


@pytest.mark.parametrize("workload", workloads.LAYERS)
def test_a_layer_and_its_gradients(workload, cpu):
    for got, expected in zip(workloads.output_and_gradients(workload), cpu[workload]):
        assert got.shape == expected.shape
        np.testing.assert_allclose(got, expected, rtol=2e-4, atol=2e-5)


@pytest.mark.parametrize("workload", workloads.OPTIMIZERS)
def test_an_optimizer(workload, cpu):
    np.testing.assert_allclose(workloads.weights_after_three_steps(workload), cpu[workload], 1e-5)


@pytest.mark.parametrize(
    ("index", "bounds", "masks"),
    [
        (np.s_[::-1, -2::-2], [(0, -2), (0, 0), (-1, -2)], (1, 3)),
        (np.s_[1, ..., -4::2], [(1, 0, -4), (2, 0, 0), (1, 1, 2)], (0, 4, 2, 0, 1)),
        (np.s_[None, 1:9, :-1], [(0, 1, 0), (1, 9, -1), (1, 1, 1)], (0, 0, 0, 1)),
    ],
)
def test_a_slice_and_its_gradient_are_numpy_s(index, bounds, masks):
    x, inside = normal(3, 4, 5), np.zeros((3, 4, 5))
    inside[index] = 1
    y, dx = ms.value_and_grad(lambda x: ms.ops.StridedSlice(*masks)(x, *bounds))(Tensor(x))
    assert (y.tolist(), dx.tolist()) == (x[index].tolist(), inside.tolist())


def test_dropout_keeps_the_same_share_of_a_tensor_and_of_its_gradient():
    layer = nn.Dropout(p=0.2).set_train()
    y, dx = (each.asnumpy() for each in ms.value_and_grad(layer)(Tensor(np.ones(2000, "f"))))
    assert np.unique(y).tolist() == [0, 1.25]
    assert y.mean() == pytest.approx(1, abs=0.05)
    np.testing.assert_array_equal(dx, y)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("workload", workloads.TRAINING)
def test_training_follows_the_cpu_s_losses(workload, mode, cpu):
    with in_mode(mode):
        losses = np.array(workloads.TRAINING[workload](mixed=True))
    expected = np.array(cpu[workload])
    np.testing.assert_allclose(losses, expected, rtol=0.02)
    # A network that learns slowly would pass that without learning at all.
    assert losses[0] - losses[-1] == pytest.approx(expected[0] - expected[-1], rel=0.1)
    assert expected[-1] < 0.99 * expected[0]


@pytest.mark.parametrize("workload", workloads.PROGRAMS)
def test_a_program_gives_what_it_would_in_float32(workload, cpu):
    programs.assert_alike(workloads.PROGRAMS[workload](mixed=True), cpu[workload])
