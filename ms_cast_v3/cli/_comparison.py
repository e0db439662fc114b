"""Runs one case through MindSpore and through the portable CPU kernel, and compares the bits."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from .._core import cpu, patterns
from .._core.bits import Bits, bits_type
from .._core.table import TYPES
from .._mindspore.tensors import to_bits, to_tensor
from .._ops.cast import cast_v3
from .._ops.fmod import fmod, fmod_
from ._cases import ROW_LENGTH, SCALAR_DIVISOR, Case, Cast, Fmod

# Views that begin and end inside a 32-byte block, which a 310P cannot copy in part.
_SHORT_VIEWS = (slice(0, 1), slice(1, 8), slice(3, 70))
# Inputs beyond this many repeat: more would only cost memory.
_MOST_DRAWS = 2**22
# Room for every pair of special values among fmod's operands.
_SPECIAL_PAIRS = 2**14

_Trial = tuple[list[Bits], Bits, Bits]  # The inputs, the expected result, and the device's.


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

    def __str__(self) -> str:
        given = " and ".join(f"{bits} ({value})" for bits, value in zip(self.inputs, self.values))
        return (
            f"input {given} gave {self.got}, expected {self.expected} "
            f"(element {self.index} of {self.length}; {self.wrong} wrong)"
        )


class Comparer:
    """Holds the inputs of the last source type, since cases come sorted by it."""

    def __init__(self, elements: int, seed: int) -> None:
        self._elements, self._seed = elements, seed
        self._patterns: dict[str, Bits] = {}

    def first_mismatch(self, case: Case) -> Mismatch | None:
        trials = self._cast(case) if isinstance(case, Cast) else self._fmod(case)
        for inputs, expected, got in trials:
            if got.shape != expected.shape or got.dtype != expected.dtype:
                raise ValueError(f"the result has shape {got.shape} and {got.itemsize}-byte items")
            wrong = np.flatnonzero(got != expected)
            # Which NaN comes out is left open.
            wrong = wrong[
                ~(_is_nan(got.flat[wrong], case.dst) & _is_nan(expected.flat[wrong], case.dst))
            ]
            if wrong.size:
                index = int(wrong[0])
                given = [np.broadcast_to(each, got.shape).flat[index] for each in inputs]
                return Mismatch(
                    inputs=[_hex(bits) for bits in given],
                    values=[str(_values(np.array([bits]), case.src)[0]) for bits in given],
                    expected=_hex(expected.flat[index]),
                    got=_hex(got.flat[index]),
                    index=index,
                    length=got.size,
                    wrong=wrong.size,
                )
        return None

    def _cast(self, case: Cast) -> Iterator[_Trial]:
        if case.src not in self._patterns:
            edges = patterns.patterns(case.src, self._seed, count=0)
            spare = min(max(self._elements - edges.size, self._elements // 4), _MOST_DRAWS)
            (x,) = self._arranged(patterns.patterns(case.src, self._seed, count=spare))
            self._patterns = {case.src: x}
        x = self._patterns[case.src]
        with _portable():
            expected = cpu.cast(
                x, case.src, case.dst, round_mode=case.round_mode, saturate=case.saturate
            )
        tensor = to_tensor(x, case.src)
        yield [x], expected, to_bits(cast_v3(tensor, case.dst, case.round_mode, case.saturate))
        for view in _SHORT_VIEWS if case.group == "cast" else ():
            if view.stop <= x.size:
                yield [x[view]], expected[view], to_bits(cast_v3(tensor[view], case.dst))

    def _fmod(self, case: Fmod) -> Iterator[_Trial]:
        count = min(max(self._elements - _SPECIAL_PAIRS, self._elements // 2, 1), _MOST_DRAWS)
        x, other = self._arranged(*patterns.fmod_operands(case.dtype, self._seed, count))
        yield _fmod_trial(case, x, other)
        # One huge quotient or special value takes its whole tile off the kernels' short path.
        random = np.random.default_rng(self._seed)
        signs = random.choice((-1, 1), count) if TYPES[case.dtype].kind != "unsigned" else 1
        x = numbers_as(random.uniform(0, 127, count) * signs, case.dtype)
        other = numbers_as(random.uniform(1, 20, count), case.dtype)
        yield _fmod_trial(case, *self._arranged(x, other))

    def _arranged(self, *arrays: Bits) -> list[Bits]:
        """The arrays shuffled alike, and cut or repeated to the wanted length."""
        order = np.random.default_rng(self._seed).permutation(arrays[0].size)[: self._elements]
        return [np.resize(array[order], self._elements) for array in arrays]


def _fmod_trial(case: Fmod, x: Bits, other: Bits) -> _Trial:
    if case.form == "broadcast":
        other = other[:ROW_LENGTH]
        x = x[: x.size - x.size % other.size].reshape(-1, other.size)
    elif case.form == "scalar":
        other = numbers_as(np.array([SCALAR_DIVISOR]), case.dtype)
    with _portable():
        expected = cpu.fmod(x, other, case.dtype)
    divisor = SCALAR_DIVISOR if case.form == "scalar" else to_tensor(other, case.dtype)
    tensor = to_tensor(x, case.dtype)
    if case.form == "in-place":
        fmod_(tensor, divisor)
    else:
        tensor = fmod(tensor, divisor)
    return [x, other], expected, to_bits(tensor)


def numbers_as(numbers: Bits, dtype: str) -> Bits:
    """The patterns of NumPy numbers, converted to `dtype`."""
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
    if dtype == "bfloat16":
        return (bits.astype(np.uint32) << 16).view(np.float32)
    return bits.view(dtype)


def _is_nan(bits: Bits, dtype: str) -> Bits:
    return np.isnan(_values(bits, dtype)) if TYPES[dtype].is_float else np.zeros(bits.shape, bool)


def _hex(bits: np.generic) -> str:
    return f"0x{bits.item():0{2 * bits.itemsize}x}"
