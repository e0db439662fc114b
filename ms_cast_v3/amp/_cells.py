"""Finds a network's cells, and knows which of them a backward pass may run a second time."""

from __future__ import annotations

from mindspore import mint, nn, ops

from ._autograd import ProductCell
from ._storage import RoundResult, recompute_in_graphs

# Cheap, and with no randomness or state. Each name counts wherever MindSpore has it: as a cell in
# `nn` or `mint.nn`, as a primitive in `ops`, or as a function.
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

#: A second run of these would update statistics twice, or draw another mask.
NEVER_REPEATED = tuple(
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
    for name, child in network._cells.items():  # `Cell.cells` would list a shared one only once.
        if child is not None and not isinstance(child, (ProductCell, RoundResult)):
            paths += [
                (f"{name}.{path}" if path else name, cell) for path, cell in cell_paths(child)
            ]
    return paths


def mark_repeatable(cell: nn.Cell) -> None:
    """Let a graph's backward pass recompute the cheap operators that belong to this cell."""
    if type(cell) in _REPEATABLE_CLASSES:
        recompute_in_graphs(cell)
    for primitive in cell._primitives.values():
        if type(primitive) in _REPEATABLE_CLASSES:
            primitive.recompute()
