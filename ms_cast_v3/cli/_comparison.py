"""Runs one case through MindSpore and through the portable CPU kernel, and compares the bits."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import mindspore as ms
import numpy as np

from .._core import cpu, patterns
from .._core.bits import Bits, bits_type
from .._core.table import TYPES
from .._mindspore.tensors import MS_TYPES, to_bits, to_tensor
from .._ops.cast import cast_v3
from .._ops.fmod import fmod, fmod_
from .._ops.scaled_cast import scaled_cast
from . import _assumptions
from ._cases import ROW_LENGTH, SCALAR_DIVISOR, CannName, Cast, Exact, Fmod, Scaled, scale_shape

_WHOLE = slice(None)
# Views that begin and end inside a 32-byte block, which a 310P cannot copy in part.
_SHORT_VIEWS = (slice(0, 1), slice(1, 8), slice(3, 70))
# The length of the tensor that they are taken from.
_SHORT = 96
# Inputs beyond this many repeat: more would only cost memory.
_MOST_DRAWS = 2**22
# Room for every pair of special values among fmod's operands.
_SPECIAL_PAIRS = 2**14
# Rows that are not whole 32-byte blocks, and blocks that leave ragged edges.
_LONG_COLUMNS, _SHORT_COLUMNS = 301, 7
_LONG_BLOCK, _SHORT_BLOCK = (4, 128), (2, 3)


class _Trial(NamedTuple):
    #: Each input's type and patterns. They broadcast to the results.
    inputs: list[tuple[str, Bits]]
    expected: Bits
    got: Bits
    view: slice


@dataclass(frozen=True)
class Mismatch:
    """The first wrong element of a call on `length` elements. Patterns are in hexadecimal."""

    inputs: list[str]
    values: list[str]
    expected: str
    got: str
    index: int
    length: int
    wrong: int
    #: On a chip, the assumption about it that has proved false, if any.
    assumption: str | None

    def __str__(self) -> str:
        given = " and ".join(f"{bits} ({value})" for bits, value in zip(self.inputs, self.values))
        return (
            f"input {given} gave {self.got}, expected {self.expected} "
            f"(element {self.index} of {self.length}; {self.wrong} wrong)"
        )


class Comparer:
    """Holds the inputs of the last source type, since cases come sorted by it."""

    def __init__(self, elements: int, seed: int, on_chip: bool) -> None:
        self._elements, self._seed, self._on_chip = elements, seed, on_chip
        self._patterns: dict[str, Bits] = {}
        self._views = (_WHOLE, *(view for view in _SHORT_VIEWS if view.stop < elements))

    def first_mismatch(self, case: Exact) -> Mismatch | None:
        for trial in self._trials(case):
            got, expected = trial.got, trial.expected
            if got.shape != expected.shape or got.dtype != expected.dtype:
                raise ValueError(f"the result has shape {got.shape} and {got.itemsize}-byte items")
            wrong = np.flatnonzero(got != expected)
            values = [_values(each.flat[wrong], case.dst) for each in (got, expected)]
            wrong = wrong[~(np.isnan(values[0]) & np.isnan(values[1]))]  # Any NaN will do.
            if wrong.size:
                return self._mismatch(case, trial, wrong)
        return None

    def _mismatch(self, case: Exact, trial: _Trial, wrong: Bits) -> Mismatch:
        got, expected = trial.got.flat[wrong], trial.expected.flat[wrong]
        given = [
            (dtype, np.broadcast_to(bits, trial.got.shape).flat[wrong])
            for dtype, bits in trial.inputs
        ]
        assumption = None
        if self._on_chip and trial.view != _WHOLE:  # The same values were right in a long tensor.
            assumption = _assumptions.PARTIAL_BLOCKS
        elif self._on_chip and not isinstance(case, CannName):
            assumption = ", and that ".join(self._contradicted) or None
        return Mismatch(
            inputs=[_hex(bits[0]) for _, bits in given],
            values=[str(_values(bits[:1], dtype)[0]) for dtype, bits in given],
            expected=_hex(expected[0]),
            got=_hex(got[0]),
            index=int(wrong[0]),
            length=trial.got.size,
            wrong=wrong.size,
            assumption=assumption,
        )

    @cached_property
    def _contradicted(self) -> list[str]:
        return _assumptions.contradicted()

    def _trials(self, case: Exact) -> Iterator[_Trial]:
        if isinstance(case, Fmod):
            for x, other in self._fmod_operands(case.dtype):
                yield from (_fmod_trial(case, x, other, view) for view in self._views)
        elif isinstance(case, Scaled):
            for x, scales in self._scaled_operands(case.src):
                yield from (_scaled_trial(case, x, scales, view) for view in self._views)
        else:
            yield from (_cast_trial(case, self._inputs(case.src), view) for view in self._views)

    def _inputs(self, dtype: str) -> Bits:
        if dtype not in self._patterns:
            edges = patterns.patterns(dtype, self._seed, count=0)
            spare = min(max(self._elements - edges.size, self._elements // 4), _MOST_DRAWS)
            (x,) = self._arranged(patterns.patterns(dtype, self._seed, count=spare))
            self._patterns = {dtype: x}
        return self._patterns[dtype]

    def _fmod_operands(self, dtype: str) -> Iterator[list[Bits]]:
        count = min(max(self._elements - _SPECIAL_PAIRS, self._elements // 2, 1), _MOST_DRAWS)
        yield self._arranged(*patterns.fmod_operands(dtype, self._seed, count))
        # One huge quotient or special value takes its whole tile off the kernels' short path.
        random = np.random.default_rng(self._seed)
        signs = random.choice((-1, 1), count) if TYPES[dtype].kind != "unsigned" else 1
        x = numbers_as(random.uniform(0, 127, count) * signs, dtype)
        yield self._arranged(x, numbers_as(random.uniform(1, 20, count), dtype))

    def _scaled_operands(self, dtype: str) -> Iterator[list[Bits]]:
        """Any patterns; then ordinary values, for the short paths, by any scale and by 2^n."""
        count = min(self._elements, _MOST_DRAWS)
        yield [self._inputs(dtype), patterns.draws("float32", self._seed + 1, count)]
        random = np.random.default_rng(self._seed)
        (x,) = self._arranged(numbers_as(random.uniform(-127, 127, count), dtype))
        yield [x, numbers_as(random.uniform(0.01, 20, count), "float32")]
        yield [x, numbers_as(2.0 ** random.integers(-20, 9, count), "float32")]

    def _arranged(self, *arrays: Bits) -> list[Bits]:
        """The arrays shuffled alike, and cut or repeated to the wanted length."""
        order = np.random.default_rng(self._seed).permutation(arrays[0].size)[: self._elements]
        return [np.resize(array[order], self._elements) for array in arrays]


def operand(bits: Bits, dtype: str) -> tuple[ms.Tensor, dict[str, str]]:
    """A tensor, and the `src_type` that it needs: FP8 is held as uint8, as weights are."""
    carrier = TYPES[dtype].carrier
    return to_tensor(bits, carrier or dtype), {"src_type": dtype} if carrier else {}


def _viewed(bits: Bits, dtype: str, view: slice) -> tuple[ms.Tensor, dict[str, str]]:
    tensor, src_type = operand(bits if view == _WHOLE else bits[:_SHORT], dtype)
    return tensor if view == _WHOLE else tensor[view], src_type


def _in_rows(view: slice, length: int, columns: int) -> tuple[slice, tuple[int, int]]:
    """The view cut to whole rows, and their shape."""
    first, last, _ = view.indices(length)
    columns = min(columns, last - first)
    rows = (last - first) // columns
    return slice(first, first + rows * columns), (rows, columns)


def _cast_trial(case: Cast | CannName, x: Bits, view: slice) -> _Trial:
    tensor, src_type = _viewed(x, case.src, view)
    mode, saturate = (case.round_mode, case.saturate) if isinstance(case, Cast) else (None, False)
    with _portable():
        expected = cpu.cast(x[view], case.src, case.dst, round_mode=mode, saturate=saturate)
    if isinstance(case, Cast):
        result = cast_v3(tensor, case.dst, mode, saturate, **src_type)
    elif case.form == "astype":
        result = tensor.astype(MS_TYPES[case.dst])
    else:  # A tensor that has never been on the chip would be copied to on the host.
        result = cast_v3(to_tensor(np.zeros_like(expected), case.dst), case.dst)
        result.copy_(tensor.to("Ascend") if view == _WHOLE else tensor)
    return _Trial([(case.src, x[view])], expected, to_bits(result), view)


def _scaled_trial(case: Scaled, x: Bits, scales: Bits, view: slice) -> _Trial:
    long = view == _WHOLE
    rows, shape = _in_rows(view, x.size, _LONG_COLUMNS if long else _SHORT_COLUMNS)
    sides = _LONG_BLOCK if long else _SHORT_BLOCK
    block = sides if case.form == "block" else None
    scale = np.resize(scales, scale_shape(case.form, shape, sides))
    matrix = x[rows].reshape(shape)
    tensor, src_type = operand(matrix, case.src) if long else _viewed(x, case.src, rows)
    with _portable():
        expected = cpu.scaled_cast(
            matrix, case.src, scale.view(np.float32), case.dst, block=block, saturate=case.saturate
        )
    result = scaled_cast(
        tensor.reshape(shape),
        to_tensor(scale, "float32"),
        case.dst,
        block=block,
        saturate=case.saturate,
        **src_type,
    )
    if block:
        scale = scale.repeat(block[0], 0).repeat(block[1], 1)[: shape[0], : shape[1]]
    return _Trial([(case.src, matrix), ("float32", scale)], expected, to_bits(result), view)


def _fmod_trial(case: Fmod, x: Bits, other: Bits, view: slice) -> _Trial:
    dtype, long = case.dtype, view == _WHOLE
    if case.form == "in-place":
        whole = _WHOLE if long else slice(_SHORT)
        return _in_place_trial(dtype, x[whole], other[whole], view)
    if case.form == "broadcast":
        rows, shape = _in_rows(view, x.size, ROW_LENGTH)
        tensor = to_tensor(x[rows], dtype) if long else _viewed(x, dtype, rows)[0]
        x, other, tensor = x[rows].reshape(shape), other[: shape[1]], tensor.reshape(shape)
        divisor = to_tensor(other, dtype)
    elif case.form == "scalar":
        tensor, divisor = _viewed(x, dtype, view)[0], SCALAR_DIVISOR
        x, other = x[view], numbers_as(np.array([SCALAR_DIVISOR]), dtype)
    else:
        tensor, divisor = (_viewed(each, dtype, view)[0] for each in (x, other))
        x, other = x[view], other[view]
    with _portable():
        expected = cpu.fmod(x, other, dtype)
    return _Trial([(dtype, x), (dtype, other)], expected, to_bits(fmod(tensor, divisor)), view)


def _in_place_trial(dtype: str, x: Bits, other: Bits, view: slice) -> _Trial:
    """The view's neighbours are compared too: they share its first and last blocks."""
    expected, tensor = x.copy(), to_tensor(x, dtype)
    with _portable():
        expected[view] = cpu.fmod(x[view], other[view], dtype)
    fmod_(tensor if view == _WHOLE else tensor[view], _viewed(other, dtype, view)[0])
    return _Trial([(dtype, x), (dtype, other)], expected, to_bits(tensor), view)


def numbers_as(numbers: Bits, dtype: str) -> Bits:
    """The patterns of NumPy numbers, converted to `dtype`."""
    if TYPES[dtype].carrier:  # Nothing casts to FP8. These codes are finite in both formats.
        return np.array(np.abs(numbers) % 120 + 128 * (numbers < 0), np.uint8)
    if dtype == "bfloat16":
        return cpu.cast(numbers.astype(np.float32), "float32", dtype)
    return numbers.astype(dtype).view(bits_type(dtype))


@contextmanager
def _portable() -> Iterator[None]:
    """On the CPU target, MindSpore then runs other code than the reference does."""
    chosen = cpu.variant()
    cpu.set_variant("portable")
    try:
        yield
    finally:
        cpu.set_variant(chosen)


def _values(bits: Bits, dtype: str) -> Bits:
    if dtype == "bfloat16" or TYPES[dtype].carrier:
        with _portable():
            return cpu.cast(bits, dtype, "float32").view(np.float32)
    return bits.view(dtype)


def _hex(bits: np.generic) -> str:
    return f"0x{bits.item():0{2 * bits.itemsize}x}"
