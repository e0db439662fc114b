"""The one way of building an `ops.Custom` that works on both targets, eagerly and in graphs."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial
from typing import Any

import mindspore as ms
from mindspore import ops

from .._core import cpu
from .._core.paths import CPU_LIBRARY
from .._core.table import OPERATORS
from . import eager
from .graph import Abstract
from .internals import TensorType, device_target, eager_primitive, tracer
from .tensors import TYPE_NAMES

Shape = tuple[int, ...]

__all__ = ["Operator", "Shape", "device_target", "not_a_tensor", "type_name"]


def type_name(dtype: ms.Type, accepted: Sequence[str], subject: str) -> str:
    """The table's name for a tensor's dtype, or a TypeError that lists the accepted ones."""
    name = TYPE_NAMES.get(dtype)
    if name is None or name not in accepted:
        raise TypeError(
            f"{subject} has dtype {str(dtype).lower()}; the accepted ones are {', '.join(accepted)}"
        )
    return name


def not_a_tensor(subject: str, given: str) -> TypeError:
    return TypeError(f"{subject} must be a mindspore.Tensor, got {given}")


class Operator(ops.Custom):
    """An operator of the table, bound to the kernel for the device target at construction.

    A subclass names its kernels, and gives `infer_dtype` and `infer_shape`. These raise TypeError
    or ValueError for inputs that it does not accept, and see every call in every mode.
    """

    def __init__(
        self, op_type: str, entry: str, variant: str, bprop: Callable[..., Any], cpu_entry: str = ""
    ) -> None:
        """`entry` is the aclnn name. The CPU's is the same without the prefix, unless given."""
        cpu_entry = cpu_entry or entry.removeprefix("aclnn")
        target = device_target()
        constructing: AbstractContextManager[None] = nullcontext()
        if target == "Ascend":
            from . import ascend

            name, func = ascend.kernel(entry)
            constructing = ascend.constructing()
        elif target == "CPU":
            cpu.library()  # Says why, if the library is missing or a setting is not valid.
            name, func = cpu_entry, f"{CPU_LIBRARY}:{cpu_entry}"
        else:
            raise RuntimeError(
                f"{op_type} runs on the CPU and on Ascend, not on {target}; "
                'call mindspore.set_device("CPU") first'
            )
        with eager.LOCK, constructing:
            # Only a C++ shape function copes with dynamic shapes in graphs, hence no out_shape.
            super().__init__(
                func,
                out_dtype=self.infer_dtype,
                func_type="aot",
                bprop=bprop,
                reg_info=_registration(op_type, name, target),
            )
        self._input_names = OPERATORS[op_type]["inputs"]
        # PyNative caches kernels by their attributes, so each variant needs one of its own.
        self.add_prim_attr("variant", variant)
        self.on_ascend = target == "Ascend"
        if self.on_ascend:
            eager_primitive(self).add_prim_attr("variant", variant)
            eager_primitive(self).__infer__ = self.__infer__
        else:
            self._twin_for = cache(partial(eager.EagerTwin, self, cpu_entry))

    def shard(self, in_strategy: Any = None, out_strategy: Any = None) -> Operator:
        """As `Primitive.shard`. The output is laid out as the first input unless told otherwise."""
        if out_strategy is None and in_strategy:
            out_strategy = in_strategy[:1]
        super().shard(in_strategy, out_strategy)
        return self

    def _named(self, inputs: Sequence[Any]) -> Iterator[tuple[str, Any]]:
        if len(inputs) != len(self._input_names):
            raise TypeError(
                f"{self!r} is called with ({', '.join(self._input_names)}), "
                f"but got {len(inputs)} arguments"
            )
        return zip(self._input_names, inputs)

    def __infer__(self, *inputs: Abstract) -> Abstract:
        for name, each in self._named(inputs):
            if not isinstance(each["dtype"], TensorType):
                given = each["dtype"] if each["value"] is None else type(each["value"]).__name__
                raise not_a_tensor(name, str(given))
        dtype = self.infer_dtype(*[each["dtype"].element_type() for each in inputs])
        shape = self.infer_shape(*[tuple(each["shape"]) for each in inputs])
        # A bare dtype would turn a 0-d result into a Python number.
        return {"shape": shape, "dtype": TensorType(dtype), "value": None}

    def __call__(self, *inputs: ms.Tensor) -> ms.Tensor:
        for name, each in self._named(inputs):
            if not isinstance(each, ms.Tensor):
                raise not_a_tensor(name, type(each).__name__)
        # On Ascend, PyNative infers on another thread and would raise at some later operation.
        dtype = self.infer_dtype(*[each.dtype for each in inputs])
        self.infer_shape(*[each.shape for each in inputs])
        if self.on_ascend or tracer():
            return super().__call__(*inputs)
        return self._twin_for(dtype).run(inputs)


def _registration(op_type: str, name: str, target: str) -> dict[str, Any]:
    info, row = ops.CustomRegOp(name), OPERATORS[op_type]
    for index, tensor in enumerate(row["inputs"]):
        info.input(index, tensor)
    for index, tensor in enumerate(row["outputs"]):
        info.output(index, tensor)
    # Given rows of real types, MindSpore would convert to a listed one behind the kernel's back.
    info.dtype_format(*[ops.DataType.None_None] * (len(row["inputs"]) + len(row["outputs"])))
    registration: dict[str, Any] = info.target(target).get_op_info()
    return registration
