"""Compare amp's gradients with float32's, beside `torch.autocast` on the same weights and batch.

Usage: python benchmarks/bench_amp_gradients.py [PATTERN] [--write-docs]

The networks are made of each framework's own layers. Some are published designs, and the rest are
built to be ill-conditioned. An error is the norm of the difference over the norm of float32's
gradient, across all parameters. The command fails if one of amp's is over both limits.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable
from typing import Any, NamedTuple

import mindspore as ms
import numpy as np
import torch
from doc_tables import markdown_table, write_section
from mindspore import nn, ops
from numpy.typing import NDArray

from ms_cast_v3 import amp

LIMIT, TIMES_AUTOCAST = 0.01, 2
RENAMED = {"gamma": "weight", "beta": "bias", "embedding_table": "weight", "dense": "linear"}

Array = NDArray[Any]
Layer = tuple[Any, ...]
T = torch.nn


def padded(layer: type) -> Callable[..., nn.Cell]:
    return lambda inputs, outputs, kernel, stride, padding: layer(
        inputs, outputs, kernel, stride, "pad", padding, has_bias=True
    )


class Cell(nn.Cell):
    """A layer that `call` calls in its own way."""

    def __init__(self, call: Callable[..., Any], inner: nn.Cell) -> None:
        super().__init__()
        self.call, self.inner = call, inner

    def construct(self, x: ms.Tensor) -> Any:
        return self.call(self.inner, x)


class Module(T.Module):  # type: ignore[misc,name-defined,unused-ignore]
    def __init__(self, call: Callable[..., Any], inner: Any) -> None:
        super().__init__()
        self.call, self.inner = call, inner

    def forward(self, x: Any) -> Any:
        return self.call(self.inner, x)


def first_result(inner: Any, x: Any) -> Any:
    return inner(x)[0]


def from_itself(inner: Any, x: Any) -> Any:
    return inner(x, x)


def residual(inner: Any, x: Any) -> Any:
    return x + inner(x)


def similarities(inner: Any, x: Any) -> Any:
    y = inner(x)
    y = y / ((y * y).sum(-1) ** 0.5).reshape(-1, 1)
    return y[:16] @ y[16:].T * 100


def called(call: Callable[..., Any], ours: Any, theirs: Any) -> tuple[Any, Any]:
    return (lambda *a: Cell(call, ours(*a))), (lambda *a: Module(call, theirs(*a)))


def in_mindspore(*layers: Layer) -> nn.Cell:
    return nn.SequentialCell([LAYERS[name][0](*arguments) for name, *arguments in layers])


def in_torch(*layers: Layer) -> Any:
    return T.Sequential(*(LAYERS[name][1](*arguments) for name, *arguments in layers))


LAYERS: dict[str, tuple[Any, Any]] = {
    **{
        name: (getattr(nn, name), getattr(T, name))
        for name in ("ReLU", "Tanh", "Sigmoid", "SiLU", "Flatten", "MaxPool2d", "AvgPool2d")
    },
    **{
        name: (getattr(nn, name), getattr(T, name))
        for name in ("LeakyReLU", "Softmax", "BatchNorm1d", "BatchNorm2d", "GroupNorm", "Embedding")
    },
    **{
        name: called(first_result, getattr(nn, name), getattr(T, name))
        for name in ("LSTM", "GRU", "RNN")
    },
    "Dense": (nn.Dense, T.Linear),
    "GELU": (nn.GELU, lambda: T.GELU("tanh")),
    "LayerNorm": (lambda width: nn.LayerNorm((width,), epsilon=1e-5), T.LayerNorm),
    "Conv1d": (padded(nn.Conv1d), T.Conv1d),
    "Conv2d": (padded(nn.Conv2d), T.Conv2d),
    "Conv2dTranspose": (padded(nn.Conv2dTranspose), T.ConvTranspose2d),
    "Encoder": (nn.TransformerEncoderLayer, T.TransformerEncoderLayer),
    "Decoder": called(from_itself, nn.TransformerDecoderLayer, T.TransformerDecoderLayer),
    "Residual": called(residual, in_mindspore, in_torch),
    "Similarities": called(similarities, in_mindspore, in_torch),
}


# Each loss takes `ops` or `torch`, and the output in float32.


def cross_entropy(library: Any, y: Any) -> Any:
    return (library.logsumexp(y, -1) - y[..., 0]).mean()


def squared_error(library: Any, y: Any) -> Any:
    return ((y - 0.5) ** 2).mean()


def wrong_probability(library: Any, y: Any) -> Any:
    return -library.log(1 - y + 1e-12).mean()


def poisson(library: Any, y: Any) -> Any:
    return (library.exp(y) - y).mean()


def peak(library: Any, y: Any) -> Any:
    return library.amax(y * 1.001, -1).mean()


class Case(NamedTuple):
    layers: tuple[Layer, ...]
    shape: tuple[int, ...]
    loss: Callable[[Any, Any], Any]
    #: Of the normal inputs. With no deviation they are indices below the mean.
    mean: float = 0
    deviation: float = 1
    #: Added to the last bias.
    bias: float = 0


def conv_norm(inputs: int, outputs: int) -> tuple[Layer, ...]:
    return ("Conv2d", inputs, outputs, 3, 1, 1), ("BatchNorm2d", outputs)


RELU, TANH, FLAT, POOL = ("ReLU",), ("Tanh",), ("Flatten",), ("MaxPool2d", 2, 2)
LENET = (
    *(("Conv2d", 1, 6, 5, 1, 2), RELU, POOL, ("Conv2d", 6, 16, 5, 1, 0), RELU, POOL, FLAT),
    *(("Dense", 400, 120), RELU, ("Dense", 120, 84), RELU, ("Dense", 84, 10)),
)
BLOCK = (("Residual", *conv_norm(16, 16), RELU, *conv_norm(16, 16)), RELU)
RESNET = (*conv_norm(3, 16), RELU, *BLOCK * 2, ("AvgPool2d", 8, 8), FLAT, ("Dense", 64, 10))
GENERATOR = (
    *(("Conv2dTranspose", 32, 32, 4, 1, 0), ("BatchNorm2d", 32), RELU),
    *(("Conv2dTranspose", 32, 16, 4, 2, 1), ("BatchNorm2d", 16), RELU),
    *(("Conv2dTranspose", 16, 3, 4, 2, 1), TANH),
)
DISCRIMINATOR = (
    *(("Conv2d", 3, 16, 4, 2, 1), ("LeakyReLU", 0.2), ("Conv2d", 16, 32, 4, 2, 1)),
    *(("BatchNorm2d", 32), ("LeakyReLU", 0.2), ("Conv2d", 32, 1, 4, 1, 0), ("Sigmoid",)),
)
TEMPORAL = (("Conv1d", 8, 16, 5, 1, 2), ("GELU",), ("Conv1d", 16, 16, 3, 2, 1), ("GELU",))
HEAD, SEQUENCE = ("Dense", 32, 10), (8, 4, 32)
MLP = (("Dense", 32, 32), ("SiLU",), HEAD)

CASES = {
    "LeNet-5": Case(LENET, (16, 1, 28, 28), cross_entropy),
    "ResNet blocks": Case(RESNET, (16, 3, 16, 16), cross_entropy),
    "DCGAN generator": Case(GENERATOR, (16, 32, 1, 1), squared_error),
    "DCGAN discriminator": Case(DISCRIMINATOR, (16, 3, 16, 16), wrong_probability),
    "Conv1d, GELU": Case(TEMPORAL, (8, 8, 32), squared_error),
    "Embedding, Transformer encoder": Case(
        (("Embedding", 50, 32), ("Encoder", 32, 4, 64, 0.0), HEAD), (8, 4), cross_entropy, 50, 0
    ),
    "Transformer decoder": Case((("Decoder", 32, 4, 64, 0.0), HEAD), SEQUENCE, cross_entropy),
    **{
        name: Case(((name, 32, 32), HEAD), SEQUENCE, cross_entropy)
        for name in ("LSTM", "GRU", "RNN")
    },
    "sigmoid, wrong at logit 5": Case(
        (("Dense", 32, 1), ("Sigmoid",)), (32, 32), wrong_probability, bias=5
    ),
    "softmax, then a logarithm": Case((*MLP, ("Softmax", -1)), (32, 32), wrong_probability, 0, 20),
    "saturated tanh": Case((("Dense", 32, 32), TANH) * 3, (32, 32), squared_error, 0, 10),
    "exponential loss": Case(MLP, (32, 32), poisson, bias=8),
    "maximum": Case(MLP, (32, 32), peak, bias=4),
    "LayerNorm, inputs at 100": Case((("LayerNorm", 32), *MLP), (32, 32), cross_entropy, 100),
    "BatchNorm, inputs at 30": Case((("BatchNorm1d", 32), *MLP), (32, 32), cross_entropy, 30),
    "GroupNorm, inputs at 10": Case(
        (("Conv2d", 3, 8, 3, 1, 0), ("GroupNorm", 8, 8), TANH), (8, 3, 8, 8), squared_error, 10
    ),
    "cosines at temperature 0.01": Case((("Similarities", *MLP),), (32, 32), cross_entropy),
}


def torch_name(name: str) -> str:
    for ours, theirs in RENAMED.items():
        name = name.replace(ours, theirs)
    return name


def flat(gradients: list[Array]) -> Array:
    return np.concatenate([each.ravel() for each in gradients])


def torch_gradient(model: Any, names: list[str], case: Case, x: Array, *, autocast: bool) -> Array:
    # oneDNN has no bfloat16 recurrent kernel for some processors.
    with torch.backends.mkldnn.flags(enabled=False), torch.autocast("cpu", enabled=autocast):
        y = model(torch.from_numpy(x))
    parameters = dict(model.named_parameters())
    found = torch.autograd.grad(case.loss(torch, y.float()), [parameters[n] for n in names])
    return flat([each.numpy() for each in found])


def mindspore_gradient(network: nn.Cell, case: Case, x: Array, *, compiled: bool) -> Array:
    weights, batch = network.trainable_params(), ms.Tensor(x)
    if compiled:  # The loss is left outside the graph, which cannot take a module as an argument.
        dy = ms.grad(lambda y: case.loss(ops, y))(network(batch))
        pull_back = ops.GradOperation(get_by_list=True, sens_param=True)
        found = ms.jit(pull_back(network, ms.ParameterTuple(weights)))(batch, dy)
    else:
        found = ms.grad(lambda each: case.loss(ops, network(each)), None, weights)(batch)
    return flat([each.asnumpy() for each in found])


def errors(case: Case, runs: list[tuple[str, bool]]) -> tuple[list[float], float]:
    """amp's for each compute type, eager or compiled, and autocast's."""
    torch.manual_seed(0)
    model, random = in_torch(*case.layers), np.random.default_rng(0)
    list(model.parameters())[-1].data += case.bias
    x = random.normal(case.mean, case.deviation, case.shape).astype(np.float32)
    if not case.deviation:
        x = random.integers(0, int(case.mean), case.shape).astype(np.int32)
    weights = {name: each.detach().numpy() for name, each in model.named_parameters()}

    def twin() -> nn.Cell:
        network = in_mindspore(*case.layers).set_train()
        for each in network.trainable_params():
            each.set_data(ms.Tensor(weights[torch_name(each.name)].reshape(each.shape)))
        return network

    names = [torch_name(each.name) for each in twin().trainable_params()]
    expected = torch_gradient(model, names, case, x, autocast=False)

    def error(gradient: Array) -> float:
        return float(np.linalg.norm(gradient - expected) / np.linalg.norm(expected))

    plain = error(mindspore_gradient(twin(), case, x, compiled=False))
    if not plain < LIMIT / 10:
        raise RuntimeError(f"the two float32 networks are not the same: {plain:.2%} apart")
    ours = [
        error(mindspore_gradient(amp.auto_mixed_precision(twin(), dtype), case, x, compiled=graph))
        for dtype, graph in runs
    ]
    return ours, error(torch_gradient(model, names, case, x, autocast=True))


def percent(error: float) -> str:
    return f"{error:.2%}" if error <= 1 else "over 100%"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pattern", nargs="?", default="", help="part of a network's name")
    parser.add_argument("--write-docs", action="store_true", help="rewrite docs/amp.md's table")
    options = parser.parse_args()
    if options.write_docs and options.pattern:
        parser.error("--write-docs needs the whole table")

    runs = [("float32", False), ("float32", True), ("float16", False), ("float16", True)]
    rows, missed = [], []
    for name, case in CASES.items():
        if options.pattern in name:
            ours, theirs = errors(case, runs)
            rows.append((name, *map(percent, (*ours, theirs))))
            print(*rows[-1], sep="\t", flush=True)
            if not all(each < LIMIT or each < TIMES_AUTOCAST * theirs for each in ours):
                missed.append(name)
    if options.write_docs:
        header = ("Network", *(dtype + ", graph" * graph for dtype, graph in runs), "`autocast`")
        write_section("amp.md", "gradients", markdown_table(header, rows))
    if missed:
        raise SystemExit(f"over {LIMIT:.0%} and {TIMES_AUTOCAST} times autocast's error: {missed}")


if __name__ == "__main__":
    main()
