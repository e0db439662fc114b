"""Lists the products that a network runs, by watching every operator as it is launched."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import mindspore as ms
from mindspore import Tensor, nn

from .._mindspore.tensors import Shape
from ._autograd import running
from ._cells import cell_paths
from ._changes import changes_of
from ._precision import multiplies_only_float16
from ._trial import trial_run

# Operators that are, or contain, a matrix product. MindSpore has several of each, under names with
# one of the first words in them. The second are whole names, but for an "Ext".
_PRODUCT_WORDS = ("matmul", "conv", "einsum", "attention", "lstm", "gru", "rnn", "bmm", "addmm")
_PRODUCT_NAMES = ("dense", "mm", "mv", "addmv", "dot", "ffn", "gmm", "linear")
# A 310P has these only in float16, their gradients too.
FLOAT16_ONLY = ("MaxPool", "AvgPool")


@dataclass(frozen=True)
class ProductRun:
    """One product of one cell."""

    #: The path of the innermost cell that was running, as `exclude` takes it.
    cell: str
    #: Such as "linear" or "matmul". For one that is left to MindSpore, the operator's name.
    operation: str
    #: The shapes of its first two operands.
    shapes: tuple[Shape, ...]
    #: The type that the device multiplies in.
    precision: str
    #: Whether `amp` computes it, so that it has bfloat16's range on every device.
    protected: bool
    #: Whether its cell is excluded, or a loss, so that nothing is rounded to bfloat16.
    excluded: bool
    #: How many times it ran.
    count: int = 1


@dataclass(frozen=True)
class Explanation:
    """What `explain` found. Printing it shows the verdict and every product."""

    #: In the order in which they first ran.
    products: tuple[ProductRun, ...]

    @property
    def unprotected(self) -> tuple[ProductRun, ...]:
        return tuple(each for each in self.products if not each.protected)

    def __str__(self) -> str:
        if not self.products:
            return "No product ran."
        verdict = "Every product has bfloat16's range."
        if self.unprotected:
            verdict = (
                f"Unprotected: {len(self.unprotected)} of {len(self.products)} products. "
                "Unless excluded, such a product runs in bare float16 on a 310P."
            )
        rows = [("cell", "product", "operands", "times", "precision", "range")]
        rows += map(_row, self.products)
        widths = [max(map(len, column)) for column in zip(*rows)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        return "\n".join((verdict, *lines))


def _row(run: ProductRun) -> tuple[str, str, str, str, str, str]:
    operands = " ".join(str(list(shape)) for shape in run.shapes)
    state = ("protected" if run.protected else "unprotected") + ", excluded" * run.excluded
    return run.cell or "(network)", run.operation, operands, str(run.count), run.precision, state


def explain(network: nn.Cell, /, *inputs: Any, **keywords: Any) -> Explanation:
    """Run one batch, and list each product, its precision, and whether its range is protected.

    The network runs eagerly, whatever the mode, and its running statistics are put back. A graph
    of it has the same products.

    Args:
        network: a Cell, prepared or not.
        inputs, keywords: what to call it with.

    Example:
        >>> network = amp.auto_mixed_precision(nn.Dense(4, 2), "float16")
        >>> print(amp.explain(network, ops.ones((3, 4))))
        Every product has bfloat16's range.
        cell       product  operands       times  precision  range
        (network)  linear   [3, 4] [2, 4]  1      float16    protected
    """
    watcher = _Watcher(network)
    with ExitStack() as stack:
        stack.enter_context(trial_run(network))
        for path, cell in {id(c): (p, c) for p, c in reversed(cell_paths(network))}.values():
            stack.callback(cell.register_forward_pre_hook(partial(watcher.enter, path)).remove)
            stack.callback(cell.register_forward_hook(watcher.leave).remove)
        with watcher:
            network(*inputs, **keywords)
    return Explanation(tuple(replace(run, count=count) for run, count in watcher.runs.items()))


def is_product(operator_name: str) -> bool:
    name = operator_name.lower().removesuffix("ext").replace("convert", "")
    return name in _PRODUCT_NAMES or any(word in name for word in _PRODUCT_WORDS)


class _Watcher(ms.MsDispatchMode):
    def __init__(self, network: nn.Cell) -> None:
        super().__init__()
        self.runs: Counter[ProductRun] = Counter()
        self._cells = [("", network)]
        self._last_seen: object = None
        self._float16_only = multiplies_only_float16()

    def enter(self, path: str, cell: nn.Cell, inputs: Any) -> None:
        self._cells.append((path, cell))

    def leave(self, cell: nn.Cell, inputs: Any, result: Any) -> None:
        self._cells.pop()

    def __ms_dispatch__(self, operator: Any, arguments: Any, keywords: Any = None) -> Any:
        ours = running.get()
        if ours is None and self._is_product(operator.name):
            self._note_foreign(operator.name, list(_tensors(arguments))[:2])
        elif ours is not None and ours is not self._last_seen:
            self._last_seen, (product, *shapes) = ours, ours
            self._note(product.name, shapes, product.precision.compute, protected=True)
        return operator(*arguments, **(keywords or {}))

    def _is_product(self, name: str) -> bool:
        return is_product(name) or (self._float16_only and name.startswith(FLOAT16_ONLY))

    def _note_foreign(self, name: str, operands: list[Tensor]) -> None:
        if operands and operands[0].is_floating_point():
            dtype = "float16" if self._float16_only else str(operands[0].dtype).lower()
            self._note(name, [each.shape for each in operands], dtype, protected=False)

    def _note(self, name: str, shapes: list[Any], dtype: str, *, protected: bool) -> None:
        path, cell = self._cells[-1]
        changes = changes_of(cell)
        excluded = changes is not None and changes.excluded
        self.runs[ProductRun(path, name, tuple(shapes), dtype, protected, excluded)] += 1


def _tensors(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, (tuple, list)):
        for item in value:
            yield from _tensors(item)
