"""Times one case, and the MindSpore operators that a user would otherwise call for it."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from math import prod

import mindspore as ms
import numpy as np
from mindspore import mint, ops

from .._core.formats import max_exponent
from .._core.table import TYPES
from .._mindspore.internals import device_target, synchronize
from .._mindspore.tensors import MS_TYPES
from .._ops.cast import cast_v3
from .._ops.fmod import fmod, fmod_
from .._ops.scaled_cast import scaled_cast
from ._cases import ROW_LENGTH, SCALAR_DIVISOR, Case, Cast, Fmod, Scaled, scale_shape
from ._comparison import numbers_as, operand

_Call = Callable[[], ms.Tensor]

# Long enough to hide the cost of waiting for the device.
_ROUND_SECONDS = 0.02
_MOST_CALLS_A_ROUND = 50
_COLUMNS = 1024
_BLOCK = (128, 128)
_TO_WHOLE = {"floor": ops.floor, "ceil": ops.ceil, "trunc": ops.trunc, "rint": ops.round}


class Timer:
    """With `once`, a round is a single call."""

    def __init__(self, elements: int, rounds: int, once: bool) -> None:
        self._elements, self._rounds, self._once = elements, rounds, once
        self._inputs: dict[str, ms.Tensor] = {}

    def measure(self, case: Case) -> tuple[float, float | None, str | None]:
        """Our GB/s, and either the built-in's or why there is none: "refused" or "none"."""
        ours, built_in, size = self._calls(case)
        our_rate = size / self._seconds(ours) / 1e9
        if built_in is None:
            return our_rate, None, "none"
        try:
            return our_rate, size / self._seconds(built_in) / 1e9, None
        except (RuntimeError, TypeError, ValueError):
            return our_rate, None, "refused"

    def _calls(self, case: Case) -> tuple[_Call, _Call | None, int]:
        """Ours, the built-in's, and the bytes that each must read and write."""
        if isinstance(case, Fmod):
            return self._fmod(case)
        if isinstance(case, Scaled):
            return self._scaled(case)
        assert isinstance(case, Cast)
        return self._cast(case)

    def _cast(self, case: Cast) -> tuple[_Call, _Call | None, int]:
        if case.src not in self._inputs:
            self._inputs = {case.src: self._tensor(case.src, (self._elements,), 0, 100)}
        x, dtype = self._inputs[case.src], MS_TYPES[case.dst]
        size = self._elements * (TYPES[case.src].bytes + TYPES[case.dst].bytes)
        options = (dtype, case.round_mode, case.saturate)
        return partial(cast_v3, x, *options, src_type=_carried(case.src)), _built_in(case, x), size

    def _scaled(self, case: Scaled) -> tuple[_Call, _Call | None, int]:
        shape = (max(self._elements // _COLUMNS, 1), min(self._elements, _COLUMNS))
        x, dtype = self._tensor(case.src, shape, 0, 100), MS_TYPES[case.dst]
        scale = self._tensor("float32", scale_shape(case.form, shape, _BLOCK), 1, 10)
        block, src_type = _BLOCK if case.form == "block" else None, _carried(case.src)
        ours = partial(
            scaled_cast, x, scale, dtype, block=block, src_type=src_type, saturate=case.saturate
        )

        def built_in() -> ms.Tensor:
            return ops.cast(mint.mul(ops.cast(x, ms.float32), scale), dtype)

        size = x.nbytes + scale.nbytes + x.size * TYPES[case.dst].bytes
        return ours, None if block or src_type or case.saturate else built_in, size

    def _fmod(self, case: Fmod) -> tuple[_Call, _Call, int]:
        shape: tuple[int, ...] = (self._elements,)
        if case.form == "broadcast":
            shape = (max(self._elements // ROW_LENGTH, 1), ROW_LENGTH)
        x = self._tensor(case.dtype, shape, 0, 100)
        other = SCALAR_DIVISOR
        if case.form != "scalar":
            other = self._tensor(case.dtype, shape[-1:], 1, 10)
        size = x.nbytes * (3 if case.form in ("tensor", "in-place") else 2)
        if case.form == "in-place":
            return lambda: fmod_(x, other), lambda: x.copy_(mint.fmod(x, other)), size
        return lambda: fmod(x, other), lambda: mint.fmod(x, other), size

    @staticmethod
    def _tensor(dtype: str, shape: tuple[int, ...], low: int, high: int) -> ms.Tensor:
        numbers = np.random.default_rng(low).random(prod(shape), np.float32) * (high - low) + low
        tensor, _ = operand(numbers_as(numbers, dtype).reshape(shape), dtype)
        return tensor.to("Ascend") if device_target() == "Ascend" else tensor

    def _seconds(self, call: _Call) -> float:
        _mean_seconds(call, 1)  # The first call compiles and allocates.
        calls = 1
        if not self._once:
            calls += min(int(_ROUND_SECONDS / _mean_seconds(call, 1)), _MOST_CALLS_A_ROUND)
        return min(_mean_seconds(call, calls) for _ in range(self._rounds))


def _carried(dtype: str) -> str | None:
    return dtype if TYPES[dtype].carrier else None


def _mean_seconds(call: _Call, calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        call()
    if device_target() == "Ascend":
        ms.runtime.synchronize()
    else:
        synchronize()
    return (time.perf_counter() - start) / calls


def _built_in(case: Cast, x: ms.Tensor) -> _Call | None:
    """Round, clamp, then cast. None where no such chain does the same job."""
    to_whole = _TO_WHOLE.get(case.round_mode or "") if TYPES[case.dst].is_integer else None
    if case.src == case.dst or _carried(case.src) or (case.round_mode and to_whole is None):
        return None
    limits = _shared_range(case.src, case.dst) if case.saturate else None
    # The CPU's rounding and clamping operators do not take bfloat16.
    widen = case.src == "bfloat16" and device_target() == "CPU" and bool(to_whole or limits)

    def call() -> ms.Tensor:
        wide = ops.cast(x, ms.float32) if widen else x
        whole = to_whole(wide) if to_whole else wide
        return ops.cast(ops.clamp(whole, *limits) if limits else whole, MS_TYPES[case.dst])

    return call


def _shared_range(src: str, dst: str) -> tuple[float, float] | None:
    """The limits to clamp to, as numbers of the source's kind; None if bool is involved."""
    if "bool" in (src, dst):
        return None
    lows, highs = zip(_range(src), _range(dst))
    number = float if TYPES[src].is_float else int
    return number(max(lows)), number(min(highs))


def _range(dtype: str) -> tuple[int, int]:
    row = TYPES[dtype]
    if row.is_integer:
        return -(2**row.digits) if row.kind == "signed" else 0, 2**row.digits - 1
    largest = (2**row.digits - 1) << (max_exponent(dtype) + 1 - row.digits)
    return -largest, largest
