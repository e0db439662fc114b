"""Finds out whether a network's activations fit in float16."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

import mindspore as ms
from mindspore import Parameter, Tensor, nn

from ..._core.text import table
from .._cells import preparation_of
from .magnitudes import Magnitudes, Meter, count_false_masks
from .upcasts import watching_casts
from .watcher import Watcher, can_be_protected, float_tensors, is_pooling, is_product

_ROWS_PRINTED = 10
# Products that take an additive mask as one of their operands.
_ADD_A_MASK = ("attention", "baddbmm")
# Their results hold whatever was in memory.
_UNINITIALISED = ("Empty", "NewEmpty")


@dataclass(frozen=True)
class CellRange:
    """The float values that entered or left one cell, or that its own operators made."""

    #: The cell's path, as `exclude` takes it. The network's own is empty.
    name: str
    #: The largest finite magnitude, masks aside.
    largest: float
    #: The share of its inputs and outputs that float16 turns into infinity, or that is NaN or +inf
    #: already. If there is none, that share of the worst tensor inside.
    overflow: float
    #: The share of its inputs and outputs that is not zero, and that float16 turns into zero.
    vanish: float
    #: The first of its own operators to overflow, if the values that entered it all fitted.
    operator: str | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Float16Report:
    """What `check_float16` found. Printing it shows the verdict and the cells most at risk."""

    #: Every cell that saw a float, in the order in which they first returned.
    cells: tuple[CellRange, ...]
    #: Whether the network is prepared, so that only what `amp` leaves in float16 was judged.
    prepared: bool = False

    @property
    def safe(self) -> bool:
        """Whether nothing overflows on this batch."""
        return not any(cell.overflow for cell in self.cells)

    def __str__(self) -> str:
        verdict = "float16 holds every activation of this batch."
        if not self.safe:
            first = next(cell for cell in self.cells if cell.overflow)
            verdict = f"float16 overflows on this batch, first at {_label(first)}."
        elif self.prepared:
            verdict = "As it is prepared, the network holds every activation of this batch."
        largest = sorted(self.cells, key=lambda cell: (-cell.overflow, -cell.largest))
        shown = largest[:_ROWS_PRINTED]
        faintest = max(self.cells, key=lambda cell: cell.vanish)
        if faintest.vanish and faintest not in shown:
            shown.append(faintest)
        header = ("cell", "largest", "overflow", "vanish")
        lines = [verdict, *table(header, lambda: map(_row, shown), text_columns=1)]
        if len(shown) < len(self.cells):
            lines.append(f"and {len(self.cells) - len(shown)} more in .cells")
        if origin := next((cell for cell in self.cells if cell.operator), None):
            lines.append(f"The operator {origin.operator} of {_label(origin)} is a cause.")
        return "\n".join(lines)


def _label(cell: CellRange) -> str:
    return cell.name or "(network)"


def _row(cell: CellRange) -> tuple[str, str, str, str]:
    overflow, vanish = (f"{100 * share:.3g}%" for share in (cell.overflow, cell.vanish))
    return _label(cell), f"{cell.largest:.5g}", overflow, vanish


def check_float16(network: nn.Cell, /, *inputs: Any, **keywords: Any) -> Float16Report:
    """Run one batch, and report how each cell would fare in float16.

    A plain network is judged as if it were moved to float16: every operator's result counts, but
    for arithmetic that the network itself casts to float32. In a prepared network, only float16
    tensors and fused products count. Masks of -1e9 or `finfo.min` are no overflow.

    The network runs eagerly, whatever the mode, and in the types that it has now: for the true
    magnitudes, check it before moving it to float16. Its running statistics are put back.

    Args:
        network: a Cell, prepared or not.
        inputs, keywords: what to call it with.

    Example:
        >>> network = nn.Dense(2, 1, weight_init="ones", has_bias=False)
        >>> report = amp.check_float16(network, Tensor([[40000.0, 40000.0]]))
        >>> report.safe, report.cells[0].largest
        (False, 80000.0)
    """
    prepared = preparation_of(network) is not None
    watcher = _Ranges(prepared)
    with nullcontext() if prepared else watching_casts(watcher):
        watcher.watch(network, inputs, keywords)
    ranges = tuple(tally.as_range() for tally in watcher.returned if tally.saw_floats)
    if not ranges:
        raise ValueError("no cell took or returned a float value; is the batch empty?")
    return Float16Report(ranges, prepared)


class _Tally:
    """All the calls of one cell."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.edges = self.inside = Magnitudes()
        self.worst_share = 0.0
        self.operator: str | None = None

    @property
    def saw_floats(self) -> bool:
        return bool(self.edges.size or self.inside.size)

    def add_edges(self, meter: Meter, value: Any, *, narrowed: bool) -> None:
        for tensor in float_tensors(value):
            self.edges = self.edges.plus(meter.measure(tensor, narrowed=narrowed))

    def add_inside(self, operator: str, seen: Magnitudes) -> None:
        self.inside = self.inside.plus(seen)
        if seen.overflowed:
            if not (self.worst_share or self.edges.overflowed):
                self.operator = operator
            self.worst_share = max(self.worst_share, seen.overflowed / seen.size)

    def as_range(self) -> CellRange:
        size, largest = self.edges.size or 1, max(self.edges.largest, self.inside.largest)
        overflow = self.edges.overflowed / size or self.worst_share
        return CellRange(self.path, largest, overflow, self.edges.vanished / size, self.operator)


class _Ranges(Watcher):
    """Gives each operator's results to the innermost cell that is running."""

    def __init__(self, prepared: bool) -> None:
        super().__init__()
        self.returned: dict[_Tally, None] = {}
        self._prepared, self._meter = prepared, Meter()
        self._tallies: dict[str, _Tally] = {}
        # For each running cell, its tensors that would be float32, by address. They are held so
        # that no other tensor gets that address.
        self._wide: list[dict[int, Tensor]] = []

    @property
    def _tally(self) -> _Tally:
        path, _ = self.running[-1]
        return self._tallies.setdefault(path, _Tally(path))

    def entered(self, inputs: Any) -> None:
        self._wide.append({})
        self._tally.add_edges(self._meter, inputs, narrowed=not self._prepared)

    def leaving(self, result: Any) -> None:
        self._wide.pop()
        self._tally.add_edges(self._meter, result, narrowed=not self._prepared)
        self.returned.setdefault(self._tally)

    def is_wide(self, tensor: Tensor) -> bool:
        wide = self._wide[-1] if self._wide else {}
        return bool(wide) and not isinstance(tensor, Parameter) and tensor.data_ptr() in wide

    def cast(self, source: Tensor, result: Tensor, becomes_wide: bool) -> Tensor:
        was_wide = self.is_wide(source)
        if was_wide != becomes_wide:
            result = result * 1  # The same tensor cannot be both.
        if becomes_wide:
            self._wide[-1][result.data_ptr()] = result
        elif was_wide:
            self._tally.add_inside("Cast", self._meter.measure(result))
        return result

    def launched(self, operator: str, arguments: Any, result: Any) -> None:
        if operator.startswith(_UNINITIALISED):
            return
        tally, operands, results = self._tally, float_tensors(arguments), float_tensors(result)
        # A 310P runs these in float16 whatever their type, unless they are protected.
        is_narrow = is_product(operator) or is_pooling(operator)
        is_narrow &= not (self._prepared and can_be_protected(operator))
        if not is_narrow and (self._prepared or any(map(self.is_wide, operands))):
            if not self._prepared:
                wide = (each for each in results if each.dtype == ms.float32)
                self._wide[-1].update((each.data_ptr(), each) for each in wide)
            results = [each for each in results if each.dtype == ms.float16]
        elif is_product(operator) or "Norm" in operator:  # Here a huge operand is no mask.
            adds_a_mask = any(word in operator.lower() for word in _ADD_A_MASK)
            for each in operands:
                tally.add_inside(operator, self._meter.measure(each, masks=adds_a_mask))
        for each in results[:1]:  # Further ones are indices, statistics or scratch memory.
            seen = self._meter.measure_result(each, arguments)
            false_masks = count_false_masks(operator, arguments, each)
            tally.add_inside(operator, seen._replace(overflowed=max(seen.overflowed, false_masks)))
