"""Sums, statistics, extremes and sorting."""

from __future__ import annotations

import numpy as np

from ..host import log_sum_exp
from ..row import (
    BOOL_OUT,
    DIVISOR,
    INDICES_OUT,
    LARGE,
    MID,
    OUT,
    TYPE,
    Output,
    Scalar,
    X,
    Y,
    derived,
    given,
    widen,
)

_ROWS = ((1,), False)  # the axes, and whether they are kept
_UNBIASED = ((1,), 1, False)
_SPARSE = given([[0, 1e-30, 0], [1, -1e30, 2], [0, 0, 0]], None, "In")

ROWS = [
    widen("ReduceSum", X, *_ROWS, TYPE, OUT, host=lambda x: x.sum(1)),
    widen("Mean", X, *_ROWS, TYPE, OUT, host=lambda x: x.mean(1)),
    widen("Prod", DIVISOR, TYPE, OUT, host=np.prod),
    widen("ProdDim", DIVISOR, 1, False, TYPE, OUT, host=lambda x: x.prod(1)),
    widen("Cumsum", X, 1, TYPE, OUT, host=lambda x: x.cumsum(1)),
    widen("LogSumExp", LARGE, (1,), True, OUT, host=log_sum_exp),
    widen("Norm", MID, Scalar(2), *_ROWS, OUT, host=lambda x, p: np.linalg.norm(x, p, 1)),
    widen(
        "LinalgVectorNorm",
        MID,
        Scalar(2),
        *_ROWS,
        TYPE,
        OUT,
        host=lambda x, p: np.linalg.norm(x, p, 1),
    ),
    widen("VarCorrection", MID, *_UNBIASED, OUT, host=lambda x: x.var(1, ddof=1)),
    widen("VarMean", MID, *_UNBIASED, OUT, OUT, host=lambda x: (x.var(1, ddof=1), x.mean(1))),
    widen("Std", MID, *_UNBIASED, OUT, host=lambda x: x.std(1, ddof=1)),
    widen(
        "StdMeanCorrection", MID, *_UNBIASED, OUT, OUT, host=lambda x: (x.std(1, ddof=1), x.mean(1))
    ),
    widen("Max", X, OUT, host=np.max),
    widen("Min", X, OUT, host=np.min),
    widen("Amax", X, *_ROWS, OUT, host=lambda x: x.max(1)),
    widen("Amin", X, *_ROWS, OUT, host=lambda x: x.min(1)),
    widen("ArgMax", X, 1, False, INDICES_OUT, host=lambda x: x.argmax(1)),
    widen("ArgMin", X, 1, False, INDICES_OUT, host=lambda x: x.argmin(1)),
    widen("MaxDim", X, 1, False, OUT, INDICES_OUT, host=lambda x: (x.max(1), x.argmax(1))),
    widen("MinDim", X, 1, False, OUT, INDICES_OUT, host=lambda x: (x.min(1), x.argmin(1))),
    widen("Sort", X, False, 1, False, OUT, INDICES_OUT, host=lambda x: (np.sort(x), np.argsort(x))),
    widen(
        "Topk",
        X,
        3,
        1,
        True,
        True,
        OUT,
        INDICES_OUT,
        host=lambda x: (-np.sort(-x)[:, :3], np.argsort(-x)[:, :3]),
    ),
    widen(
        "SearchSorted",
        derived(lambda x: np.sort(x[0]), Y),
        Y,
        False,
        False,
        None,
        INDICES_OUT,
        host=np.searchsorted,
    ),
    widen(
        "Cummax",
        X,
        1,
        OUT,
        Output(X.shape, dtype="int64"),
        host=lambda x: (np.maximum.accumulate(x, 1), None),
    ),
    widen(
        "Cummin",
        X,
        1,
        OUT,
        Output(X.shape, dtype="int64"),
        host=lambda x: (np.minimum.accumulate(x, 1), None),
    ),
    widen("Median", X, OUT, host=lambda x: np.sort(x, None)[31]),
    widen(
        "MedianDim",
        X,
        1,
        False,
        OUT,
        INDICES_OUT,
        host=lambda x: (np.sort(x)[:, 7], np.argsort(x)[:, 7]),
    ),
    widen(
        "Kthvalue",
        X,
        3,
        1,
        False,
        OUT,
        INDICES_OUT,
        host=lambda x: (np.sort(x)[:, 2], np.argsort(x)[:, 2]),
    ),
    widen("Trace", X, OUT, host=np.trace),
    widen("All", _SPARSE, *_ROWS, BOOL_OUT, host=lambda x: x.all(1)),
    widen("Any", _SPARSE, *_ROWS, BOOL_OUT, host=lambda x: x.any(1)),
    widen("Equal", X, X, BOOL_OUT, host=lambda x, y: [np.array_equal(x, y)]),
    widen("Nonzero", _SPARSE, Output((9, 2), "Sized", "int64"), host=np.argwhere),
    widen("NonzeroV2", _SPARSE, Output((2, 9), "Sized", "int64"), host=lambda x: np.argwhere(x).T),
]
