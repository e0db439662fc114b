"""Operators that copy, fill, join, split and index.

Each takes the narrowest type in which a 310P's AI Core has it, by CANN's list of kernels and the
entries' own checks.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from ..host import added, changed
from ..row import (
    BITS,
    FLOAT32_OUT,
    FULL,
    MORE_BITS,
    OUT,
    Number,
    Output,
    Patterns,
    Rule,
    Scalar,
    Values,
    X,
    Z,
    entry,
    given,
    updated,
    widen,
)

_recipe = partial(entry, Rule.RECIPE)
_view = partial(entry, Rule.VIEW)
_as_int32 = partial(entry, Rule.VIEW_AS_INT32)
_as_float32 = partial(entry, Rule.VIEW_AS_FLOAT32)

_SIDE = BITS.shape[0]
_PLACES = np.arange(_SIDE)
_SHUFFLED = _PLACES * 77 % _SIDE
_ORDER = given(_SHUFFLED)
_GRID = given((_SHUFFLED[:, None] + _PLACES) % _SIDE)
_CHECKS = (_PLACES[:, None] + _PLACES) % 2 == 0
_MASK = given(_CHECKS, "bool")
_LOWEST = Scalar(-3.3895313892515355e38)
_REPLACE = Number(0, "int64_t", adds=True)
_FEW = given([2, 0, 2, 3])

ROWS = [
    _recipe("Cast", X, Number(0, "int"), FLOAT32_OUT, host=np.copy),
    _recipe("InplaceCopy", OUT, BITS, host=np.copy),
    _recipe("Expand", BITS, (2, *BITS.shape), OUT, host=lambda x: np.stack([x, x])),
    _recipe("InplaceZero", OUT, host=lambda: np.zeros((4, 6))),
    _recipe("InplaceOne", OUT, host=lambda: np.ones((3, 5))),
    _recipe("InplaceFillScalar", OUT, _LOWEST, host=lambda value: np.full((4, 6), value)),
    _recipe(
        "InplaceFillTensor",
        OUT,
        Values((), low=1, reach=FULL),
        host=lambda value: np.full((3, 5), value),
    ),
    _view("Permute", BITS, (1, 0), OUT, host=np.transpose),
    _view("Cat", [BITS, MORE_BITS], 1, OUT, host=np.hstack),
    _view("Stack", [BITS, MORE_BITS], 0, OUT, host=np.stack),
    _as_float32(
        "SplitTensor",
        BITS,
        Number(128, "uint64_t"),
        1,
        [OUT, OUT],
        host=lambda x: (*np.hsplit(x, 2),),
    ),
    _as_float32(
        "SplitWithSize", BITS, (56, 200), 1, [OUT, OUT], host=lambda x: (*np.hsplit(x, [56]),)
    ),
    _as_int32("Slice", BITS, 1, 1, _SIDE, 2, OUT, host=lambda x: x[:, 1::2]),
    _view("Flip", BITS, (1,), OUT, host=np.fliplr),
    _as_int32("Roll", BITS, (3,), (1,), OUT, host=lambda x: np.roll(x, 3, 1)),
    _view("Triu", BITS, 1, OUT, host=lambda x: np.triu(x, 1)),
    _view("Tril", BITS, 1, OUT, host=lambda x: np.tril(x, 1)),
    _view("Repeat", BITS, (1, 2), OUT, host=lambda x: np.tile(x, 2)),
    _view("RepeatInterleave", BITS, given([2]), 2 * _SIDE**2, OUT, host=np.repeat),
    _view("RepeatInterleaveInt", BITS, 2, 2 * _SIDE**2, OUT, host=lambda x: x.repeat(2)),
    _view("RepeatInterleaveIntWithDim", BITS, 2, 0, 2 * _SIDE, OUT, host=lambda x: x.repeat(2, 0)),
    _view(
        "RepeatInterleaveWithDim",
        BITS,
        given(_PLACES % 2 + 1),
        0,
        _SIDE * 3 // 2,
        OUT,
        host=lambda x, counts: x.repeat(counts, 0),
    ),
    _view("Embedding", BITS, _ORDER, OUT, host=lambda x, at: x[at]),
    _view("IndexSelect", BITS, 1, _ORDER, OUT, host=lambda x, at: x[:, at]),
    _view("GatherV2", BITS, 1, _ORDER, OUT, host=lambda x, at: x[:, at]),
    _view("Gather", BITS, 1, _GRID, OUT, host=lambda x, at: np.take_along_axis(x, at, 1)),
    _as_int32(
        "GatherNd", BITS, given(_SHUFFLED[:, None]), False, OUT, host=lambda x, at: x[at[:, 0]]
    ),
    _as_int32("Index", BITS, [_ORDER], OUT, host=lambda x, at: x[at[0]]),
    _view("MaskedSelect", BITS, _MASK, Output((_SIDE**2,), "Sized"), host=lambda x, mask: x[mask]),
    _as_int32("SWhere", _MASK, BITS, MORE_BITS, OUT, host=np.where),
    _as_int32("InplaceMaskedFillScalar", updated(BITS), _MASK, _LOWEST, host=changed),
    _as_int32("InplaceMaskedFillTensor", updated(BITS), _MASK, Patterns(()), host=changed),
    _view(
        "InplaceMaskedScatter",
        updated(BITS),
        _MASK,
        MORE_BITS,
        host=lambda x, mask, values: changed(x, mask, values.ravel()[: mask.sum()]),
    ),
    _as_int32(
        "IndexPutImpl",
        updated(BITS),
        [_ORDER],
        MORE_BITS,
        Number(False, "bool", adds=True),
        False,
        host=lambda x, at, values: changed(x, at[0], values),
    ),
    _as_int32("InplaceIndexCopy", updated(BITS), 0, _ORDER, MORE_BITS, host=changed),
    _as_int32(
        "IndexFillTensor",
        BITS,
        0,
        (3, 5),
        _LOWEST,
        OUT,
        host=lambda x, value: changed(x, [3, 5], value),
    ),
    _as_int32(
        "Scatter",
        BITS,
        1,
        _GRID,
        MORE_BITS,
        _REPLACE,
        OUT,
        host=lambda x, at, values: changed(x, (_PLACES[:, None], at), values),
        in_place=True,
    ),
    _as_int32(
        "ScatterValue",
        BITS,
        1,
        given(_SHUFFLED[:, None]),
        _LOWEST,
        _REPLACE,
        OUT,
        host=lambda x, at, value: changed(x, (_PLACES[:, None], at), value),
        in_place=True,
    ),
    _recipe(
        "ScatterAdd",
        X,
        0,
        given(np.arange(64).reshape(4, 16) % 3),
        Z,
        OUT,
        host=lambda x, at, terms: added(x, (at, np.arange(16)), terms),
    ),
    widen("Take", X, given([5, 63, 0]), OUT, host=np.take),
    widen("Diag", X, 1, OUT, host=lambda x: np.diag(x, 1)),
    widen(
        "OneHot",
        given([2, 0, 3]),
        Number(4, "int"),
        Values((), low=1),
        Values((), high=0),
        -1,
        OUT,
        host=lambda at, on, off: np.where(np.eye(4)[at], on, off),
    ),
    widen(
        "IndexAdd",
        X,
        0,
        _FEW,
        Z,
        Scalar(0.5),
        OUT,
        host=lambda x, at, terms, a: added(x, at, a * terms),
    ),
]
