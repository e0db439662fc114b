"""Puts stand-ins in place of the products that a cell holds, or that its methods lead to."""

from __future__ import annotations

from functools import partial
from types import CellType, FunctionType, MethodType
from typing import Any

from mindspore import nn

from .._mindspore import internals
from . import _functions, _layers
from ._changes import changes_of, set_attribute
from ._precision import Precision
from ._rewriter import ATTRIBUTES, Attributes, Rewriter, StandIns, bound_to
from ._source import closure_of, copy_function


class Takeover:
    """Remembers what it has rewritten, for a network's many cells of one class."""

    def __init__(self) -> None:
        self._rewriters: dict[tuple[Any, ...], Rewriter] = {}

    def take(self, cell: nn.Cell, precision: Precision) -> None:
        constructs = _layers.convert(cell, precision)
        self.rewrite(cell, _functions.stand_ins(precision), constructs)

    def rewrite(self, cell: nn.Cell, stand_ins: StandIns, constructs: dict[Any, Any]) -> None:
        def rewriter_for(held: frozenset[str]) -> Rewriter:
            key = (type(cell), id(stand_ins), held, *constructs)
            for_value = partial(_for_value, constructs, stand_ins)
            fresh = Rewriter(type(cell), stand_ins._replace(for_value=for_value), held)
            return self._rewriters.setdefault(key, fresh)

        changes = changes_of(cell)
        assert changes is not None
        own = {name: value for name, value in vars(cell).items() if name not in changes.names}
        plain = rewriter_for(frozenset())
        held = frozenset(name for name, value in own.items() if plain.convert(value) is not value)
        if held:
            set_attribute(cell, ATTRIBUTES, Attributes(cell, plain))

        methods = {
            name: each for name, each in _methods(type(cell)).items() if name not in vars(cell)
        }
        for name, value in own.items():
            if isinstance(value, MethodType) and value.__self__ is cell:
                methods[name] = value
        rewriter = rewriter_for(held)
        for name, method in methods.items():
            function = getattr(method, "__func__", method)
            if (converted := rewriter.convert(function)) is not function:
                set_attribute(cell, name, bound_to(cell, method, converted))


def _for_value(constructs: dict[Any, Any], stand_ins: StandIns, value: Any) -> Any:
    if isinstance(value, FunctionType) and value in constructs:
        return constructs[value]
    return stand_ins.for_value(value)


def _methods(cls: type) -> dict[str, Any]:
    """Those that the class has beyond Cell's, but for Python's special ones."""
    members: dict[str, Any] = {}
    for ancestor in reversed(cls.__mro__):
        if ancestor not in nn.Cell.__mro__:
            members |= vars(ancestor)
    kinds = (FunctionType, staticmethod, classmethod)
    return {n: m for n, m in members.items() if isinstance(m, kinds) and not n.endswith("__")}


def point_recomputation_at_construct(cell: nn.Cell) -> None:
    """`Cell.recompute` holds on to the `construct` that the cell had when it was called."""
    recomputer = internals.cell_recomputer(cell)
    if isinstance(recomputer, nn.Cell):
        recomputer.wrap_cell.function = cell.construct
    elif recomputer is not None:
        closure = {
            name: CellType(cell.construct)
            for name, each in closure_of(recomputer).items()
            if isinstance(each.cell_contents, MethodType)
        }
        cell._recompute_cell = copy_function(recomputer, closure=closure)
