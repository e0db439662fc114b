"""Small networks, and ways to differentiate them in each mode."""

from contextlib import nullcontext

import mindspore as ms
import numpy as np
from mindspore import mint, nn, ops

from ms_cast_v3._mindspore.tensors import to_tensor
from tests.support import reference
from tests.support.modes import graph_mode

MODES = ("pynative", "graph")


def in_mode(mode):
    return graph_mode() if mode == "graph" else nullcontext()


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def eighths(*shape, seed):
    """Values whose small sums of products are exact in float16, whatever the order."""
    return np.random.default_rng(seed).integers(-8, 9, shape).astype(np.float32) / 8


def bfloat16_bits(values):
    return reference.cast(np.asarray(values, np.float32).view(np.uint32), "float32", "bfloat16")


def rounded(values):
    """The nearest bfloat16 values, as float32."""
    return reference.cast(bfloat16_bits(values), "bfloat16", "float32").view(np.float32)


def save_in_bfloat16(path, weights):
    tensors = [
        {"name": name, "data": to_tensor(bfloat16_bits(values), "bfloat16")}
        for name, values in weights.items()
    ]
    ms.save_checkpoint(tensors, str(path), format="safetensors")
    return path


def seeded(network):
    """Give the same weights to every network of the same layout."""
    for seed, parameter in enumerate(network.trainable_params()):
        fan_in = parameter.size / parameter.shape[0]
        parameter.set_data(ms.Tensor(normal(*parameter.shape, seed=seed) / np.float32(fan_in**0.5)))
    return network


class Pullback(nn.Cell):
    """The output, then the gradients of the inputs and of the parameters, for a given `dy`."""

    def __init__(self, network):
        super().__init__(auto_prefix=False)
        self.network = network
        self.weights = ms.ParameterTuple(network.trainable_params())
        self.gradient = ms.value_and_grad(self.objective, 0, self.weights, has_aux=True)

    def objective(self, x, dy):
        y = self.network(x)
        return (y * dy).sum(), y

    def construct(self, x, dy):
        (_, y), (dx, dweights) = self.gradient(x, dy)
        return y, dx, dweights


def pull_back(network, x, dy, mode="pynative"):
    """[y, dx, *dweights] as arrays."""
    with in_mode(mode):
        y, dx, dweights = Pullback(network)(ms.Tensor(x), ms.Tensor(dy))
    return [tensor.asnumpy() for tensor in (y, dx, *dweights)]


def relative_error(got, expected):
    return np.linalg.norm(got - expected) / np.linalg.norm(expected)


def perceptron():
    return seeded(nn.SequentialCell(nn.Dense(8, 16), nn.Tanh(), mint.nn.Linear(16, 4)))


class Mixture(nn.Cell):
    """A bit of everything: cells, primitives and functions, a residual, and a result used twice."""

    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(2, 4, 3)
        self.norm = nn.BatchNorm2d(4)
        self.squash = ops.Tanh()
        self.pool = nn.AvgPool2d(2, 2)
        self.layer_norm = nn.LayerNorm((9,))
        self.inner = nn.Dense(9, 9, activation="sigmoid")
        self.head = mint.nn.Linear(36, 5)

    def construct(self, x):
        x = self.pool(self.squash(self.norm(self.conv(x)))).reshape(-1, 4, 9)
        x = x + self.inner(self.layer_norm(x))
        return self.head((ops.sigmoid(x) * x).reshape(-1, 36))


class Tied(nn.Cell):
    """A language model in small: the head is the embedding, and an adapter sits beside a layer."""

    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(11, 6)
        self.norm = nn.LayerNorm((6,))
        self.hidden = nn.Dense(6, 6)
        self.adapter = nn.Dense(6, 6, has_bias=False)
        self.head = nn.Dense(6, 11, has_bias=False)
        self.head.weight = self.embed.embedding_table

    def construct(self, ids):
        x = self.norm(self.embed(ids))
        return self.head(ops.tanh(self.hidden(x) + self.adapter(x)))
