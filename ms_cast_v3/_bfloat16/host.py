"""NumPy formulas that several rows share. They take and give float64."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]
Formula = Callable[..., Any]

EPSILON = 1e-5
_STEP = 1e-5

erf = np.vectorize(math.erf)


def gradients(function: Formula, dy: Array, *inputs: Array) -> tuple[Array, ...]:
    """Each input's gradient, by central differences."""
    results = []
    for x in (copies := [np.array(each, np.float64) for each in inputs]):
        result = np.empty_like(x)
        for at in np.ndindex(x.shape):
            value = x[at]
            x[at] = value + _STEP
            above = np.array(function(*copies))
            x[at] = value - _STEP
            result[at] = np.sum(dy * (above - function(*copies))) / (2 * _STEP)
            x[at] = value
        results.append(result)
    return tuple(results)


def backward(function: Formula) -> Formula:
    """The formula of an operator that takes a gradient and then `function`'s inputs."""
    return lambda dy, *inputs: gradients(function, dy, *inputs)


def backward_of_first(function: Formula) -> Formula:
    """The same, for an operator that gives only the first input's gradient."""
    return lambda dy, x, *rest: gradients(lambda first: function(first, *rest), dy, x)


def softplus(x: Array) -> Any:
    return np.logaddexp(0, x)


def sigmoid(x: Array) -> Any:
    return np.exp(-softplus(-x))


def log_sum_exp(x: Array) -> Any:
    return np.logaddexp.reduce(x, -1, keepdims=True)


def log_softmax(x: Array) -> Any:
    return x - log_sum_exp(x)


def softmax(x: Array) -> Any:
    return np.exp(log_softmax(x))


def normalised(x: Array, axes: int | tuple[int, ...] = -1) -> tuple[Array, Array, Array]:
    """The values, the mean and the inverse of the deviation."""
    mean, scale = x.mean(axes, keepdims=True), (x.var(axes, keepdims=True) + EPSILON) ** -0.5
    return (x - mean) * scale, mean, scale


def layer_norm(x: Array, gamma: Array, beta: Array) -> Any:
    return normalised(x)[0] * gamma + beta


def by_channel(values: Array) -> Array:
    """One value for each channel, in the shape that broadcasts to images."""
    return values[:, None, None]


def batch_norm(x: Array, gamma: Array, beta: Array, mean: Array, variance: Array) -> Any:
    return (x - by_channel(mean)) * by_channel(gamma / np.sqrt(variance + EPSILON)) + by_channel(
        beta
    )


def padded(x: Array, axes: int, mode: Any, **options: Any) -> Any:
    """One element before each of the last axes, and two after."""
    return np.pad(x, [(0, 0)] * (x.ndim - axes) + [(1, 2)] * axes, mode, **options)


def nearest(x: Array) -> Array:
    """Twice as long in each axis after the channels."""
    for axis in range(2, x.ndim):
        x = x.repeat(2, axis)
    return x


def interpolated(x: Array, cubic: bool = False) -> Array:
    """As `nearest`, with the corners aligned."""
    for axis in range(2, x.ndim):
        length = x.shape[axis]
        places = np.linspace(0, length - 1, 2 * length)
        taps = np.arange(-2, length + 2)
        d = np.abs(places[:, None] - taps)
        near, far = (1.25 * d - 2.25) * d * d + 1, -0.75 * (((d - 5) * d + 8) * d - 4)
        weights = np.where(d < 1, near, far * (d < 2)) if cubic else np.maximum(1 - d, 0)
        x = np.moveaxis(np.tensordot(weights, x.take(taps, axis, mode="clip"), (1, axis)), 0, axis)
    return x


def windows(x: Array, sides: Sequence[int], stride: int, pad: int = 0) -> Array:
    """[sample, channel, place..., tap] for the axes after the channels."""
    x = np.pad(x, [(0, 0)] * 2 + [(pad, pad)] * len(sides))
    taps = [
        x[
            (
                ...,
                *(
                    slice(at, n - side + at + 1, stride)
                    for at, n, side in zip(tap, x.shape[2:], sides)
                ),
            )
        ]
        for tap in itertools.product(*map(range, sides))
    ]
    return np.stack(taps, -1)


def convolution(
    x: Array, w: Array, bias: Array | None = None, stride: int = 1, pad: int = 1
) -> Any:
    groups = x.shape[1] // w.shape[1]
    parts = zip(np.split(windows(x, w.shape[2:], stride, pad), groups, 1), np.split(w, groups))
    y = np.concatenate(
        [np.einsum("nc...t,fct->nf...", a, b.reshape(*b.shape[:2], -1)) for a, b in parts], 1
    )
    return y if bias is None else y + bias.reshape(-1, *[1] * (x.ndim - 2))


def changed(x: Array, where: Any, values: Any) -> Array:
    """A copy of x, after x[where] = values."""
    x = x.copy()
    x[where] = values
    return x


def added(x: Array, where: Any, values: Any) -> Array:
    x = x.copy()
    np.add.at(x, where, values)
    return x
