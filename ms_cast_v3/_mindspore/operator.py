"""The one way of building an `ops.Custom` that works on both targets, eagerly and in graphs."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import mindspore as ms
from mindspore import Tensor, ops

from .._core import cpu
from .._core.entries import ENTRIES
from .._core.paths import CPU_LIBRARY
from .._core.table import OPERATORS
from .backend import Node
from .eager import Gradient, Launch, cpu_launch, recorded
from .graph import Abstract
from .internals import (
    Function,
    TensorType,
    device_target,
    eager_primitive,
    present,
    records_gradients,
    tracer,
)
from .memory import require_initialised
from .shortcut import FORWARDED, QuickLaunch
from .tensors import MS_TYPES, TYPE_NAMES, Shape, describe

_CAN_RECORD = present(Function, records_gradients)

# MindSpore registers a Custom, and runs it on the CPU, with no lock of its own.
_lock = threading.RLock()


def _renew_lock() -> None:
    global _lock
    _lock = threading.RLock()


os.register_at_fork(after_in_child=_renew_lock)


def type_name(dtype: ms.Type, accepted: Sequence[str], subject: str) -> str:
    """The table's name for a tensor's dtype, or a TypeError that lists the accepted ones."""
    name = TYPE_NAMES.get(dtype)
    if name is None or name not in accepted:
        given = name or str(dtype).lower()
        raise TypeError(f"{subject} has dtype {given}; the accepted ones are {', '.join(accepted)}")
    return name


def not_a_tensor(subject: str, given: str, *, or_number: bool = False) -> TypeError:
    accepted = "a mindspore.Tensor or a real number" if or_number else "a mindspore.Tensor"
    return TypeError(f"{subject} must be {accepted}, got {given}")


class BoundCustom(ops.Custom):
    """An entry, bound to the kernel for the device target at construction."""

    def __init__(
        self,
        entry: str,
        cpu_entry: str,
        variant: str,
        tensors: tuple[Sequence[str], Sequence[str]],
        **options: Any,
    ) -> None:
        """`tensors` names the inputs and the outputs, and `options` are those of `ops.Custom`."""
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
                f"{ENTRIES[entry]} runs on the CPU and on Ascend, not on {target}; "
                'call mindspore.set_device("CPU") first'
            )
        with _lock, constructing:
            info = registration(name, *tensors, target)
            super().__init__(func, func_type="aot", reg_info=info, **options)
        # PyNative caches kernels by their attributes, so each variant needs one of its own.
        self.add_prim_attr("variant", variant)
        self.on_ascend = target == "Ascend"
        if self.on_ascend:
            eager_primitive(self).add_prim_attr("variant", variant)

    def as_custom(self, *inputs: Tensor) -> Any:
        """The call as MindSpore makes it."""
        for each in inputs:
            require_initialised(each)
        return super().__call__(*inputs)


class Operator(BoundCustom):
    """An operator of the table.

    A subclass gives `infer_dtype` and `infer_shape`, which raise TypeError or ValueError for inputs
    that it does not accept, in every mode; and `_cpu_kernel`, for PyNative on the CPU.
    """

    #: Inputs after the table's, which carry an option in their shape and are never read.
    _option_inputs: tuple[str, ...] = ()

    def __init__(
        self, op_type: str, entry: str, variant: str, gradient: Gradient, cpu_entry: str = ""
    ) -> None:
        """`entry` is the aclnn name. The CPU's is the same without the prefix, unless given."""
        input_names = (*OPERATORS[op_type]["inputs"], *self._option_inputs)
        # Only a C++ shape function copes with dynamic shapes in graphs, hence no out_shape.
        super().__init__(
            entry,
            cpu_entry or entry.removeprefix("aclnn"),
            variant,
            (input_names, OPERATORS[op_type]["outputs"]),
            out_dtype=self.infer_dtype,
            bprop=gradient.rule,
        )
        self._input_names, self._gradient = input_names, gradient
        self._launches: dict[tuple[ms.Type, ...], Launch] = {}
        self._result_types: dict[ms.Type, ms.Type] = {}
        self._node = Node(self, entry, self.on_ascend)
        if self.on_ascend:
            eager_primitive(self).__infer__ = self._infer_checked
        self._quick = QuickLaunch(self._checked_call)
        self._call = self._quick.call

    def _cpu_kernel(self, x: str, dst: str) -> Callable[..., None]:
        """The prepared kernel of `_core.cpu` for a first input and a result of these dtypes."""
        raise NotImplementedError

    def shard(self, in_strategy: Any = None, out_strategy: Any = None) -> Operator:
        """As `Primitive.shard`. The output is laid out as the first input unless told otherwise."""
        if out_strategy is None and in_strategy:
            out_strategy = in_strategy[:1]
        super().shard(in_strategy, out_strategy)
        return self

    def _check_count(self, inputs: Sequence[Any]) -> None:
        if len(inputs) != len(self._input_names):
            raise TypeError(
                f"{self!r} is called with ({', '.join(self._input_names)}), "
                f"but got {len(inputs)} arguments"
            )

    def __infer__(self, *inputs: Abstract) -> Abstract:
        self._check_count(inputs)
        for name, each in zip(self._input_names, inputs):
            if not isinstance(each["dtype"], TensorType):
                given = each["dtype"] if each["value"] is None else describe(type(each["value"]))
                raise not_a_tensor(name, str(given))
        dtype = self.infer_dtype(*[each["dtype"].element_type() for each in inputs])
        shape = self.infer_shape(*[tuple(each["shape"]) for each in inputs])
        self._node.fit(self, inputs, dtype)
        # A bare dtype would turn a 0-d result into a Python number.
        return {"shape": shape, "dtype": TensorType(dtype), "value": None}

    def _infer_checked(self, x: Abstract, *others: Abstract) -> Abstract:
        """What PyNative runs for each launch on Ascend, after `__call__` has passed the inputs."""
        dtype = self._result_types[x["dtype"].element_type()]
        return {"shape": x["shape"], "dtype": dtype, "value": None}

    __call__ = FORWARDED

    def _checked_call(self, *inputs: Tensor) -> Tensor:
        # On Ascend, PyNative infers on another thread and would raise at some later operation.
        dtypes: tuple[ms.Type, ...] = ()
        shapes: tuple[Shape, ...] = ()
        for each in inputs:
            if not isinstance(each, Tensor):
                self._check_count(inputs)
                raise not_a_tensor(self._input_names[len(dtypes)], describe(type(each)))
            dtypes += (each.dtype,)
            shapes += (each.shape,)
        launch = self._launches.get(dtypes) or self._prepare(dtypes)
        self.infer_shape(*shapes)
        if tracer() or not _CAN_RECORD:
            with _lock:
                return self.as_custom(*inputs)
        if records_gradients():
            return recorded(launch, self._gradient, inputs)
        return launch(*inputs)

    def _prepare(self, dtypes: tuple[ms.Type, ...]) -> Launch:
        """Checks one set of input types, on its first eager call."""
        self._check_count(dtypes)
        dst = TYPE_NAMES[self.infer_dtype(*dtypes)]
        self._node.require(dtypes, dst)
        self._result_types[dtypes[0]] = TensorType(MS_TYPES[dst])
        launch: Launch = self.as_custom
        if not self.on_ascend:
            kernel = self._cpu_kernel(TYPE_NAMES[dtypes[0]], dst)
            if len(dtypes) == 1:  # On the CPU, such an operator takes every shape.
                self._quick.add(dtypes[0], dst, kernel)
            launch = cpu_launch(kernel, dst, len(dtypes) - len(self._option_inputs))
        self._launches[dtypes] = launch
        return launch


def registration(
    name: str, inputs: Sequence[str], outputs: Sequence[str], target: str
) -> dict[str, Any]:
    info = ops.CustomRegOp(name)
    for index, tensor in enumerate(inputs):
        info.input(index, tensor)
    for index, tensor in enumerate(outputs):
        info.output(index, tensor)
    # Given rows of real types, MindSpore would convert to a listed one behind the kernel's back.
    info.dtype_format(*[ops.DataType.None_None] * (len(inputs) + len(outputs)))
    described: dict[str, Any] = info.target(target).get_op_info()
    return described
