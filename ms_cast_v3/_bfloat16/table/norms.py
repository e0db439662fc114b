"""Normalising layers, and their gradients."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..host import EPSILON, Array, batch_norm, by_channel, gradients, layer_norm, normalised
from ..row import (
    FLOAT32_OUT,
    FULL,
    MID,
    OUT,
    SQUARED,
    Output,
    Values,
    X,
    Y,
    derived,
    updated,
    widen,
)

_GAMMA, _BETA = Values((16,)), Values((16,))
_IMAGES = (2, 4, 2, 4)
_IMAGE, _PLAIN_IMAGE = Values(_IMAGES, reach=SQUARED), Values(_IMAGES)
_IMAGE_GRADIENT = Values(_IMAGES, reach=FULL)
_SCALES, _SHIFTS, _MEANS = Values((4,)), Values((4,)), Values((4,))
_VARIANCES = Values((4,), low=0.5)
_ONES = np.ones(4)
_GROUPS = (2, 4, 8, 2)  # samples, channels, pixels and groups
_ALL_THREE = ((True, True, True), OUT, OUT, OUT)


def _rms_scale(x: Array) -> Any:
    return ((x * x).mean(-1, keepdims=True) + EPSILON) ** -0.5


def _rms_norm(x: Array, gamma: Array) -> Any:
    return x * _rms_scale(x) * gamma


def _group_norm(x: Array, gamma: Array = _ONES, beta: Array = _ONES) -> tuple[Array, ...]:
    values, mean, scale = normalised(x.reshape(2, 2, -1))
    return (
        values.reshape(x.shape) * by_channel(gamma) + by_channel(beta),
        mean[..., 0],
        scale[..., 0],
    )


def _training_batch_norm(x: Array, gamma: Array, beta: Array, mean: Array, variance: Array) -> Any:
    axes = (0, 2, 3)
    y = batch_norm(x, gamma, beta, x.mean(axes), x.var(axes))
    running = 0.9 * mean + 0.1 * x.mean(axes), 0.9 * variance + 0.1 * x.var(axes, ddof=1)
    return *running, y, x.mean(axes), None


ROWS = [
    widen(
        "LayerNorm",
        MID,
        (16,),
        _GAMMA,
        _BETA,
        EPSILON,
        OUT,
        FLOAT32_OUT,
        FLOAT32_OUT,
        host=lambda x, gamma, beta: (layer_norm(x, gamma, beta), *normalised(x)[1:]),
    ),
    widen(
        "LayerNormBackward",
        X,
        Y,
        (16,),
        derived(lambda x: normalised(x)[1], Y, dtype="float32"),
        derived(lambda x: normalised(x)[2], Y, dtype="float32"),
        _GAMMA,
        _BETA,
        *_ALL_THREE,
        host=lambda dy, x, _, __, gamma, beta: gradients(layer_norm, dy, x, gamma, beta),
    ),
    widen(
        "RmsNorm",
        MID,
        _GAMMA,
        EPSILON,
        OUT,
        FLOAT32_OUT,
        host=lambda x, gamma: (_rms_norm(x, gamma), _rms_scale(x)),
    ),
    widen(
        "AddRmsNorm",
        MID,
        Y,
        _GAMMA,
        EPSILON,
        OUT,
        FLOAT32_OUT,
        OUT,
        host=lambda x, y, gamma: (_rms_norm(x + y, gamma), _rms_scale(x + y), x + y),
    ),
    widen(
        "RmsNormGrad",
        X,
        Y,
        derived(_rms_scale, Y, dtype="float32"),
        _GAMMA,
        OUT,
        FLOAT32_OUT,
        host=lambda dy, x, _, gamma: gradients(_rms_norm, dy, x, gamma),
    ),
    widen(
        "GroupNorm", _IMAGE, _SCALES, _SHIFTS, *_GROUPS, EPSILON, OUT, OUT, OUT, host=_group_norm
    ),
    widen(
        "GroupNormBackward",
        _IMAGE_GRADIENT,
        _PLAIN_IMAGE,
        derived(lambda x: _group_norm(x)[1], _PLAIN_IMAGE, dtype="float32"),
        derived(lambda x: _group_norm(x)[2], _PLAIN_IMAGE, dtype="float32"),
        _SCALES,
        *_GROUPS,
        *_ALL_THREE,
        host=lambda dy, x, _, __, gamma: gradients(
            lambda *three: _group_norm(*three)[0], dy, x, gamma, gamma
        ),
    ),
    widen(
        "BatchNorm",
        _IMAGE,
        _SCALES,
        _SHIFTS,
        updated(_MEANS),
        updated(_VARIANCES),
        True,
        0.1,
        EPSILON,
        OUT,
        OUT,
        Output((4,)),
        host=_training_batch_norm,
    ),
    widen(
        "BatchNormBackward",
        _IMAGE_GRADIENT,
        _PLAIN_IMAGE,
        _SCALES,
        _MEANS,
        _VARIANCES,
        _MEANS,
        _VARIANCES,
        False,
        EPSILON,
        *_ALL_THREE,
        host=lambda dy, x, gamma, mean, variance, *_: gradients(
            lambda a, b, c: batch_norm(a, b, c, mean, variance), dy, x, gamma, gamma
        ),
    ),
]
