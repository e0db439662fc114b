"""Finds a network's cells, and knows which of them a backward pass may run a second time."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor, mint, nn, ops

from .._mindspore import internals
from ._classes import Internal, change_class, combine
from ._storage import RoundResult, recompute_in_graphs

# Cheap, and with no randomness or state. Each name counts wherever MindSpore has it: as a cell in
# `nn` or `mint.nn`, or as a primitive in `ops`.
_REPEATABLE = """
    ReLU ReLU6 LeakyReLU PReLU ELU CELU SeLU GELU FastGelu SiLU Mish Sigmoid LogSigmoid Tanh
    HSigmoid HSwish Hardsigmoid Hardswish Hardtanh Softplus Softsign Softmax LogSoftmax GLU
    LayerNorm GroupNorm Flatten Reshape Transpose Identity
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
    """Let a graph's backward pass get from bfloat16 what this cell's own operators need."""
    cls: Any = type(cell)
    if cls in _NEVER_REPEATED:
        change_class(cell, combine(cls, (_RoundsResult, cls)))
        type(cell).construct_unrounded = cls.construct
        cell.round_result = RoundResult()
    elif cls in (nn.ReLU, mint.nn.ReLU) and not getattr(cell, "inplace", False):
        change_class(cell, combine(cls, (_RoundedReLU, cls)))
        cell.round_input, cell.relu = RoundResult(), ops.ReLU()
    elif cls in _REPEATABLE_CLASSES:
        recompute_in_graphs(cell)
    for primitive in internals.cell_primitives(cell).values():
        if type(primitive) in _REPEATABLE_CLASSES:
            primitive.recompute()


class _RoundedReLU(nn.Cell):
    """Rounding before a ReLU equals rounding after it, and halves a residual sum that is kept."""

    def construct(self, input: Tensor) -> Tensor:
        return self.relu(self.round_input(input))


class _RoundsResult(nn.Cell):
    def construct(self, x: Tensor) -> Tensor:
        return self.round_result(self.construct_unrounded(x))
