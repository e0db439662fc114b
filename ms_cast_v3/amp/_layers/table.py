"""The layers that `amp` makes fast or small. Any other code runs as its author wrote it.

Each function that stands for a `construct` names its argument as MindSpore's does.
"""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import Parameter, Tensor, mint, nn, ops

from ..._mindspore import internals
from ..._mindspore.placeholder import holder_of
from .._cells import compute_type_of, keep_alive
from .._products import eager, graph
from .._products.rows import as_rows, in_shape_of
from .._saving import eager as saving
from .._saving import graph as graph_saving
from .takeover import Construct, Layer, take_over
from .widened import with_widened_weights

_CONVOLUTIONS = (
    *(nn.Conv1d, nn.Conv2d, nn.Conv3d, nn.Conv1dTranspose, nn.Conv2dTranspose, nn.Conv3dTranspose),
    *(mint.nn.Conv1d, mint.nn.Conv2d, mint.nn.Conv3d, mint.nn.ConvTranspose2d),
)
_WITH_A_WEIGHT = (nn.Dense, mint.nn.Linear, nn.Embedding, mint.nn.Embedding, *_CONVOLUTIONS)


def weight_of(cell: nn.Cell) -> Parameter | None:
    """None unless it is a layer with one weight."""
    name = "embedding_table" if isinstance(cell, nn.Embedding) else "weight"
    return internals.cell_parameters(cell).get(name) if isinstance(cell, _WITH_A_WEIGHT) else None


def _frozen(cell: nn.Cell) -> Any:
    return holder_of(weight_of(cell))


def _is_plain(primitive: Any, kind: Any) -> bool:
    return type(primitive) is kind and "in_strategy" not in primitive.attrs


def _is_float32(tensor: Any, *shapes: Any) -> bool:
    fits = isinstance(tensor, Tensor) and (not shapes or tensor.shape in shapes)
    return fits and tensor.dtype == ms.float32


def _as_written(stock: Construct, cell: nn.Cell, /, *arguments: Any, **keywords: Any) -> Any:
    return stock(cell, *arguments, **keywords)


def _frozen_in_graphs(cell: nn.Cell, stock: Construct) -> Any:
    return _frozen(cell).in_graphs(internals.is_recomputed(cell))


# Linear layers.


def _has_float32_matrix(cell: Any, bias: Any) -> bool:
    weight = weight_of(cell)
    if weight is None or not (_is_float32(weight) and weight.ndim == 2):
        return False
    return bias is None or _is_float32(bias, weight.shape[:1])


def _is_plain_dense(cell: Any) -> bool:
    matmul = cell.matmul
    if not (_is_plain(matmul, ops.MatMul) and matmul.transpose_b and not matmul.transpose_a):
        return False
    if not cell.has_bias:
        return _has_float32_matrix(cell, None)
    return _is_plain(cell.bias_add, ops.BiasAdd) and _has_float32_matrix(cell, cell.bias)


def _is_plain_linear(cell: Any) -> bool:
    return _is_plain(cell.dense, ops.Dense) and _has_float32_matrix(cell, cell.bias)


def _eager_dense(stock: Construct, cell: Any, x: Tensor) -> Tensor:
    bias, compute = cell.bias if cell.has_bias else None, str(compute_type_of(cell))
    if not cell.activation_flag:
        return eager.linear(x, cell.weight, bias, compute)
    return in_shape_of(cell.activation(eager.linear(as_rows(x), cell.weight, bias, compute)), x)


def _eager_linear(stock: Construct, cell: Any, x: Tensor) -> Tensor:
    return eager.linear(x, cell.weight, cell.bias, str(compute_type_of(cell)))


def _dense(self: Any, x: Tensor) -> Tensor:
    y = self.amp_helper(as_rows(x), self.weight, self.bias if self.has_bias else None)
    return in_shape_of(self.activation(y) if self.activation_flag else y, x)


def _frozen_dense(self: Any, x: Tensor) -> Tensor:
    y = self.amp_helper(as_rows(x), self.bias if self.has_bias else None)
    return in_shape_of(self.activation(y) if self.activation_flag else y, x)


def _linear(self: Any, x: Tensor) -> Tensor:
    return in_shape_of(self.amp_helper(as_rows(x), self.weight, self.bias), x)


def _frozen_linear(self: Any, x: Tensor) -> Tensor:
    return in_shape_of(self.amp_helper(as_rows(x), self.bias), x)


def _product_in_graphs(cell: nn.Cell, stock: Construct) -> Any:
    if _frozen(cell):
        return _frozen_in_graphs(cell, stock)
    return graph.linear(compute_type_of(cell), internals.is_recomputed(cell))


# Embeddings. In PyNative, a frozen table answers the look-up itself.


def _looks_up_frozen(cell: Any) -> bool:
    if isinstance(cell, nn.Embedding):
        return bool(_frozen(cell)) and not cell.use_one_hot and _is_plain(cell.gather, ops.Gather)
    return bool(_frozen(cell)) and cell.max_norm is None


def _embedding(self: Any, ids: Tensor) -> Tensor:
    return self.amp_helper.rows(ids)


def _mint_embedding(self: Any, input: Tensor) -> Tensor:
    return self.amp_helper.rows(input)


# Convolutions and attention, whose products are MindSpore's own.


def _eager_convolution(stock: Construct, cell: Any, /, *arguments: Any, **keywords: Any) -> Any:
    with saving.saving(saving.in_bfloat16):
        return stock(cell, *arguments, **keywords)


def _compiled_convolution(cell: Any) -> Construct | None:
    if _frozen(cell):
        return _on_widened_weights
    is_plain = isinstance(cell, nn.Conv2d) and _is_plain(cell.conv2d, ops.Conv2D)
    return _conv2d if is_plain and _is_float32(weight_of(cell)) else None


def _conv2d(self: Any, x: Tensor) -> Tensor:
    y = self.amp_helper(x, self.weight)
    return self.bias_add(y, self.bias) if self.has_bias else y


def _on_widened_weights(self: Any, *arguments: Any, **keywords: Any) -> Any:
    return self.amp_helper.run(*arguments, **keywords)


def _convolution_in_graphs(cell: Any, stock: Construct) -> Any:
    if _frozen(cell):
        return _widened_in_graphs(cell, stock)
    if not isinstance(cell, nn.Conv2d):
        return None
    product = graph_saving.shared(graph_saving.product(cell.conv2d), internals.is_recomputed(cell))
    return keep_alive(cell, product)


def _widened_in_graphs(cell: nn.Cell, stock: Construct) -> Any:
    return keep_alive(cell, with_widened_weights(cell, stock))


def _has_frozen_projections(cell: Any) -> bool:
    return any(map(holder_of, cell.get_parameters()))


def _eager_attention(stock: Construct, cell: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """The layer takes views of its weights, which would widen frozen ones for good."""
    return with_widened_weights(cell, stock).run(*arguments, **keywords)


# Activations.


def _eager_relu(stock: Construct, cell: Any, input: Tensor) -> Tensor:
    with saving.saving(saving.as_mask):
        return stock(cell, input)


def _eager_gelu(stock: Construct, cell: Any, x: Tensor) -> Tensor:
    if not (saving.can_choose_what_is_saved() and _is_float32(x)):
        return stock(cell, x)
    with saving.saving(saving.in_bfloat16):
        return saving.Gelu.apply(x)


def _relu(self: Any, input: Tensor) -> Tensor:
    return self.amp_helper(input) if input.dtype == ms.float32 else self.relu(input)


def _gelu(self: Any, x: Tensor) -> Tensor:
    return self.amp_helper(x) if x.dtype == ms.float32 else ops.gelu(x, self.approximate)


_LAYERS = {
    nn.Dense: Layer(
        _is_plain_dense,
        _eager_dense,
        lambda cell: _frozen_dense if _frozen(cell) else _dense,
        _product_in_graphs,
    ),
    mint.nn.Linear: Layer(
        _is_plain_linear,
        _eager_linear,
        lambda cell: _frozen_linear if _frozen(cell) else _linear,
        _product_in_graphs,
    ),
    nn.Embedding: Layer(_looks_up_frozen, _as_written, lambda _: _embedding, _frozen_in_graphs),
    mint.nn.Embedding: Layer(
        _looks_up_frozen, _as_written, lambda _: _mint_embedding, _frozen_in_graphs
    ),
    **dict.fromkeys(
        _CONVOLUTIONS,
        Layer(lambda _: True, _eager_convolution, _compiled_convolution, _convolution_in_graphs),
    ),
    nn.MultiheadAttention: Layer(
        _has_frozen_projections, _eager_attention, lambda _: _on_widened_weights, _widened_in_graphs
    ),
    nn.ReLU: Layer(
        lambda cell: _is_plain(cell.relu, ops.ReLU),
        _eager_relu,
        lambda _: _relu,
        lambda cell, _: graph_saving.relu(internals.is_recomputed(cell)),
    ),
    nn.GELU: Layer(
        lambda cell: cell.approximate == "tanh",
        _eager_gelu,
        lambda _: _gelu,
        lambda cell, _: graph_saving.gelu(internals.is_recomputed(cell)),
    ),
}


def take_over_layers() -> None:
    for cls, layer in _LAYERS.items():
        take_over(cls, layer)
