"""Padding and resizing, with their gradients."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from ..host import Formula, backward, gradients, interpolated, nearest, padded, windows
from ..row import FULL, OUT, Patterns, Row, Rule, Scalar, Values, entry, widen

#: By the number of axes after the channels.
_BITS = {1: Patterns((4, 64, 256)), 2: Patterns((2, 8, 64, 64)), 3: Patterns((2, 8, 16, 16, 16))}
_SMALL = {1: (1, 2, 5), 2: (1, 2, 3, 4), 3: (1, 1, 3, 3, 4)}


def _doubled(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(2 * length for length in shape[2:])


def _padding(kind: str, rule: Rule, mode: str, axes: int) -> Iterator[Row]:
    name, widths, host = f"{kind}Pad{axes}d", (1, 2) * axes, partial(padded, axes=axes, mode=mode)
    gradient = Values(host(np.zeros(_SMALL[axes])).shape, reach=FULL)
    yield from entry(rule, name, _BITS[axes], widths, OUT, host=host)
    yield from widen(
        f"{name}Backward", gradient, Values(_SMALL[axes]), widths, OUT, host=backward(host)
    )


def _nearest(axes: int, *scales: float) -> Iterator[Row]:
    x = _BITS[axes]
    return entry(
        Rule.VIEW_AS_FLOAT32,
        f"UpsampleNearest{axes}d",
        x,
        _doubled(x.shape),
        *scales,
        OUT,
        host=nearest,
    )


def _resizing(name: str, axes: int, host: Formula) -> Iterator[Row]:
    shape = _SMALL[axes]
    return widen(
        name, Values(shape, reach=FULL), _doubled(shape), True, *[0.0] * axes, OUT, host=host
    )


def _resizing_backward(name: str, axes: int, host: Formula, *corners: bool) -> Iterator[Row]:
    shape = _SMALL[axes]
    gradient = Values((*shape[:2], *_doubled(shape)), reach=FULL)
    return widen(
        name,
        gradient,
        _doubled(shape),
        shape,
        *corners,
        *[0.0] * axes,
        OUT,
        host=lambda dy: gradients(host, dy, np.zeros(shape)),
    )


ROWS = [
    entry(
        Rule.VIEW_AS_INT32,
        "ConstantPadNd",
        _BITS[2],
        (1, 2, 1, 2),
        Scalar(-1e30),
        OUT,
        host=lambda x, value: padded(x, 2, "constant", constant_values=value),
    ),
    *(_padding("Reflection", Rule.VIEW, "reflect", axes) for axes in _BITS),
    *(_padding("Replication", Rule.VIEW_AS_FLOAT32, "edge", axes) for axes in _BITS),
    _nearest(1),
    _nearest(2),
    _nearest(3, 0.0, 0.0, 0.0),
    *(_resizing_backward(f"UpsampleNearest{axes}dBackward", axes, nearest) for axes in _BITS),
    _resizing("UpsampleLinear1d", 1, interpolated),
    _resizing_backward("UpsampleLinear1dBackward", 1, interpolated, True),
    _resizing("UpsampleBilinear2d", 2, interpolated),
    _resizing_backward("UpsampleBilinear2dBackwardV2", 2, interpolated, True),
    _resizing("UpsampleBicubic2d", 2, partial(interpolated, cubic=True)),
    widen(
        "Im2col",
        Values(_SMALL[2], reach=FULL),
        (2, 2),
        (1, 1),
        (0, 0),
        (1, 1),
        OUT,
        host=lambda x: np.moveaxis(windows(x, (2, 2), 1), -1, 2).reshape(1, 8, 6),
    ),
    _resizing("UpsampleTrilinear3d", 3, interpolated),
    _resizing_backward("UpsampleTrilinear3dBackward", 3, interpolated, True),
]
