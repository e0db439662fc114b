"""Runs one of MindSpore's own layers, which only reads its weights, on float32 copies of them."""

from __future__ import annotations

from functools import cache
from typing import Any

import mindspore as ms
from mindspore import nn

from ..._mindspore import internals
from ..._mindspore.placeholder import holder_of
from .takeover import Construct


def with_widened_weights(cell: nn.Cell, construct: Construct | None) -> Any:
    """An object with the cell's attributes, whose `run` is `construct`, in either mode."""
    parameters = internals.cell_parameters(cell)
    frozen = {name: held for name, each in parameters.items() if (held := holder_of(each))}
    view = _view_class(construct, tuple(frozen))(cell)
    for name, weight in frozen.items():
        setattr(view, f"frozen_{name}", weight.in_graphs(internals.is_recomputed(cell)))
    if isinstance(cell, nn.MultiheadAttention):  # It reads this layer's weight, and never calls it.
        view.out_proj = with_widened_weights(cell.out_proj, None)
    return view


@cache
def _view_class(construct: Construct | None, names: tuple[str, ...]) -> Any:
    """The graph compiler looks for a property in an object's own class alone."""
    members = {name: _widened(f"frozen_{name}") for name in names}
    return ms.jit_class(type("Widened", (_View,), {**members, "run": construct}))


def _widened(attribute: str) -> property:
    def read(self: Any) -> Any:
        return getattr(self, attribute).approximate()

    return property(read)


class _View:
    def __init__(self, cell: nn.Cell) -> None:
        self._cell = cell

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self._cell, name)
