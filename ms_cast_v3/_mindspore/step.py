"""An `ops.Custom` for an entry of the protected product: several results, but no gradient."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from mindspore import Tensor

from .._core import cpu_product, nodes
from .._core.entries import TENSORS
from .backend import compiling_for_ge
from .graph import Abstract
from .internals import TensorType, eager_primitive, tracer
from .memory import dense_array, new_array
from .operator import BoundCustom
from .tensors import MS_TYPES, TYPE_NAMES, Shape, numpy_type, to_tensor


class Step(BoundCustom):
    """A subclass gives `result_shapes`, which raises ValueError for inputs that do not fit."""

    def __init__(self, entry: str, result_types: Sequence[str]) -> None:
        self._entry, self._types = entry, tuple(result_types)
        inputs, outputs = TENSORS[entry]
        super().__init__(
            entry,
            nodes.cpu_name(entry),
            " ".join(result_types),
            (inputs, outputs),
            out_dtype=self._as_result([MS_TYPES[name] for name in result_types]),
            # MindSpore's C++ shape hook serves a single result only.
            out_shape=self.result_shapes if outputs[1:] else None,
        )
        if self.on_ascend:
            eager_primitive(self).__infer__ = self._infer

    def result_shapes(self, *shapes: Shape) -> tuple[Shape, ...]:
        raise NotImplementedError

    def _as_result(self, results: Sequence[Any]) -> Any:
        return tuple(results) if results[1:] else results[0]

    def _infer(self, *inputs: Abstract) -> Abstract:
        shapes = self.result_shapes(*[tuple(each["shape"]) for each in inputs])
        dtypes = [TensorType(MS_TYPES[name]) for name in self._types]
        return {"shape": self._as_result(shapes), "dtype": self._as_result(dtypes), "value": None}

    def __infer__(self, *inputs: Abstract) -> Abstract:
        if self.on_ascend and compiling_for_ge():
            nodes.refuse_product_on_ge()
        return self._infer(*inputs)

    def __call__(self, *inputs: Tensor) -> Any:
        # On Ascend, PyNative infers on another thread and would raise at some later operation.
        shapes = self.result_shapes(*[each.shape for each in inputs])
        if self.on_ascend or tracer():
            return self.as_custom(*inputs)
        results = [new_array(*each) for each in zip(shapes, map(numpy_type, self._types))]
        cpu_product.call(
            nodes.cpu_name(self._entry),
            [*map(dense_array, inputs), *results],
            (*[TYPE_NAMES[each.dtype] for each in inputs], *self._types),
        )
        return self._as_result([to_tensor(*each, copy=False) for each in zip(results, self._types)])
