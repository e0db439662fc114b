"""What takes the place of `construct` in the layers that round their result as a whole."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import mindspore as ms
from mindspore import Tensor, mint, nn, ops

from .._mindspore import internals
from .._ops.cast import cast_v3
from ._autograd import Multiply
from ._changes import set_attribute, set_method
from ._convolutions import convolution
from ._precision import Precision
from ._products import linear, row_blocks, take_rows
from ._storage import Internal, RoundResult

_AS_IN_DENSE = {"transpose_a": False, "transpose_b": True}
_RECURRENT_MODES = {nn.LSTM: "LSTM", nn.GRU: "GRU"}


def _dense(self: Any, x: Tensor) -> Tensor:
    weight, extra = self.stored_weight()
    y = self.matmul(x, weight, self.bias if self.has_bias else None, extra)
    return self.activation(y) if self.activation_flag else y


def _linear(self: Any, x: Tensor) -> Tensor:
    weight, extra = self.stored_weight()
    return self.dense(x, weight, self.bias, extra)


def _conv2d(self: Any, x: Tensor) -> Tensor:
    return self.conv2d(x, self.stored_weight()[0], self.bias if self.has_bias else None)


# Rounding the rows that were looked up equals rounding the table, and is far less work.


def _embedding(self: Any, ids: Tensor) -> Tensor:
    table, _ = self.stored_weight()
    if table.dtype != ms.float32:
        return _look_up_frozen(table, ids)
    return self.round_result(self.look_up(ids))


def _mint_embedding(self: Any, input: Tensor) -> Tensor:
    return _embedding(self, input)


def _look_up_frozen(table: Tensor, ids: Tensor) -> Tensor:
    """No built-in operator gathers bfloat16, so each block is widened and gives its own rows."""
    ids = ops.stop_gradient(ids)
    found = ids
    for first, count in row_blocks(table.shape, table.dtype):
        block = cast_v3(ops.depend(take_rows(table, first, count), found), ms.float32)
        # The table's own two ends are left open, so that Gather still refuses a bad index.
        local = ids if first == 0 else ops.maximum(ids - first, 0)
        if first + count < table.shape[0]:
            local = ops.minimum(local, count - 1)
        rows = ops.gather(block, local, 0)
        found = rows if first == 0 else ops.where((ids >= first).expand_dims(-1), rows, found)
    return found


class _Gather(Internal):
    """For a subclass of `nn.Embedding` that gets to its parent's own `construct`."""

    def construct(self, table: Tensor, ids: Tensor, axis: int) -> Tensor:
        if table.dtype == ms.bfloat16 and axis == 0:
            return _look_up_frozen(table, ids)
        return ops.gather(table, ids, axis)


def _weight(self: Any) -> tuple[Tensor, None]:
    return self.weight, None


def _embedding_table(self: Any) -> tuple[Tensor, None]:
    return self.embedding_table, None


_CONSTRUCTS: dict[Any, Callable[..., Tensor]] = {
    nn.Dense: _dense,
    mint.nn.Linear: _linear,
    nn.Conv2d: _conv2d,
    nn.Embedding: _embedding,
    mint.nn.Embedding: _mint_embedding,
}


def _base(cell: nn.Cell) -> Any:
    return next((cls for cls in _CONSTRUCTS if isinstance(cell, cls)), None)


def weight_name(cell: nn.Cell) -> str | None:
    """The attribute with the weight, which may be frozen in 16 bits, if this is such a layer."""
    base = _base(cell)
    if base is None:
        return None
    name = "embedding_table" if base is nn.Embedding else "weight"
    weight = internals.cell_parameters(cell).get(name)
    if weight is None:
        return None
    # Such a subclass, say a quantised layer, has its own idea of what the weight means.
    is_custom = type(cell).construct is not base.construct and "stored_weight" not in vars(cell)
    return None if is_custom and weight.dtype not in (ms.float32, ms.bfloat16) else name


def covered_weight(cell: nn.Cell) -> ms.Parameter | None:
    name = weight_name(cell)
    return None if name is None else internals.cell_parameters(cell)[name]


def convert(cell: nn.Cell, precision: Precision) -> dict[Any, Callable[..., Tensor]]:
    """Give a layer its parts. Returns its base's `construct`, and what is to stand in for it."""
    for cls, mode in _RECURRENT_MODES.items():
        if isinstance(cell, cls):  # A fused operator has its products inside, out of reach.
            set_attribute(cell, "rnn", internals.UnrolledRecurrence(mode))
    base = _base(cell)
    if base is None or covered_weight(cell) is None:
        return {}
    if base is nn.Conv2d:
        product = convolution(cell.conv2d, precision) if type(cell.conv2d) is ops.Conv2D else None
        if product is None:
            return {}
        set_attribute(cell, "conv2d", product)
    elif base is nn.Dense:
        if type(cell.matmul) is not ops.MatMul or cell.matmul.init_attrs != _AS_IN_DENSE:
            return {}
        set_attribute(cell, "matmul", Multiply(linear(precision)))
    elif base is mint.nn.Linear:
        set_attribute(cell, "dense", Multiply(linear(precision)))
    elif precision.rounds:
        set_method(cell, "look_up", base.construct)
        set_attribute(cell, "round_result", RoundResult())
        if base is nn.Embedding and type(cell) is not base:
            set_attribute(cell, "gather", _Gather())
    else:
        return {}
    set_method(cell, "stored_weight", _embedding_table if base is nn.Embedding else _weight)
    return {base.construct: _CONSTRUCTS[base]}
