"""Makes a single operator's sample call, through the primitive of MindSpore's that sends it."""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import nn, ops

from .._mindspore.tensors import TYPE_NAMES, to_bits, to_tensor
from .host import Array
from .row import Call
from .samples import Sample, numpy_type


class _Applies(nn.Cell):
    def __init__(self, call: Call) -> None:
        super().__init__()
        self.primitive = getattr(ops, call.primitive)(**call.settings)
        self.leading, self.constants = call.leading, call.constants

    def construct(self, *tensors: Any) -> Any:
        return self.primitive(*self.leading, *tensors, *self.constants)


class _First(_Applies):
    def construct(self, *tensors: Any) -> Any:
        results = super().construct(*tensors)
        return results[0] if isinstance(results, tuple) else results


def run(sample: Sample) -> list[Array]:
    """The primitive's results. For a gradient, the last tensor is that of the first result."""
    call = sample.row.call
    assert call is not None

    def on_device(argument: Any) -> Any:
        if isinstance(argument, list):
            return tuple(map(on_device, argument))
        values = sample.stored(argument)
        return to_tensor(values.view(f"u{values.itemsize}"), sample.type_of(argument))

    tensors = list(map(on_device, sample.row.arguments))
    updated = tuple(ms.Parameter(x, f"{at}") for x, at in zip(tensors, sample.row.updated))
    tensors[: len(updated)] = updated
    function: Any = _First(call) if call.is_gradient else _Applies(call)
    if call.under_amp:
        function = ms.amp.auto_mixed_precision(function, "auto", ms.bfloat16)
        tensors = [each.float() for each in tensors]
    if call.is_gradient:
        function = ops.GradOperation(get_all=True, sens_param=True)(function)
    results = (ms.jit(function) if call.in_graph else function)(*tensors)
    results = updated or results
    return [
        to_bits(each).view(numpy_type(TYPE_NAMES[each.dtype]))
        for each in (results if isinstance(results, tuple) else (results,))
    ]
