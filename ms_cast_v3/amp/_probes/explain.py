"""Lists the products that a network runs, by watching every operator as it is launched."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor, mint, nn

from ..._core.text import table
from ..._mindspore.tensors import TYPE_NAMES, Shape
from .._cells import preparation_of
from .._device import multiplies_only_float16
from .watcher import Watcher, can_be_protected, float_tensors, is_pooling, is_product


@dataclass(frozen=True)
class ProductRun:
    """One product of one cell."""

    #: The path of the innermost cell that was running, as `exclude` takes it.
    cell: str
    #: "linear" for one of `amp`'s own. For one that is left to MindSpore, the operator's name.
    operation: str
    #: The shapes of its first two operands.
    shapes: tuple[Shape, ...]
    #: The type that the device multiplies in.
    precision: str
    #: Whether it had bfloat16's range, on the device where it ran.
    protected: bool
    #: Whether its cell is excluded, or a loss.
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
                "Those ran in bare float16, which ends at 65504."
            )
        header = ("cell", "product", "operands", "times", "precision", "range")
        rows = table(header, lambda: map(_row, self.products), text_columns=len(header))
        return "\n".join((verdict, *rows))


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
    watcher = _Products()
    watcher.watch(network, inputs, keywords)
    return Explanation(tuple(replace(run, count=count) for run, count in watcher.runs.items()))


def _device_protects() -> bool:
    """A product is tried, since `ms-cast-v3 run` or an earlier network may have turned it on."""
    large = Tensor(np.full((2, 2), 2.0**20, np.float32))
    return bool(mint.matmul(large, large).asnumpy().min() == 2.0**41)


class _Products(Watcher):
    def __init__(self) -> None:
        super().__init__()
        self.runs: Counter[ProductRun] = Counter()
        self._float16_only = multiplies_only_float16()
        self._protects = self._float16_only and _device_protects()

    def multiplied(self, x: Shape, weight: Shape, compute: str) -> None:
        self._note("linear", (x, weight), compute, protected=True)

    def launched(self, operator: str, arguments: Any, result: Any) -> None:
        counts = is_product(operator) or (self._float16_only and is_pooling(operator))
        if not (counts and (operands := float_tensors(arguments))):
            return
        # These take the term that they add before their two factors.
        operands = operands[1:3] if operator.lower().startswith(("add", "badd")) else operands[:2]
        dtype = TYPE_NAMES[operands[0].dtype]
        protected = any(each.dtype != ms.float16 for each in operands)
        if self._float16_only:
            dtype, protected = "float16", protected and self._protects
            protected = protected and can_be_protected(operator)
        self._note(operator, tuple(each.shape for each in operands), dtype, protected=protected)

    def _note(self, name: str, shapes: tuple[Shape, ...], dtype: str, *, protected: bool) -> None:
        path, cell = self.running[-1]
        preparation = preparation_of(cell)
        excluded = preparation is not None and preparation.compute is None
        self.runs[ProductRun(path, name, shapes, dtype, protected, excluded)] += 1
