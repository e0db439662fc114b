"""Compiles, without running, a cast between two sharded operators on four devices."""

import os
import sys
from types import SimpleNamespace

import mindspore as ms
import numpy as np
from mindspore import communication, nn, ops

from ms_cast_v3 import CastV3

SPLITS = ((4, 1), (1, 4), (2, 2))


class Sharded(nn.Cell):
    def __init__(self, split):
        super().__init__()
        layout = ms.Layout(split, ("rows", "columns"))("rows", "columns")
        self.before, self.after = ops.ReLU().shard((layout,)), ops.ReLU().shard((layout,))
        self.cast = CastV3(ms.float16).shard((layout,))

    def construct(self, x):
        return self.after(self.cast(self.before(x)))


networks = [Sharded(split) for split in SPLITS]  # First, since a dry run has no chip's name.
os.environ.update(MS_SIMULATION_LEVEL="0", RANK_SIZE="4", RANK_ID="0")
# Stands in for CANN's package, of which a dry run reads only the version.
sys.modules["hccl"] = SimpleNamespace(sys_version=SimpleNamespace(__sys_version__="0.0"))
communication.init()
ms.set_context(mode=ms.GRAPH_MODE)
ms.set_auto_parallel_context(parallel_mode="semi_auto_parallel", full_batch=True)
for network in networks:
    network.compile(ms.Tensor(np.ones((8, 16), np.float32)))
