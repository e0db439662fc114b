"""Ordinary float32 networks whose memory is mostly activations, each with a batch to train on."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from mindspore import Tensor, nn, ops

CHANNELS, WIDTH, HEADS, CLASSES = 32, 128, 4, 10


class Workload(NamedTuple):
    build: Callable[[], nn.Cell]
    batch_shape: tuple[int, ...]


class MeanOver(nn.Cell):
    def __init__(self, *axes: int) -> None:
        super().__init__()
        self.axes = axes

    def construct(self, x: Tensor) -> Tensor:
        return x.mean(self.axes)


def convolution(inputs: int = CHANNELS) -> nn.Cell:
    return nn.SequentialCell(nn.Conv2d(inputs, CHANNELS, 3), nn.BatchNorm2d(CHANNELS))


class Residual(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.second, self.relu = convolution(), convolution(), nn.ReLU()

    def construct(self, x: Tensor) -> Tensor:
        return self.relu(x + self.second(self.relu(self.first(x))))


def resnet() -> nn.Cell:
    blocks = [Residual() for _ in range(9)]
    head = (MeanOver(2, 3), nn.Dense(CHANNELS, CLASSES))
    return nn.SequentialCell(convolution(3), nn.ReLU(), *blocks, *head)


class EncoderLayer(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm((WIDTH,))
        self.query, self.key = nn.Dense(WIDTH, WIDTH), nn.Dense(WIDTH, WIDTH)
        self.value, self.output = nn.Dense(WIDTH, WIDTH), nn.Dense(WIDTH, WIDTH)
        self.feed_forward = nn.SequentialCell(
            nn.LayerNorm((WIDTH,)),
            nn.Dense(WIDTH, 4 * WIDTH),
            nn.GELU(),
            nn.Dense(4 * WIDTH, WIDTH),
        )

    def by_head(self, x: Tensor) -> Tensor:
        return x.reshape(x.shape[0], -1, HEADS, WIDTH // HEADS).transpose(0, 2, 1, 3)

    def construct(self, x: Tensor) -> Tensor:
        h = self.norm(x)
        scores = ops.bmm(self.by_head(self.query(h)), self.by_head(self.key(h)).swapaxes(2, 3))
        weights = ops.softmax(scores * (WIDTH // HEADS) ** -0.5)
        mixed = ops.bmm(weights, self.by_head(self.value(h))).transpose(0, 2, 1, 3)
        x = x + self.output(mixed.reshape(x.shape))
        return x + self.feed_forward(x)


def transformer() -> nn.Cell:
    layers = [EncoderLayer() for _ in range(6)]
    return nn.SequentialCell(*layers, MeanOver(1), nn.Dense(WIDTH, CLASSES))


WORKLOADS = {
    "residual, 20 layers": Workload(resnet, (64, 3, 32, 32)),
    "transformer, 6 layers": Workload(transformer, (128, 64, WIDTH)),
}
