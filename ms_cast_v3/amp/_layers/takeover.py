"""Puts our code in place of one of MindSpore's `construct` methods, for prepared cells only.

The choice is made on the class that defines the method, each time that it is looked up. So a
subclass, `super()`, and a method that is replaced earlier or later all work as Python has them, and
any other cell gets the very function that it always did.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import cache, wraps
from types import MethodType
from typing import Any, NamedTuple

from mindspore import nn

from ..._mindspore.graph import is_eager
from .._cells import compute_type_of

Construct = Callable[..., Any]


class Layer(NamedTuple):
    #: Whether our code does what MindSpore's would, given the cell's parts as they are now.
    applies: Callable[[Any], bool]
    #: For PyNative. Its first argument is MindSpore's own function.
    eager: Construct
    #: Chooses the function for a graph, or None for MindSpore's own.
    compiled: Callable[[Any], Construct | None]
    #: Makes what that function finds as `self.amp_helper`. It is given MindSpore's own function.
    helper: Callable[[Any, Construct], Any]


def take_over(cls: type, layer: Layer) -> None:
    stock = vars(cls)["construct"]
    is_own = getattr(stock, "__globals__", None) is vars(sys.modules[cls.__module__])
    if is_own and not hasattr(stock, "__wrapped__"):
        cls.construct = _Choice(stock, layer)  # type: ignore[attr-defined]
        cls.amp_helper = _Helper(stock, layer)  # type: ignore[attr-defined]


class _Choice:
    def __init__(self, stock: Construct, layer: Layer) -> None:
        self._stock, self._layer = stock, layer

    def __get__(self, cell: nn.Cell | None, owner: type | None = None) -> Construct:
        if cell is None:
            return self._stock
        if not (compute_type_of(cell) and self._layer.applies(cell)):
            return MethodType(self._stock, cell)
        compiled = self._layer.compiled(cell) or self._stock
        return MethodType(_in_both_modes(self._stock, self._layer, compiled), cell)


@cache
def _in_both_modes(stock: Construct, layer: Layer, compiled: Construct) -> Construct:
    """The graph compiler looks through the result, to its `__wrapped__`."""

    @wraps(compiled)
    def construct(cell: nn.Cell, /, *arguments: Any, **keywords: Any) -> Any:
        # Whoever has kept this method, as `recompute` does, may call it after the cell has changed.
        if is_eager() and compute_type_of(cell) and layer.applies(cell):
            return layer.eager(stock, cell, *arguments, **keywords)
        return stock(cell, *arguments, **keywords)

    construct.__name__ = "construct"  # A cell that has been compiled finds the method by this name.
    return construct


class _Helper:
    """Unlike a property, this is worked out in Python as a graph compiles."""

    def __init__(self, stock: Construct, layer: Layer) -> None:
        self._stock, self._layer = stock, layer

    def __get__(self, cell: nn.Cell | None, owner: type | None = None) -> Any:
        if cell is None or not (compute_type_of(cell) and self._layer.applies(cell)):
            return None
        return self._layer.helper(cell, self._stock)
