"""Trains small networks in bfloat16, and knows nothing of ms_cast_v3.

Usage: unchanged.py RESULTS TYPE [--no-cache] CASE...
A case is NETWORK:STYLE:MODE. RESULTS gets each one's first gradients, and its losses.
"""

import pickle
import sys
from pathlib import Path

import mindspore as ms
import ml_dtypes
import numpy as np
from mindspore import mint, nn

STEPS = 3
#: The gradients are taken with the loss times each of these.
FACTORS = (1.0, 1e-7)


class Attention(nn.Cell):
    def __init__(self):
        super().__init__()
        self.qkv, self.out = mint.nn.Linear(16, 48), mint.nn.Linear(16, 16)

    def construct(self, x):
        parts = mint.split(self.qkv(x), 16, -1)
        q, k, v = [each.reshape(2, -1, 2, 8).swapaxes(1, 2) for each in parts]
        weights = mint.softmax(mint.matmul(q, k.swapaxes(2, 3)) * 0.35, -1)
        return x + self.out(mint.matmul(weights, v).swapaxes(1, 2).reshape(x.shape))


def convolutional():
    first = nn.Conv2d(3, 8, 3, has_bias=True), nn.Tanh(), mint.nn.Conv2d(8, 4, 3, padding=1)
    last = mint.nn.SiLU(), mint.nn.AvgPool2d(2), nn.Flatten(), nn.Dense(64, 16)
    return nn.SequentialCell(*first, mint.nn.BatchNorm2d(4), *last)


#: Each network, and the shape of its input.
NETWORKS = {
    "mlp": (lambda: nn.SequentialCell(nn.Dense(16, 32), nn.GELU(), nn.Dense(32, 16)), (8, 16)),
    "mint_mlp": (
        lambda: nn.SequentialCell(mint.nn.Linear(16, 32), mint.nn.SiLU(), mint.nn.Linear(32, 16)),
        (8, 16),
    ),
    "attention": (Attention, (2, 4, 16)),
    "encoder": (
        lambda: nn.TransformerEncoderLayer(16, 2, 32, 0.0, "gelu", batch_first=True),
        (2, 4, 16),
    ),
    "conv": (convolutional, (2, 3, 8, 8)),
}


def train(name, style, mode, dtype):
    random = np.random.default_rng(0)

    def draw(shape, kind):
        values = random.normal(size=shape) / np.sqrt(np.prod(shape[1:]) if kind is None else 1)
        return values.astype(ml_dtypes.bfloat16).astype(np.float32)

    build, shape = NETWORKS[name]
    network, stored = build().set_train(), dtype if style == "parameters" else ms.float32
    for each in network.get_parameters():
        values = draw(each.shape, None) if each.requires_grad else each.asnumpy()
        each.set_dtype(stored)
        each.set_data(ms.Tensor(values, stored))
    if style == "amp" and dtype != ms.float32:
        network = ms.amp.auto_mixed_precision(network, "auto", dtype)
    x = ms.Tensor(draw(shape, "input"), stored)
    target = ms.Tensor(draw((*shape[: 1 if name == "conv" else -1], 16), "target"))
    optimizer = mint.optim.AdamW(network.trainable_params(), 0.02)

    def loss_of(x, factor):
        error = network(x).astype(ms.float32) - target
        return (error * error).mean() * factor

    gradient = ms.value_and_grad(loss_of, None, optimizer.parameters)
    gradient = ms.jit(gradient) if mode == "graph" else gradient
    first = {}
    for factor in FACTORS:
        gradients = gradient(x, ms.Tensor(np.float32(factor)))[1]
        flat = [each.asnumpy().astype(np.float64).ravel() for each in gradients]
        first[factor] = np.concatenate(flat) / factor
    losses = []
    for _ in range(STEPS):
        loss, gradients = gradient(x, ms.Tensor(np.float32(1)))
        optimizer(gradients)
        losses.append(loss.item())
    return first, losses


if __name__ == "__main__":
    results, dtype, *cases = sys.argv[1:]
    if cases[0] == "--no-cache":
        ms.device_context.ascend.op_tuning.aclnn_cache(False, 0)
        del cases[0]
    found = {case: train(*case.split(":"), getattr(ms, dtype)) for case in cases}
    Path(results).write_bytes(pickle.dumps(found))
