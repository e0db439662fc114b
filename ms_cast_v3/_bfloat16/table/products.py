"""Products, convolutions and pooling, and the operators that a 310P lacks in every type."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from ..host import Array, added, convolution, gradients, softmax, windows
from ..row import (
    FLOAT32_OUT,
    FULL,
    OUT,
    Number,
    Output,
    Rule,
    Scalar,
    Values,
    entry,
    given,
    updated,
    widen,
)

_product = partial(entry, Rule.PRODUCT)
_composed = partial(entry, Rule.COMPOSED)

_MATH = Number(1, "int8_t")
_ALPHA, _BETA = Scalar(0.5), Scalar(2)
_LEFT, _RIGHT, _TERM = Values((5, 20), reach=FULL), Values((20, 7)), Values((5, 7), reach=FULL)
_LEFTS, _RIGHTS = Values((2, 5, 20), reach=FULL), Values((2, 20, 7))
_IMAGES, _FILTERS = Values((2, 4, 6, 6), reach=FULL), Values((6, 2, 3, 3))
_PLAIN_IMAGES, _POOLED = Values(_IMAGES.shape), Values((2, 4, 3, 3), reach=FULL)
_VOLUMES, _POOLED_VOLUMES = Values((1, 2, 4, 4, 4), reach=FULL), Values((1, 2, 2, 2, 2), reach=FULL)
# The strides, pads and dilations, and that the convolution is not transposed.
_GEOMETRY = ((1, 1), (1, 1), (1, 1), False, (0, 0))
# The sizes, strides and pads, and how a window at an edge counts.
_WINDOW = ((2, 2), (2, 2), (0, 0))
_EDGES = (False, True, 0)
_HEADS = Values((1, 2, 5, 16))
_WEIGHTS = Values((4, 16))


def _with_term(term: Array, left: Array, right: Array, beta: float, alpha: float) -> Any:
    return beta * term + alpha * left @ right


def _means(x: Array) -> Any:
    return windows(x, (2,) * (x.ndim - 2), 2).mean(-1)


def _maxima(x: Array) -> Any:
    return windows(x, (2, 2), 2).max(-1)


def _adamw(weight: Array, mean: Array, square: Array, gradient: Array, _: Array) -> Any:
    """The second step, with the settings of its row."""
    mean, square = 0.5 * mean + 0.5 * gradient, 0.75 * square + 0.25 * gradient**2
    change = mean / (1 - 0.5**2) / (np.sqrt(square / (1 - 0.75**2)) + 0.125)
    return weight - 0.25 * (change + 0.5 * weight), mean, square


ROWS = [
    _product("Matmul", _LEFTS, _RIGHT, OUT, _MATH, host=np.matmul),
    _product("Mm", _LEFT, _RIGHT, OUT, _MATH, host=np.matmul),
    _product("Mv", _LEFT, Values((20,)), OUT, _MATH, host=np.matmul),
    _product("BatchMatMul", _LEFTS, _RIGHTS, OUT, _MATH, host=np.matmul),
    _product(
        "Addmm", _TERM, _LEFT, _RIGHT, _BETA, _ALPHA, OUT, _MATH, host=_with_term, in_place=True
    ),
    _product(
        "Baddbmm",
        Values((2, 5, 7), reach=FULL),
        _LEFTS,
        _RIGHTS,
        _BETA,
        _ALPHA,
        OUT,
        _MATH,
        host=_with_term,
        in_place=True,
    ),
    _product(
        "Addbmm",
        _TERM,
        _LEFTS,
        _RIGHTS,
        _BETA,
        _ALPHA,
        OUT,
        _MATH,
        host=lambda term, a, b, beta, alpha: beta * term + alpha * (a @ b).sum(0),
        in_place=True,
    ),
    _product(
        "Addmv",
        Values((5,), reach=FULL),
        _LEFT,
        Values((20,)),
        _ALPHA,
        _BETA,
        OUT,
        _MATH,
        host=lambda term, a, b, alpha, beta: _with_term(term, a, b, beta, alpha),
    ),
    _product(
        "Einsum",
        [Values((1, 2, 3, 8), reach=FULL), Values((1, 2, 3, 5, 8))],
        "abcd,abced->abce",
        OUT,
        host=lambda operands: np.einsum("abcd,abced->abce", *operands),
    ),
    widen("Dot", Values((20,), reach=FULL), Values((20,)), OUT, host=np.dot),
    _product(
        "Convolution",
        _IMAGES,
        _FILTERS,
        Values((6,), reach=FULL),
        *_GEOMETRY,
        2,
        OUT,
        _MATH,
        host=convolution,
    ),
    _product(
        "ConvolutionBackward",
        Values((2, 6, 6, 6), reach=FULL),
        _PLAIN_IMAGES,
        _FILTERS,
        (6,),
        *_GEOMETRY,
        Number(2, "int"),
        (True, True, True),
        _MATH,
        OUT,
        OUT,
        OUT,
        host=lambda dy, x, w: gradients(convolution, dy, x, w, np.zeros(6)),
    ),
    _product(
        "ConvTbc",
        Values((6, 2, 4), reach=FULL),
        Values((3, 4, 5)),
        Values((5,), reach=FULL),
        1,
        OUT,
        _MATH,
        host=lambda x, w, bias: convolution(x.transpose(1, 2, 0), w.T, bias).transpose(2, 0, 1),
    ),
    _product("AvgPool2d", _IMAGES, *_WINDOW, *_EDGES, _MATH, OUT, host=_means),
    _product("AvgPool3d", _VOLUMES, (2,) * 3, (2,) * 3, (0,) * 3, *_EDGES, OUT, host=_means),
    _product(
        "AvgPool2dBackward",
        _POOLED,
        _PLAIN_IMAGES,
        *_WINDOW,
        *_EDGES,
        _MATH,
        OUT,
        host=partial(gradients, _means),
    ),
    widen("AdaptiveAvgPool2d", _IMAGES, (3, 3), OUT, host=_means),
    widen("AdaptiveAvgPool3d", _VOLUMES, (2, 2, 2), OUT, host=_means),
    _product(
        "AdaptiveAvgPool2dBackward", _POOLED, _PLAIN_IMAGES, OUT, host=partial(gradients, _means)
    ),
    _product(
        "AdaptiveAvgPool3dBackward",
        _POOLED_VOLUMES,
        Values(_VOLUMES.shape),
        OUT,
        host=partial(gradients, _means),
    ),
    _product(
        "MaxPool2dWithMask",
        _IMAGES,
        *_WINDOW,
        (1, 1),
        False,
        OUT,
        Output((2, 4, 4, 64), dtype="int8"),
        host=lambda x: (_maxima(x), None),
    ),
    _composed(
        "MaxPool2dWithMaskBackward",
        Values((1, 2, 3, 3), reach=FULL),
        Values((1, 2, 6, 6)),
        given(np.zeros((1, 2, 4, 64)), "int8"),
        *_WINDOW,
        (1, 1),
        False,
        OUT,
        host=lambda dy, x, _: gradients(_maxima, dy, x),
    ),
    _composed(
        "FlashAttentionScore",
        _HEADS,
        Values(_HEADS.shape),
        Values(_HEADS.shape, reach=FULL),
        None,
        None,
        None,
        given(np.triu(np.ones((5, 5)), 1), "bool"),
        (),
        0.25,
        1.0,
        5,
        5,
        2,
        "BNSD",
        0,
        0,
        *[Output((1, 2, 5, 8), dtype=FLOAT32_OUT.dtype)] * 2,
        None,
        OUT,
        host=lambda q, k, v, mask: (None, None, softmax(q @ k.swapaxes(2, 3) / 4 - 1e9 * mask) @ v),
    ),
    _composed(
        "EmbeddingDenseBackward",
        Values((4, 16), reach=FULL),
        given([2, 0, 2, 3]),
        Number(5, "uint64_t"),
        Number(2**64 - 1, "uint64_t"),
        False,
        OUT,
        host=lambda dy, at: added(np.zeros((5, 16)), at, dy),
    ),
    _composed(
        "ApplyAdamWV2",
        updated(_WEIGHTS),
        updated(_WEIGHTS),
        updated(Values((4, 16), low=0.1)),
        None,
        _WEIGHTS,
        given([1], "float32"),
        *(Number(each, "float") for each in (0.25, 0.5, 0.75, 0.5, 0.125)),
        False,
        False,
        host=_adamw,
    ),
]
