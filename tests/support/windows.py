"""Convolutions, pooling and attention in float64 NumPy. They share no code with the package."""

import itertools

import numpy as np


def _taps(sizes, outputs, stride, dilation):
    """For each element of a window: its index, and the inputs that it meets in a padded tensor."""
    for tap in itertools.product(*map(range, sizes)):
        spans = zip(tap, outputs)
        yield (
            tap,
            (..., *(slice(i * dilation, i * dilation + n * stride, stride) for i, n in spans)),
        )


def _padded(x, axes, pad, fill=0.0):
    """With `pad` before each axis, and more than any window needs after it."""
    ends = [(0, 0)] * (x.ndim - axes) + [(pad, pad + 8)] * axes
    inside = (..., *(slice(pad, pad + length) for length in x.shape[-axes:]))
    return np.pad(x.astype(np.float64), ends, constant_values=fill), inside


def convolution(x, w, dy, stride, pad, dilation=1):
    """The result, in the shape of `dy`, and the gradients of `x` and of `w`."""
    groups = x.shape[1] // w.shape[1]
    padded, inside = _padded(x, x.ndim - 2, pad)
    y, dx, dw = np.zeros(dy.shape), np.zeros(padded.shape), np.zeros(w.shape)
    dy = dy.astype(np.float64).reshape(len(x), groups, len(w) // groups, -1)
    for tap, met in _taps(w.shape[2:], y.shape[2:], stride, dilation):
        inputs = padded[met].reshape(len(x), groups, w.shape[1], -1)
        weights = w[(..., *tap)].astype(np.float64).reshape(groups, -1, w.shape[1])
        y += (weights @ inputs).reshape(y.shape)
        dx[met] += (weights.swapaxes(1, 2) @ dy).reshape(dx[met].shape)
        dw[(..., *tap)] = (dy @ inputs.swapaxes(2, 3)).sum(0).reshape(w.shape[:2])
    return y, dx[inside], dw


def pooling(kind, x, dy, size, stride, pad):
    """The result and the gradient. An average counts the padding."""
    axes = x.ndim - 2
    padded, inside = _padded(x, axes, pad, -np.inf if kind == "max" else 0.0)
    places = [met for _, met in _taps([size] * axes, dy.shape[2:], stride, 1)]
    windows = np.stack([padded[met] for met in places])
    dx = np.zeros(padded.shape)
    for index, met in enumerate(places):
        dx[met] += dy * (windows.argmax(0) == index) if kind == "max" else dy / len(places)
    return windows.max(0) if kind == "max" else windows.mean(0), dx[inside]


def attention(query, key, value, mask, scale):
    """The result and the log of each softmax's sum, for [batch, head, position, feature]."""
    key, value = (each.repeat(query.shape[1] // key.shape[1], 1) for each in (key, value))
    scores = np.where(mask, -np.inf, query.astype(np.float64) @ key.swapaxes(2, 3) * scale)
    total = np.logaddexp.reduce(scores, -1, keepdims=True)
    return np.exp(scores - total) @ value, total[..., 0]
