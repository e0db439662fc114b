"""Train a small convolutional classifier on scikit-learn's digits, with and without `amp`.

Usage: python examples/amp_digits.py [--epochs N] [--graph]
"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor, nn
from numpy.typing import NDArray
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from ms_cast_v3 import amp

Examples = tuple[NDArray[np.float32], NDArray[np.int32]]

BATCH = 64
EPOCHS = 12


def split_digits() -> tuple[Examples, Examples]:
    """1,257 images to train on and 540 to test."""
    images, labels = load_digits(return_X_y=True)
    images, labels = (images / 16).reshape(-1, 1, 8, 8).astype(np.float32), labels.astype(np.int32)
    x, test_x, y, test_y = train_test_split(images, labels, test_size=0.3, random_state=0)
    return (x, y), (test_x, test_y)


def batches(examples: Examples, epochs: int) -> Iterator[Examples]:
    images, labels = examples
    random = np.random.default_rng(0)
    for _ in range(epochs):
        order = random.permutation(len(labels))
        for start in range(0, len(order) - BATCH + 1, BATCH):
            chosen = order[start : start + BATCH]
            yield images[chosen], labels[chosen]


def classifier() -> nn.Cell:
    """An ordinary float32 network, with the same weights each time."""
    ms.set_seed(0)
    np.random.seed(0)
    return nn.SequentialCell(
        nn.Conv2d(1, 16, 3, has_bias=True),
        nn.ReLU(),
        nn.Conv2d(16, 32, 3, has_bias=True),
        nn.ReLU(),
        nn.MaxPool2d(2, 2),
        nn.Flatten(),
        nn.Dense(32 * 4 * 4, 10),
    )


class TrainStep(nn.Cell):
    """An ordinary step. float16 products need no loss scaling."""

    def __init__(self, network: nn.Cell, reducer: Callable[[Any], nn.Cell] | None = None) -> None:
        super().__init__()
        self.with_loss = nn.WithLossCell(network, nn.CrossEntropyLoss())
        self.optimizer = nn.Adam(network.trainable_params(), learning_rate=3e-3)
        self.reduce = reducer(self.optimizer.parameters) if reducer else None
        self.gradient = ms.value_and_grad(self.with_loss, None, self.optimizer.parameters)

    def construct(self, images: Tensor, labels: Tensor) -> Tensor:
        loss, gradients = self.gradient(images, labels)
        if self.reduce is not None:
            gradients = self.reduce(gradients)
        self.optimizer(gradients)
        return loss


def train_and_test(compute_dtype: str | None, epochs: int = EPOCHS) -> float:
    """Test accuracy in percent. With no `compute_dtype` the network stays in plain float32."""
    training, (test_images, test_labels) = split_digits()
    network = classifier()
    if compute_dtype:
        amp.auto_mixed_precision(network, compute_dtype)
    step = TrainStep(network)
    for images, labels in batches(training, epochs):
        step(Tensor(images), Tensor(labels))
    predicted = network(Tensor(test_images)).asnumpy().argmax(1)
    return float(100 * np.mean(predicted == test_labels))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--epochs", type=int, default=EPOCHS)
    parser.add_argument("--graph", action="store_true", help="run in GRAPH_MODE")
    options = parser.parse_args()
    ms.set_context(mode=ms.GRAPH_MODE if options.graph else ms.PYNATIVE_MODE)
    for compute_dtype in (None, "float32", "float16"):
        label = f"amp, {compute_dtype} compute" if compute_dtype else "float32"
        print(f"{label:25}{train_and_test(compute_dtype, options.epochs):.2f}% of test images")


if __name__ == "__main__":
    main()
