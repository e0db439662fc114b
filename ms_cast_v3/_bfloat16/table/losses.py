"""Losses, as means, and their gradients."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..host import Array, Formula, backward_of_first, softplus
from ..row import (
    DIVISOR,
    FULL,
    MID,
    OUT,
    SHARE,
    Number,
    Row,
    Values,
    W,
    Y,
    derived,
    given,
    widen,
)

_MEAN = 1
_IGNORED = -100
_GRADIENT = Values((), low=0.5, reach=FULL)
_TARGET = Values(SHARE.shape, low=0.05, high=0.95)


def _loss(
    name: str, x: Values, plain: Values, target: Values, *rest: Any, host: Formula
) -> Iterator[Row]:
    def mean(*arrays: Array) -> Any:
        return host(*arrays).mean()

    yield from widen(name, x, target, *rest, OUT, host=mean)
    yield from widen(
        f"{name}Backward", _GRADIENT, plain, target, *rest, OUT, host=backward_of_first(mean)
    )


def _likelihood(name: str, shape: tuple[int, ...], labels: Any) -> Iterator[Row]:
    weights, chosen = Values((shape[1],), low=0.5), given(labels)
    total = derived(lambda w, labels: w[labels].sum(), weights, chosen)

    def mean(x: Array, labels: Array, w: Array, *_: Array) -> Any:
        return (
            -(np.take_along_axis(x, labels[:, None], 1)[:, 0] * w[labels]).sum() / w[labels].sum()
        )

    rest = (chosen, weights, _MEAN, _IGNORED)
    yield from widen(
        name,
        Values(shape, high=0, reach=FULL),
        *rest,
        OUT,
        OUT,
        host=lambda x, labels, w: (mean(x, labels, w), w[labels].sum()),
    )
    yield from widen(
        f"{name}Backward",
        _GRADIENT,
        Values(shape),
        *rest,
        total,
        OUT,
        host=lambda dy, x, labels, w, rounded: backward_of_first(mean)(
            dy * w[labels].sum() / rounded, x, labels, w
        ),
    )


ROWS = [
    _loss("MseLoss", MID, Y, W, _MEAN, host=lambda x, y: (x - y) ** 2),
    _loss("L1Loss", MID, Y, _TARGET, _MEAN, host=lambda x, y: abs(x - y)),
    _loss(
        "SmoothL1Loss",
        MID,
        Y,
        W,
        _MEAN,
        Number(1, "float"),
        host=lambda x, y: np.where(abs(x - y) < 1, (x - y) ** 2 / 2, abs(x - y) - 0.5),
    ),
    _loss(
        "BinaryCrossEntropy",
        SHARE,
        SHARE,
        _TARGET,
        DIVISOR,
        _MEAN,
        host=lambda x, y, w: -w * (y * np.log(x) + (1 - y) * np.log(1 - x)),
    ),
    _loss(
        "BinaryCrossEntropyWithLogits",
        MID,
        Y,
        _TARGET,
        DIVISOR,
        None,
        _MEAN,
        host=lambda x, y, w: w * (softplus(x) - y * x),
    ),
    _loss("KlDiv", MID, Y, _TARGET, _MEAN, False, host=lambda x, y: y * (np.log(y) - x)),
    _likelihood("NLLLoss", (4, 16), [3, 0, 15, 3]),
    _likelihood("NLLLoss2d", (2, 4, 1, 3), [[[3, 0, 1]], [[2, 2, 0]]]),
]
