"""Finds a network's cells, and records on each what preparing did to it.

A prepared cell keeps its class, its parameters and its hooks.
"""

from __future__ import annotations

from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, NoReturn, TypeVar

from mindspore import nn

from .._mindspore import internals

_RECORD = "_ms_cast_v3_preparation"

Helper = TypeVar("Helper")


@dataclass
class Preparation:
    #: "float16" or "float32", or None if the cell is excluded.
    compute: str | None
    #: The attributes that the cell was given.
    attributes: dict[str, Any] = field(default_factory=dict)
    #: What some of those attributes were before, and the children that were replaced.
    earlier: dict[str, Any] = field(default_factory=dict)
    #: Cells that were made for its graphs. The compiler knows a cell by its address.
    helpers: list[Any] = field(default_factory=list)

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a prepared network cannot be pickled; save a checkpoint, or call amp.restore first"
        )

    def __deepcopy__(self, memo: dict[int, Any]) -> Preparation:
        return Preparation(self.compute, *deepcopy((self.attributes, self.earlier), memo))


def cell_paths(network: nn.Cell) -> list[tuple[str, nn.Cell]]:
    """The cells under their dotted paths, parents first. A shared cell has several."""
    if not isinstance(network, nn.Cell):
        raise TypeError(f"network must be a mindspore.nn.Cell, got {type(network).__name__}")
    paths = [("", network)]
    for name, child in internals.cell_children(network).items():
        if child is not None:
            paths += [
                (f"{name}.{path}" if path else name, cell) for path, cell in cell_paths(child)
            ]
    return paths


def distinct_cells(network: nn.Cell) -> list[tuple[str, nn.Cell]]:
    """Each cell once, under its first path."""
    return list({id(cell): (path, cell) for path, cell in cell_paths(network)[::-1]}.values())


def preparation_of(cell: nn.Cell) -> Preparation | None:
    """None unless `auto_mixed_precision` has seen this cell, if only to exclude it."""
    preparation: Preparation | None = vars(cell).get(_RECORD)
    return preparation


def compute_type_of(cell: nn.Cell) -> str | None:
    """None if the cell is excluded, or not prepared."""
    preparation = preparation_of(cell)
    return None if preparation is None else preparation.compute


def begin(cell: nn.Cell, compute: str | None) -> None:
    vars(cell)[_RECORD] = Preparation(compute)


def set_attribute(cell: nn.Cell, name: str, value: Any) -> None:
    vars(cell)[name] = vars(cell)[_RECORD].attributes[name] = value


def replace_part(cell: nn.Cell, name: str, part: Any) -> None:
    preparation = vars(cell)[_RECORD]
    preparation.attributes[name], preparation.earlier[name] = part, getattr(cell, name)
    setattr(cell, name, part)


def keep_alive(cell: nn.Cell, helper: Helper) -> Helper:
    vars(cell)[_RECORD].helpers.append(helper)
    return helper


def undo(cell: nn.Cell) -> None:
    """An attribute that the user has set anew since then stays."""
    preparation = vars(cell).pop(_RECORD)
    for name, value in preparation.attributes.items():
        if getattr(cell, name, None) != value:
            continue
        if name in preparation.earlier:
            setattr(cell, name, preparation.earlier[name])
        else:
            del vars(cell)[name]
