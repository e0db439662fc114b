"""Draws the tensors of a row's sample call, and judges what came of it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

from .host import Array
from .row import Derived, Output, Patterns, Row, Rule, Scalar, Tensor, Values

#: A rounding to bfloat16 is within this share of the value.
_ROUNDING = 2.0**-8
#: What a float32 kernel may add, and a protected product, as shares of the largest result.
_KERNEL_ERROR, _PRODUCT_ERROR = 2.0**-12, 2.0**-8


class Trial(NamedTuple):
    """One way of drawing a row's tensors."""

    #: Which of a tensor's `reach` scales it, or None for neither. Patterns come in another order.
    reach: int | None = None
    dtype: str = "bfloat16"

    def __str__(self) -> str:
        size = {None: "ordinary", 0: "large", 1: "small"}[self.reach]
        return f"{size} {self.dtype} values"


def numpy_type(dtype: str) -> Any:
    return np.dtype(ml_dtypes.bfloat16 if dtype == "bfloat16" else dtype)


def tensors_in(arguments: Sequence[Any]) -> Iterator[Tensor]:
    for argument in arguments:
        members = argument if isinstance(argument, list) else [argument]
        yield from (each for each in members if isinstance(each, Tensor))


def trials(row: Row) -> Iterator[Trial]:
    varies = any(
        isinstance(each, Patterns) or (isinstance(each, Values) and any(each.reach))
        for each in tensors_in(row.arguments)
    )
    for dtype in row.dtypes:
        yield from (Trial(reach, dtype) for reach in ((None, 0, 1) if varies else (None,)))


class Sample:
    def __init__(self, row: Row, trial: Trial) -> None:
        self.row, self.trial = row, trial
        self._random, self._drawn = np.random.default_rng(0), dict[Tensor, Array]()
        self._moves_bits = any(isinstance(each, Patterns) for each in tensors_in(row.arguments))
        #: The formula's result for each tensor that is written. None is not compared.
        self.expected = self._expected()

    def type_of(self, tensor: Tensor) -> str:
        return tensor.dtype or self.trial.dtype

    def stored(self, tensor: Tensor) -> Array:
        """An input, in its own type."""
        if tensor not in self._drawn:
            self._drawn[tensor] = self._draw(tensor)
        return self._drawn[tensor]

    def fault(self, results: Sequence[Array]) -> str | None:
        """What is wrong with the tensors that were written."""
        if self.row.holds is not None:
            is_plausible = self.row.holds(self._for_host(results[0]))
            return None if is_plausible else "the random values have another distribution"
        for number, (result, expected) in enumerate(zip(results, self.expected), start=1):
            if expected is None:
                continue
            # Where the shape depends on the data, a result fills the start of its tensor.
            got, expected = self._for_host(result).ravel()[: expected.size], expected.ravel()
            if got.size != expected.size:
                return f"result {number} has the shape {result.shape}"
            if (wrong := np.flatnonzero(~self._is_near(got, expected))).size:
                found = f"{got[wrong[0]]}, not {expected[wrong[0]]}"
                return f"element {wrong[0]} of result {number} is {found} ({wrong.size} wrong)"
        return None

    def _is_near(self, got: Array, expected: Array) -> Any:
        if self._moves_bits or got.dtype != np.float64:
            return got == expected
        # A gradient through MindSpore also has the roundings of its forward pass.
        is_rough = self.row.rule in (Rule.PRODUCT, Rule.COMPOSED) or self.row.is_gradient
        error = (_PRODUCT_ERROR if is_rough else _KERNEL_ERROR) * np.abs(expected).max()
        return np.abs(got - expected) <= _ROUNDING * np.abs(expected) + error

    def _expected(self) -> list[Array | None]:
        if self.row.host is None:
            return []
        read = [each for each in self.row.arguments if _is_read(each)]
        with np.errstate(all="ignore"):
            results = self.row.host(*map(self._as_argument, read))
        results = results if isinstance(results, tuple) else (results,)
        return [None if each is None else np.asarray(each) for each in results]

    def _as_argument(self, argument: Any) -> Any:
        if isinstance(argument, list):
            return list(map(self._as_argument, argument))
        if isinstance(argument, Tensor):
            return self._for_host(self.stored(argument))
        is_element = self._moves_bits or argument.role == "Element"
        number = np.array(argument.value, np.float32)
        return self._for_host(number.astype(numpy_type(self.trial.dtype)) if is_element else number)

    def _for_host(self, stored: Array) -> Array:
        if stored.dtype.kind in "biu":
            return stored
        return stored.view(f"u{stored.itemsize}") if self._moves_bits else stored.astype(np.float64)

    def _draw(self, tensor: Tensor) -> Any:
        size, dtype = math.prod(tensor.shape), numpy_type(self.type_of(tensor))
        if isinstance(tensor, Derived):
            return np.asarray(tensor.formula(*map(self._as_argument, tensor.of))).astype(dtype)
        if isinstance(tensor, Patterns):
            patterns = np.resize(self._random.permutation(2**16).astype(np.uint16), size)
            turned = np.roll(patterns[:: -1 if self.trial.reach == 0 else 1], self.trial.reach or 0)
            return turned.reshape(tensor.shape).view(dtype)
        assert isinstance(tensor, Values)
        places = (self._random.permutation(size) + self._random.uniform(0.3, 0.7, size)) / size
        values = tensor.low + (tensor.high - tensor.low) * places.reshape(tensor.shape)
        power = 0 if self.trial.reach is None else tensor.reach[self.trial.reach]
        return np.array(values * 2.0**power, ml_dtypes.bfloat16).astype(dtype)


def _is_read(argument: Any) -> bool:
    first = argument[0] if isinstance(argument, list) else argument
    return isinstance(first, (Tensor, Scalar)) and not isinstance(first, Output)
