"""Networks to run on the simulated chip, and on the CPU in plain float32 for comparison.

As a program: workloads.py RESULTS NAME... runs the named ones on the CPU, and pickles the results.
"""

import importlib
import pickle
import sys
import tempfile
from functools import partial
from pathlib import Path

import mindspore as ms
import numpy as np
from mindspore import Tensor, mint, nn, ops

from ms_cast_v3 import amp
from simulator.build import REPOSITORY
from tests.amp import programs
from tests.amp.networks import eighths, normal, seeded
from tests.docs import pages
from tests.support.modes import FunctionCell

STEPS = 8


def example(name):
    sys.path += [str(REPOSITORY / folder) for folder in ("examples", "benchmarks")]
    return importlib.import_module(name)


def classification_losses(network, x, labels, mixed):
    if mixed:
        amp.auto_mixed_precision(network)
    loss = nn.SoftmaxCrossEntropyWithLogits(sparse=True, reduction="mean")
    optimizer = nn.Adam(network.trainable_params(), learning_rate=5e-3)
    step = nn.TrainOneStepCell(nn.WithLossCell(network, loss), optimizer).set_train()
    return [step(Tensor(x), Tensor(labels)).item() for _ in range(STEPS)]


def dense(mixed):
    labels = np.arange(16, dtype=np.int32) % 10
    return classification_losses(seeded(nn.Dense(64, 10)), normal(16, 64, seed=9), labels, mixed)


class TextClassifier(nn.Cell):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(20, 16)
        self.encode = nn.TransformerEncoderLayer(16, 2, 32, dropout=0.0, batch_first=True)
        self.head = nn.Dense(16, 5)

    def construct(self, tokens):
        return self.head(self.encode(self.embed(tokens)).mean(1))


def transformer(mixed):
    tokens = np.random.default_rng(0).integers(0, 20, (8, 6), np.int32)
    return classification_losses(seeded(TextClassifier()), tokens, tokens[:, 0] % 5, mixed)


def digits(mixed):
    code = example("amp_digits")
    network = code.classifier()
    if mixed:
        amp.auto_mixed_precision(network)
    step = code.TrainStep(network)
    images, labels = (Tensor(each[:8]) for each in code.split_digits()[0])
    return [step(images, labels).item() for _ in range(STEPS)]


def lora(mixed):
    code = example("bench_amp_lora")
    with tempfile.TemporaryDirectory() as folder:
        pages.lay_out(Path(folder))
        model = seeded(code.load_model(Path(folder, pages.MODEL), float32=not mixed))
    return list(code.fine_tune(model, [([3, 1, 4, 1, 5, 9, 2, 6], 3)], epochs=STEPS))


#: Each gives its loss at every step.
TRAINING = {each.__name__: each for each in (dense, transformer, digits, lora)}

INDICES = np.int32([[2, 0, 2], [1, 3, 3]])

#: Each makes a layer, and gives the shape of its input. Together they reach the stand-ins.
LAYERS = {
    "Dense": (lambda: nn.Dense(4, 3), (2, 5, 4)),
    "mint.Linear": (lambda: mint.nn.Linear(4, 3), (2, 4)),
    "matmul": (lambda: FunctionCell(lambda x: ops.matmul(x, x[:1].swapaxes(-1, -2))), (2, 3, 4, 5)),
    "BatchMatMul": (lambda: FunctionCell(lambda x: ops.BatchMatMul(True)(x, x)), (2, 3, 4)),
    "Conv2d": (lambda: nn.Conv2d(4, 6, (3, 2), 2, group=2, has_bias=True), (2, 4, 6, 5)),
    "dilated Conv2d": (lambda: nn.Conv2d(2, 3, 2, 1, "pad", (1, 0, 2, 1), 2), (1, 2, 5, 5)),
    "Conv1d": (lambda: nn.Conv1d(2, 3, 3), (2, 2, 5)),
    "Conv2dTranspose": (lambda: nn.Conv2dTranspose(2, 3, 3, 2), (1, 2, 3, 3)),
    "MaxPool2d": (lambda: nn.MaxPool2d(3, 2, "same"), (2, 2, 5, 6)),
    "LayerNorm": (lambda: nn.LayerNorm((4,)), (2, 3, 4)),
    "Softmax": (lambda: nn.Softmax(1), (2, 3, 4)),
    "LogSoftmax": (nn.LogSoftmax, (3, 4)),
    "activations": (lambda: nn.SequentialCell(nn.SiLU(), nn.GELU(), nn.Tanh(), nn.Sigmoid()), (9,)),
    "exact GELU": (lambda: nn.GELU(approximate=False), (9,)),
    "roots": (lambda: FunctionCell(lambda x: ops.sqrt(x + 2) + ops.rsqrt(x + 3)), (9,)),
    "log": (lambda: FunctionCell(lambda x: ops.log(ops.reciprocal(ops.exp(x) + 1))), (9,)),
    "clamp": (lambda: FunctionCell(lambda x: ops.clamp(x, -0.3, 0.3) * x.amax(0)), (4, 3)),
    "gather": (lambda: FunctionCell(lambda x: ops.gather(x, Tensor(INDICES), 1)), (2, 4, 3)),
    "elements": (lambda: FunctionCell(lambda x: x.gather_elements(1, Tensor(INDICES))), (2, 4)),
    "tile": (lambda: FunctionCell(lambda x: ops.tile(x, (2, 1, 3))), (2, 3)),
    "stack": (lambda: FunctionCell(lambda x: ops.stack([x, x * x], 1)), (2, 3)),
    "split": (lambda: FunctionCell(lambda x: ops.cat(ops.split(x, 2, 1)[::-1], 0)), (2, 4)),
}


def output_and_gradients(name):
    """On values whose products and sums float16 holds exactly."""
    make, shape = LAYERS[name]
    layer, x = make(), Tensor(eighths(*shape, seed=1))
    weights = ms.ParameterTuple(layer.trainable_params())
    for seed, weight in enumerate(weights):
        weight.set_data(Tensor(eighths(*weight.shape, seed=seed + 2)))
    y = layer(x)
    gradients = ops.GradOperation(get_all=True, get_by_list=True, sens_param=True)(layer, weights)
    (dx,), dweights = gradients(x, Tensor(eighths(*y.shape, seed=0)))
    return [each.asnumpy() for each in (y, dx, *dweights)]


def weights_after_three_steps(name):
    weight = ms.Parameter(normal(5), name="weight")
    optimizer = OPTIMIZERS[name]([weight], learning_rate=0.1)
    for seed in range(3):
        optimizer((Tensor(normal(5, seed=seed + 1)),))
    return weight.asnumpy()


OPTIMIZERS = {
    "Adam": nn.Adam,
    "Momentum": partial(nn.Momentum, momentum=0.9),
    "SGD": nn.SGD,
    "damped SGD": partial(nn.SGD, momentum=0.9, dampening=0.25, weight_decay=0.1),
}


PROGRAMS = {
    f"program {seed} {mode}": partial(programs.results, seed, mode)
    for mode, seeds in (("pynative", range(12)), ("graph", range(6, 12)))
    for seed in seeds
}


def on_cpu(name):
    if name in PROGRAMS:
        return PROGRAMS[name](mixed=False)
    if name in TRAINING:
        return TRAINING[name](mixed=False)
    return output_and_gradients(name) if name in LAYERS else weights_after_three_steps(name)


if __name__ == "__main__":
    ms.set_device("CPU")
    Path(sys.argv[1]).write_bytes(pickle.dumps({name: on_cpu(name) for name in sys.argv[2:]}))
