"""Changes a cell by attributes of the instance alone, and records how to change it back.

Its class, its parameters, their names and ties, and its hooks all stay as they are.
"""

from __future__ import annotations

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from types import MethodType
from typing import Any, NoReturn

from mindspore import nn

from .._mindspore import internals
from ._precision import Precision
from ._source import copy_function
from ._storage import Internal, recompute_in_graphs

_RECORD, _SET_ASIDE = "_ms_cast_v3_changes", "_ms_cast_v3_plain"


@dataclass
class Changes:
    #: What the cell's products run in, or None if they are left to MindSpore.
    precision: Precision | None
    #: The attributes that were set, and for those that the instance had, their earlier values.
    names: list[str] = field(default_factory=list)
    earlier: dict[str, Any] = field(default_factory=dict)
    #: The cell's earlier scope, if that was changed, and the primitives marked for recomputation.
    scopes: list[str | None] = field(default_factory=list)
    recomputed: list[str] = field(default_factory=list)
    #: What else `undo` is to do to the cell, first.
    on_undo: list[Callable[[nn.Cell], None]] = field(default_factory=list)

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a prepared network cannot be pickled; save a checkpoint, or call amp.restore first"
        )

    def __deepcopy__(self, memo: dict[int, Any]) -> Changes:
        return Changes(**deepcopy(vars(self), memo))

    @property
    def excluded(self) -> bool:
        return self.precision is None or not self.precision.rounds


def changes_of(cell: nn.Cell) -> Changes | None:
    """None unless `auto_mixed_precision` has seen this cell, if only to exclude it."""
    changes: Changes | None = vars(cell).get(_RECORD)
    return changes


def begin(cell: nn.Cell, precision: Precision | None) -> None:
    if _SET_ASIDE in vars(cell):
        vars(cell)[_RECORD] = vars(cell).pop(_SET_ASIDE)
        undo(cell)
    setattr(cell, _RECORD, Changes(precision))


def set_attribute(cell: nn.Cell, name: str, value: Any) -> None:
    changes, children = vars(cell)[_RECORD], internals.cell_children(cell)
    if name not in changes.names:
        changes.names.append(name)
        if name in vars(cell) or name in children:
            changes.earlier[name] = getattr(cell, name)
    if isinstance(value, nn.Cell):
        setattr(cell, name, value)
        if isinstance(value, Internal) and (cell.get_scope() or "").startswith("recompute_"):
            for _, each in value.cells_and_names():  # As `Cell.recompute` would have, if later.
                recompute_in_graphs(each)
        return
    if name == "construct" and isinstance(value, MethodType) and value.__name__ != name:
        function = copy_function(value.__func__)
        function.__name__ = name  # Having run a graph, MindSpore looks the method up by this.
        value = MethodType(function, cell)
    vars(cell)[name] = value


def set_method(cell: nn.Cell, name: str, function: Callable[..., Any]) -> None:
    set_attribute(cell, name, MethodType(function, cell))


def recompute_cell(cell: nn.Cell) -> None:
    vars(cell)[_RECORD].scopes.append(cell.get_scope())
    recompute_in_graphs(cell)


def recompute_primitive(cell: nn.Cell, name: str) -> None:
    primitive = internals.cell_primitives(cell)[name]
    if "recompute" not in primitive.attrs:
        vars(cell)[_RECORD].recomputed.append(name)
        primitive.recompute()


def set_aside(cell: nn.Cell) -> bool:
    """Have the cell count as unprepared. Its changes, if any, last until the next `begin`."""
    changes = vars(cell).pop(_RECORD)
    if changes.names:
        vars(cell)[_SET_ASIDE] = changes
    return bool(changes.names)


def undo(cell: nn.Cell) -> None:
    for step in vars(cell)[_RECORD].on_undo:
        step(cell)
    changes = vars(cell).pop(_RECORD)
    for name in changes.names:
        earlier = changes.earlier.get(name)
        if not isinstance(earlier, nn.Cell):
            delattr(cell, name)
        if name in changes.earlier:
            setattr(cell, name, earlier)
    for scope in changes.scopes:
        internals.reset_scope(cell, scope)
    for name in changes.recomputed:
        internals.cell_primitives(cell)[name].del_prim_attr("recompute")
