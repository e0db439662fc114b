"""Graphs that plan each launch anew, as they do when MindSpore's own aclnn cache is off."""

import sys

from tests.route.simulated import assert_succeeded, on_simulator

PROGRAM = """
import mindspore as ms
import numpy as np
from ms_cast_v3 import cast_v3, fmod

@ms.jit(dynamic=1)
def compute(x, other):
    return cast_v3(x, "int32"), fmod(x, other)

for length in (4, 6, 8, 10, 4, 12):
    numbers = np.arange(length, dtype=np.float32)
    whole, remainder = compute(ms.Tensor(numbers), ms.Tensor([5], ms.float32))
    assert whole.tolist() == list(range(length)), whole
    assert remainder.tolist() == (numbers % 5).tolist(), remainder
"""


def test_a_new_shape_does_not_replay_an_earlier_launch(tmp_path):
    script = tmp_path / "program.py"
    script.write_text(PROGRAM)
    setting = {"MS_DEV_RUNTIME_CONF": "aclnn_cache_queue_length:0"}
    assert_succeeded(on_simulator(sys.executable, script, cwd=tmp_path, **setting))
