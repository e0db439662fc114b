"""Finds out whether a network's activations fit in float16."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor, nn

from .._core.losses import cast_counting
from .._ops.cast import in_type
from ._cells import cell_paths
from ._trial import trial_run

_FLOATS = (ms.float16, ms.bfloat16, ms.float32)
_ROWS_PRINTED = 10


@dataclass(frozen=True)
class CellRange:
    """The float values that entered or left one cell."""

    #: The cell's path, as `exclude` takes it. The network's own is empty.
    name: str
    #: The largest finite magnitude.
    largest: float
    #: The share that float16 turns into infinity, or that is NaN or +inf already.
    overflow: float
    #: The share that is not zero, and that float16 turns into zero.
    vanish: float


@dataclass(frozen=True)
class Float16Report:
    """What `check_float16` found. Printing it shows the verdict and the cells most at risk."""

    #: Every cell that saw a float, in the order in which they first returned.
    cells: tuple[CellRange, ...]

    @property
    def safe(self) -> bool:
        """Whether nothing overflows on this batch."""
        return not any(cell.overflow for cell in self.cells)

    def __str__(self) -> str:
        verdict = "float16 holds every activation of this batch."
        if not self.safe:
            first = next(cell for cell in self.cells if cell.overflow)
            verdict = f"float16 overflows on this batch, first at {_label(first)}."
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
        return "\n".join(lines)


def _label(cell: CellRange) -> str:
    return cell.name or "(network)"


def check_float16(network: nn.Cell, /, *inputs: Any, **keywords: Any) -> Float16Report:
    """Run one batch, and report how each cell's inputs and outputs would fare in float16.

    The network runs eagerly, whatever the mode, and in the types that it has now: for the true
    magnitudes, check it before moving it to float16. Its running statistics are put back.

    Args:
        network: a Cell, prepared or not.
        inputs, keywords: what to call it with.

    Example:
        >>> report = amp.check_float16(model, token_ids)
        >>> report.safe, max(cell.largest for cell in report.cells)
    """
    cells = {id(cell): (path, cell) for path, cell in reversed(cell_paths(network))}
    returned: dict[str, _Tally] = {}

    def before(tally: _Tally, cell: nn.Cell, args: Any, kwargs: Any) -> None:
        tally.add((args, kwargs))

    def after(path: str, tally: _Tally, cell: nn.Cell, args: Any, result: Any) -> None:
        tally.add(result)
        returned.setdefault(path, tally)

    with ExitStack() as stack:
        stack.enter_context(trial_run(network))
        for path, cell in cells.values():
            tally = _Tally()
            hook = cell.register_forward_pre_hook(partial(before, tally), with_kwargs=True)
            stack.callback(hook.remove)
            stack.callback(cell.register_forward_hook(partial(after, path, tally)).remove)
        network(*inputs, **keywords)

    ranges = tuple(tally.as_range(path) for path, tally in returned.items() if tally.count)
    if not ranges:
        raise ValueError("no cell took or returned a float value; is the batch empty?")
    return Float16Report(ranges)


class _Tally:
    def __init__(self) -> None:
        self.count = self.overflowed = self.vanished = 0
        self.largest = 0.0

    def add(self, value: Any) -> None:
        for tensor in _float_tensors(value):
            values = np.ascontiguousarray(in_type(tensor, ms.float32).asnumpy())
            _, lost = cast_counting(values.view(np.uint32), "float32", "float16")
            # Minus infinity is how masks are written, and float16 holds it.
            infinite = np.count_nonzero(np.isposinf(values)) if lost.infinite else 0
            self.count += values.size
            self.overflowed += lost.overflowed + lost.nan + infinite
            self.vanished += lost.flushed
            self.largest = max(self.largest, lost.largest)

    def as_range(self, name: str) -> CellRange:
        shares = (self.overflowed / self.count, self.vanished / self.count)
        return CellRange(name, self.largest, *shares)


def _float_tensors(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        if value.dtype in _FLOATS:
            yield value
    elif isinstance(value, (tuple, list, Mapping)):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _float_tensors(item)
