"""Finds out whether a network's activations fit in float16."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import mindspore as ms
from mindspore import Tensor, nn

from ._autograd import running
from ._cells import cell_paths
from ._changes import changes_of
from ._explain import FLOAT16_ONLY, is_product
from ._magnitudes import Magnitudes, Meter, float_tensors
from ._trial import trial_run
from ._upcasts import watching_upcasts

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
        width = max(4, *(len(_label(cell)) for cell in shown))
        lines = [verdict, f"{'cell':{width}}  {'largest':>10}  {'overflow':>9}  {'vanish':>9}"]
        lines += [
            f"{_label(cell):{width}}  {cell.largest:10.5g}  "
            f"{100 * cell.overflow:8.3g}%  {100 * cell.vanish:8.3g}%"
            for cell in shown
        ]
        if len(shown) < len(self.cells):
            lines.append(f"and {len(self.cells) - len(shown)} more in .cells")
        if origin := next((cell for cell in self.cells if cell.operator), None):
            lines.append(f"The operator {origin.operator} of {_label(origin)} is a cause.")
        return "\n".join(lines)


def _label(cell: CellRange) -> str:
    return cell.name or "(network)"


def check_float16(network: nn.Cell, /, *inputs: Any, **keywords: Any) -> Float16Report:
    """Run one batch, and report how each cell would fare in float16.

    A plain network is judged as if it were moved to float16: every operator's result counts, but
    for arithmetic that the network itself casts to float32. In a prepared network, only the
    products that `amp` does not protect count. Masks of -1e9 or `finfo.min` are no overflow.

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
    cells = {id(cell): (path, cell) for path, cell in reversed(cell_paths(network))}
    watcher = _Watcher()
    with ExitStack() as stack:
        stack.enter_context(trial_run(network))
        for path, cell in cells.values():
            enter = partial(watcher.enter, _Tally(path, cell))
            stack.callback(cell.register_forward_pre_hook(enter, with_kwargs=True).remove)
            stack.callback(cell.register_forward_hook(watcher.leave).remove)
        stack.enter_context(watching_upcasts(watcher.upcast))
        with watcher:
            network(*inputs, **keywords)

    ranges = tuple(tally.as_range() for tally in watcher.returned if tally.saw_floats)
    if not ranges:
        raise ValueError("no cell took or returned a float value; is the batch empty?")
    return Float16Report(ranges, prepared=changes_of(network) is not None)


class _Tally:
    """All the calls of one cell."""

    def __init__(self, path: str, cell: nn.Cell) -> None:
        self.path = path
        self.changes = changes_of(cell)
        self.edges = self.inside = Magnitudes()
        self.worst_share = 0.0
        self.operator: str | None = None

    @property
    def saw_floats(self) -> bool:
        return bool(self.edges.size or self.inside.size)

    def add_edges(self, meter: Meter, value: Any) -> None:
        for tensor in float_tensors(value):
            self.edges = self.edges.plus(meter.measure(tensor, narrowed=self.changes is None))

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


class _Watcher(ms.MsDispatchMode):
    """Gives each operator's results to the innermost cell that is running."""

    def __init__(self) -> None:
        super().__init__()
        self.returned: dict[_Tally, None] = {}
        # For each running cell, its tensors that would be float32, by address. They are held so
        # that no other tensor gets that address.
        self._running: list[tuple[_Tally, dict[int, Tensor]]] = []
        self._meter, self._busy = Meter(), False

    def enter(self, tally: _Tally, cell: nn.Cell, args: Any, kwargs: Any) -> None:
        self._running.append((tally, {}))
        with self._unwatched():
            tally.add_edges(self._meter, (args, kwargs))

    def leave(self, cell: nn.Cell, args: Any, result: Any) -> None:
        tally, _ = self._running.pop()
        with self._unwatched():
            tally.add_edges(self._meter, result)
        self.returned.setdefault(tally)

    def upcast(self, source: Tensor, result: Tensor, is_named: bool) -> Tensor:
        if self._busy or not self._running or self._running[-1][0].changes:
            return result
        tally, wide = self._running[-1]
        with self._unwatched():
            was_wide = _is_among(source, wide)
            becomes_wide = is_named or source.dtype in (ms.float16, ms.bfloat16)
            if was_wide != becomes_wide:
                result = result * 1  # The same tensor cannot be both.
            if becomes_wide:
                wide[result.data_ptr()] = result
            elif was_wide:
                tally.add_inside("Cast", self._meter.measure(result))
        return result

    def __ms_dispatch__(self, operator: Any, arguments: Any, keywords: Any = None) -> Any:
        result = operator(*arguments, **(keywords or {}))
        watched = self._running and not self._busy and running.get() is None
        if watched and not operator.name.startswith(_UNINITIALISED):
            with self._unwatched():
                self._judge(operator.name, (arguments, keywords), float_tensors(result))
        return result

    def _judge(self, name: str, arguments: Any, results: list[Tensor]) -> None:
        tally, wide = self._running[-1]
        operands = float_tensors(arguments)
        # A 310P runs a float32 product in float16 all the same, unless `amp` protects it.
        multiplies = is_product(name) and not (tally.changes and tally.changes.excluded)
        is_narrow = multiplies or name.startswith(FLOAT16_ONLY)
        if not is_narrow and (tally.changes or any(_is_among(each, wide) for each in operands)):
            if not tally.changes:
                wide.update((each.data_ptr(), each) for each in results if each.dtype == ms.float32)
            results = [each for each in results if each.dtype == ms.float16]
        elif multiplies or "Norm" in name:  # Here a huge operand is no mask.
            adds_a_mask = any(word in name.lower() for word in _ADD_A_MASK)
            for each in operands:
                tally.add_inside(name, self._meter.measure(each, masks=adds_a_mask))
        for each in results[:1]:  # Further ones are indices, statistics or scratch memory.
            tally.add_inside(name, self._meter.measure_result(each, arguments))

    @contextmanager
    def _unwatched(self) -> Iterator[None]:
        self._busy = True
        try:
            yield
        finally:
            self._busy = False


def _is_among(tensor: Tensor, tensors: dict[int, Tensor]) -> bool:
    return bool(tensors) and tensor.data_ptr() in tensors
