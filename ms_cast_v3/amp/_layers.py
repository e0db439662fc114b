"""Mixed-precision subclasses of MindSpore's layers, into which a network's layers are changed."""

from __future__ import annotations

import mindspore as ms
from mindspore import Tensor, mint, nn, ops

from ._autograd import ProductCell
from ._classes import Internal, RefusesToFloat, calls_super, change_class, combine
from ._product import Convolution, MatrixProduct, row_blocks, widen_rows
from ._storage import RoundResult, recompute_in_graphs


class Mixed(RefusesToFloat):
    """What the converted layers share."""

    #: The attribute that holds the weight, which may be frozen in bfloat16.
    weight_name = "weight"

    def set_up(self, compute_dtype: ms.Type) -> None:
        self.round_result = RoundResult()


class _GraphRows(Internal):
    """Flattens a batch for a graph, which does not free a tensor that is reshaped in a `bprop`."""

    def construct(self, x: Tensor) -> Tensor:
        return ops.reshape(x, (-1, x.shape[-1]))

    def __call__(self, x: Tensor) -> Tensor:
        return x  # In PyNative a view would not share the bfloat16 copy of `x`.


class _MixedAffine(Mixed):
    def set_up(self, compute_dtype: ms.Type) -> None:
        super().set_up(compute_dtype)
        self.product = ProductCell(MatrixProduct(compute_dtype))
        self.graph_rows = _GraphRows()
        recompute_in_graphs(self.graph_rows)

    def affine(self, x: Tensor) -> Tensor:
        y = self.product(self.graph_rows(x), self.weight, self.bias)[0]
        return self.round_result(ops.reshape(y, x.shape[:-1] + self.weight.shape[:1]))


class MixedDense(_MixedAffine, nn.Dense):
    def construct(self, x: Tensor) -> Tensor:
        y = self.affine(x)
        return self.activation(y) if self.activation_flag else y


class MixedLinear(_MixedAffine, mint.nn.Linear):
    def construct(self, x: Tensor) -> Tensor:
        return self.affine(x)


class MixedConv2d(Mixed, nn.Conv2d):
    def set_up(self, compute_dtype: ms.Type) -> None:
        super().set_up(compute_dtype)
        self.product = ProductCell(Convolution(self, compute_dtype))

    def construct(self, x: Tensor) -> Tensor:
        return self.round_result(self.product(x, self.weight, self.bias)[0])


# Rounding the rows that were looked up equals rounding the table, and is far less work.


class MixedEmbedding(Mixed, nn.Embedding):
    weight_name = "embedding_table"

    def construct(self, ids: Tensor) -> Tensor:
        if self.embedding_table.dtype == ms.bfloat16:
            return _look_up_frozen(self.embedding_table, ids)
        return self.round_result(nn.Embedding.construct(self, ids))


class MixedMintEmbedding(Mixed, mint.nn.Embedding):
    def construct(self, input: Tensor) -> Tensor:
        if self.weight.dtype == ms.bfloat16:
            return _look_up_frozen(self.weight, input)
        return self.round_result(mint.nn.Embedding.construct(self, input))


def _look_up_frozen(table: Tensor, ids: Tensor) -> Tensor:
    """No built-in operator gathers bfloat16, so each block is widened and gives its own rows."""
    ids = ops.stop_gradient(ids)
    found = ids
    for first, count in row_blocks(table.shape, table.dtype):
        block = widen_rows(table, first, count, ms.float32, found)
        # The table's own two ends are left open, so that Gather still refuses a bad index.
        local = ids if first == 0 else ops.maximum(ids - first, 0)
        if first + count < table.shape[0]:
            local = ops.minimum(local, count - 1)
        rows = ops.gather(block, local, 0)
        found = rows if first == 0 else ops.where((ids >= first).expand_dims(-1), rows, found)
    return found


_MIXED_CLASSES: dict[type, type[Mixed]] = {
    mixed.__bases__[-1]: mixed
    for mixed in (MixedDense, MixedLinear, MixedConv2d, MixedEmbedding, MixedMintEmbedding)
}


def _mixed_class(cls: type) -> type[Mixed] | None:
    """The class that a layer of class `cls` takes, or None if it is not covered."""
    for ancestor in cls.__mro__:
        mixed = _MIXED_CLASSES.get(ancestor)
        if mixed is not None:
            # With these bases, a subclass's `super().construct` reaches the mixed one.
            return mixed if cls is ancestor else combine(cls, (cls, mixed))
        if "construct" in vars(ancestor) and not calls_super(vars(ancestor)["construct"]):
            return None  # It does its own arithmetic.
    return None


def covered_weight(cell: nn.Cell) -> ms.Parameter | None:
    """The weight of a layer that `convert` takes, or None for any other cell."""
    cls = _mixed_class(type(cell))
    return None if cls is None else getattr(cell, cls.weight_name)


def convert(layer: nn.Cell, compute_dtype: ms.Type) -> None:
    cls = _mixed_class(type(layer))
    assert cls is not None
    change_class(layer, cls)
    layer.set_up(compute_dtype)
