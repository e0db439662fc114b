"""Gives back the plain network."""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import Tensor, nn, ops

from .._mindspore import internals
from .._ops.cast import cast_v3
from . import _changes, _functions, _layers
from ._cells import cell_paths
from ._prepare import Network
from ._rewriter import StandIns
from ._takeover import Takeover, point_recomputation_at_construct


def restore(network: Network) -> Network:
    """Undo `auto_mixed_precision`, so that the network has only MindSpore's own operators.

    It can then be exported, or prepared again. The parameters keep their values. Frozen weights
    are widened to float32, and `amp.matmul` in the network's methods becomes `ops.matmul`.

    Args:
        network: a Cell. It is changed in place. A cell around it, such as a training step, keeps
            any graph that it has compiled.

    Returns:
        `network`.

    Example:
        >>> network = amp.auto_mixed_precision(nn.Dense(4, 2))
        >>> mindspore.export(amp.restore(network), ops.ones((1, 4)),
        ...                  file_name="dense", file_format="MINDIR")
    """
    takeover = Takeover()
    for cell in {id(cell): cell for _, cell in cell_paths(network)}.values():
        changes = _changes.changes_of(cell)
        if changes is not None:
            _changes.undo(cell)
            _widen_frozen_weight(cell)
        _changes.begin(cell, None)
        takeover.rewrite(cell, _PLAIN, {})
        if _changes.set_aside(cell) or changes is not None:
            point_recomputation_at_construct(cell)
            internals.forget_graphs(cell)
    return network


def _widen_frozen_weight(cell: nn.Cell) -> None:
    """One that the network came with. `undo` has seen to those of `load_frozen`."""
    weight = _layers.covered_weight(cell)
    if weight is not None and weight.dtype == ms.bfloat16:
        weight.data = cast_v3(weight, ms.float32)  # `set_data` would keep the old type.


def _plain_matmul(a: Tensor, b: Tensor) -> Tensor:
    return ops.matmul(a, b)


def _plain(value: Any) -> Any:
    return _plain_matmul if value is _functions.matmul else value


_PLAIN = StandIns(_plain, {}, _functions.follows)
