"""Activations, softmax, and their gradients."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..host import Array, backward, backward_of_first, erf, log_softmax, sigmoid, softmax, softplus
from ..row import FULL, LARGE, OUT, SHARE, Output, Scalar, Values, X, Y, derived, widen

_SELU_SCALE, _SELU_ALPHA = 1.0507009873554805, 1.6732632423543772
_SLOPE, _ONE = Scalar(0.2), Scalar(1)
_EDGE, _LOW_EDGE = Scalar(0.3, "Element"), Scalar(-0.7, "Element")
_SLOPES = Values((16,), low=0.1, high=0.5)
_HALF = Values((4, 8), reach=FULL)
_WIDE = Values((4, 16), low=-4.1, high=4.1)


def _silu(x: Array) -> Any:
    return x * sigmoid(x)


def _gelu(x: Array) -> Any:
    return x * (1 + erf(x / np.sqrt(2))) / 2


def _gelu_by_tanh(x: Array) -> Any:
    return x * sigmoid(2 * np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))


def _mish(x: Array) -> Any:
    return x * np.tanh(softplus(x))


def _elu(x: Array, alpha: float, scale: float, inner: float) -> Any:
    return scale * np.where(x > 0, x, alpha * np.expm1(np.minimum(x, 0) * inner))


def _selu(x: Array) -> Any:
    return _elu(x, _SELU_ALPHA, _SELU_SCALE, 1)


def _leaky(x: Array, slope: Any) -> Any:
    return np.where(x > 0, x, x * slope)


def _hard_sigmoid(x: Array) -> Any:
    return np.clip(x / 6 + 0.5, 0, 1)


def _glu(x: Array) -> Any:
    return x[:, :8] * sigmoid(x[:, 8:])


def _swiglu(x: Array) -> Any:
    return _silu(x[:, :8]) * x[:, 8:]


ROWS = [
    widen("Relu", X, OUT, host=lambda x: np.maximum(x, 0), in_place=True),
    widen(
        "Threshold",
        X,
        _EDGE,
        _SLOPE,
        OUT,
        host=lambda x, edge, low: np.where(x > edge, x, low),
        in_place=True,
    ),
    widen("ThresholdBackward", X, Y, _EDGE, OUT, host=lambda dy, x, edge: dy * (x > edge)),
    widen("LeakyRelu", X, _SLOPE, OUT, host=_leaky),
    widen("LeakyReluBackward", X, Y, _SLOPE, False, OUT, host=backward_of_first(_leaky)),
    widen("Prelu", X, _SLOPES, OUT, host=_leaky),
    widen("PreluBackward", X, Y, _SLOPES, OUT, OUT, host=backward(_leaky)),
    widen("Hardtanh", LARGE, _LOW_EDGE, _EDGE, OUT, host=np.clip, in_place=True),
    widen(
        "HardtanhBackward",
        X,
        Y,
        _LOW_EDGE,
        _EDGE,
        OUT,
        host=lambda dy, x, low, high: dy * (low < x) * (x < high),
    ),
    widen("Hardsigmoid", _WIDE, OUT, host=_hard_sigmoid),
    widen("HardsigmoidBackward", X, _WIDE, OUT, host=backward(_hard_sigmoid)),
    widen("Hardswish", LARGE, OUT, host=lambda x: x * _hard_sigmoid(x)),
    widen("Hardshrink", X, _EDGE, OUT, host=lambda x, edge: x * (abs(x) > edge)),
    widen("Softshrink", X, _SLOPE, OUT, host=lambda x, edge: x - np.clip(x, -edge, edge)),
    widen("SoftshrinkBackward", X, Y, _SLOPE, OUT, host=lambda dy, x, edge: dy * (abs(x) > edge)),
    widen("Sigmoid", LARGE, OUT, host=sigmoid, in_place=True),
    widen("SigmoidBackward", X, SHARE, OUT, host=lambda dy, y: dy * y * (1 - y)),
    widen("Tanh", LARGE, OUT, host=np.tanh, in_place=True),
    widen("TanhBackward", X, SHARE, OUT, host=lambda dy, y: dy * (1 - y * y)),
    widen("Silu", LARGE, OUT, host=_silu),
    widen("SiluBackward", X, Y, OUT, host=backward(_silu)),
    widen("Gelu", LARGE, OUT, host=_gelu_by_tanh),
    widen("GeluBackward", X, Y, OUT, host=backward(_gelu_by_tanh)),
    widen("GeluV2", LARGE, 0, OUT, host=_gelu),
    widen("GeluBackwardV2", X, Y, "none", OUT, host=backward(_gelu)),
    widen("Mish", LARGE, OUT, host=_mish),
    widen("MishBackward", X, Y, OUT, host=backward(_mish)),
    widen("Elu", LARGE, _SLOPE, _ONE, _ONE, OUT, host=_elu, in_place=True),
    widen(
        "EluBackward",
        X,
        _SLOPE,
        _ONE,
        _ONE,
        False,
        Y,
        OUT,
        host=lambda dy, alpha, scale, inner, x: dy * np.where(x > 0, 1, alpha * np.exp(x)),
    ),
    widen("Selu", LARGE, OUT, host=_selu),
    widen(
        "SeluBackward",
        X,
        derived(_selu, Y),
        OUT,
        host=lambda dy, y: dy * np.where(y > 0, _SELU_SCALE, y + _SELU_SCALE * _SELU_ALPHA),
    ),
    widen("Softplus", LARGE, _ONE, Scalar(20), OUT, host=lambda x, *_: softplus(x)),
    widen("SoftplusBackward", X, Y, _ONE, Scalar(20), OUT, host=lambda dy, x, *_: dy * sigmoid(x)),
    widen(
        "LogSigmoidForward", LARGE, OUT, Output(LARGE.shape), host=lambda x: (-softplus(-x), None)
    ),
    widen(
        "LogSigmoidBackward",
        X,
        Y,
        derived(lambda x: np.exp(-abs(x)), Y),
        OUT,
        host=lambda dy, x, _: dy * sigmoid(-x),
    ),
    widen("Glu", LARGE, -1, OUT, host=_glu),
    widen("GluBackward", _HALF, Y, -1, OUT, host=backward(_glu)),
    widen("SwiGlu", LARGE, -1, OUT, host=_swiglu),
    widen("SwiGluGrad", _HALF, Y, -1, OUT, host=backward(_swiglu)),
    widen("Softmax", LARGE, -1, OUT, host=softmax),
    widen(
        "SoftmaxBackward",
        X,
        derived(softmax, Y),
        -1,
        OUT,
        host=lambda dy, y: y * (dy - (dy * y).sum(-1, keepdims=True)),
    ),
    widen("LogSoftmax", LARGE, -1, OUT, host=log_softmax),
    widen(
        "LogSoftmaxBackward",
        X,
        derived(log_softmax, Y),
        -1,
        OUT,
        host=lambda dy, y: dy - np.exp(y) * dy.sum(-1, keepdims=True),
    ),
]
