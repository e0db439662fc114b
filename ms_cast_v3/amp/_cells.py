"""Finds a network's cells, and knows which of them a backward pass may run a second time."""

from __future__ import annotations

import inspect
from typing import Any

from mindspore import Tensor, mint, nn, ops

from .._mindspore import internals
from ._activations import Gelu, RoundedRelu
from ._changes import recompute_cell, recompute_primitive, set_attribute, set_method
from ._storage import Internal, RoundResult

# Cheap, and with no randomness or state. Each name counts wherever MindSpore has it: as a cell in
# `nn` or `mint.nn`, or as a primitive in `ops`.
_REPEATABLE = """
    ReLU ReLU6 LeakyReLU PReLU ELU CELU SeLU GELU FastGelu SiLU Mish Sigmoid LogSigmoid Tanh
    HSigmoid HSwish Hardsigmoid Hardswish Hardtanh Softplus Softsign Softmax LogSoftmax GLU
    GroupNorm Flatten Reshape Transpose Identity
    MaxPool MaxPool1d MaxPool2d MaxPool3d AvgPool AvgPool1d AvgPool2d AvgPool3d
"""
_REPEATABLE_NAMES = frozenset(_REPEATABLE.lower().split())
_REPEATABLE_CLASSES = frozenset(
    value
    for module in (nn, mint.nn, ops)
    for name, value in vars(module).items()
    if isinstance(value, type) and name.lower() in _REPEATABLE_NAMES
)

# A second run of these would update statistics twice, or draw another mask.
_NEVER_REPEATED = frozenset(
    value
    for module in (nn, mint.nn)
    for name, value in vars(module).items()
    if isinstance(value, type) and ("BatchNorm" in name or name.startswith("Dropout"))
)


def cell_paths(network: nn.Cell) -> list[tuple[str, nn.Cell]]:
    """The user's cells under their dotted paths, parents first. A shared cell has several."""
    if not isinstance(network, nn.Cell):
        raise TypeError(f"network must be a mindspore.nn.Cell, got {type(network).__name__}")
    paths = [("", network)]
    for name, child in internals.cell_children(network).items():
        if child is not None and not isinstance(child, Internal):
            paths += [
                (f"{name}.{path}" if path else name, cell) for path, cell in cell_paths(child)
            ]
    return paths


def prepare_between_layers(cell: nn.Cell) -> None:
    """Let the backward pass get from bfloat16 what this cell's own operators need."""
    cls: Any = type(cell)
    if cls in _NEVER_REPEATED:
        set_method(cell, "construct_unrounded", cell.construct.__func__)
        set_attribute(cell, "round_result", RoundResult())
        names_input = "input" in inspect.signature(cls.construct).parameters
        set_method(cell, "construct", _round_for_input if names_input else _round_for_x)
    elif cls in (nn.ReLU, mint.nn.ReLU) and not getattr(cell, "inplace", False):
        set_attribute(cell, "activation", RoundedRelu())
        set_method(cell, "construct", _activate_input)
    elif cls is nn.GELU and cell.approximate == "tanh":
        set_attribute(cell, "activation", Gelu())
        set_method(cell, "construct", _activate_x)
    elif cls in _REPEATABLE_CLASSES:
        recompute_cell(cell)
    for name, primitive in internals.cell_primitives(cell).items():
        if type(primitive) in _REPEATABLE_CLASSES:
            recompute_primitive(cell, name)


# Each names its argument as the original does.


def _round_for_input(self: Any, input: Tensor) -> Tensor:
    return self.round_result(self.construct_unrounded(input))


def _round_for_x(self: Any, x: Tensor) -> Tensor:
    return self.round_result(self.construct_unrounded(x))


def _activate_input(self: Any, input: Tensor) -> Tensor:
    return self.activation(input)


def _activate_x(self: Any, x: Tensor) -> Tensor:
    return self.activation(x)
