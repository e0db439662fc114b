"""Runs an `ops.Custom` in PyNative on the CPU: cheaply, from any thread, and after a fork."""

from __future__ import annotations

import ctypes
import os
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from mindspore import Tensor, Type, ops

from .._core import cpu
from .._core.bits import bits_type
from .internals import TensorType, records_gradients, run_op, use_dynamic_shapes
from .tensors import TYPE_NAMES, to_bits, to_tensor

#: MindSpore registers a Custom, and runs it on the CPU, on the caller's thread and with no lock of
#: its own: two threads that meet in its kernel cache fail with "kernel_mod is null".
LOCK = threading.RLock()

_forked = False

# What selects the kernel. Each further attribute would be copied on every call.
_KERNEL_ATTRIBUTES = ("func_name", "func_type", "primitive_target", "uniq_name", "variant")


def _after_fork_in_child() -> None:
    global LOCK, _forked
    LOCK, _forked = threading.RLock(), True


os.register_at_fork(after_in_child=_after_fork_in_child)


def avoids_worker_threads() -> bool:
    """A plain fork loses MindSpore's worker threads, and any operator that needs them hangs."""
    return _forked and not records_gradients()


class EagerTwin(ops.PrimitiveWithInfer):
    """The same operator for one result type, and for inputs that have been checked already.

    It leaves out the C++ shape function, whose library PyNative would reload on every call.
    """

    def __init__(self, operator: ops.Custom, entry: str, result_type: Type) -> None:
        super().__init__(operator.name)
        for key in _KERNEL_ATTRIBUTES:
            self.add_prim_attr(key, operator.attrs[key])
        self.bprop = operator.bprop
        self.get_bprop = operator.get_bprop
        self._entry = entry
        self._result_name = TYPE_NAMES[result_type]
        self._result_type = TensorType(result_type)

    def __infer__(self, x: dict[str, Any], *others: dict[str, Any]) -> dict[str, Any]:
        return {"shape": x["shape"], "dtype": self._result_type, "value": None}

    def run(self, inputs: Sequence[Tensor]) -> Tensor:
        if avoids_worker_threads():
            return _call_entry(self._entry, inputs, self._result_name)
        with LOCK:
            # Without this switch, which Cell.set_inputs also uses, MindSpore compiles a graph for
            # each new shape and keeps it for ever.
            use_dynamic_shapes(True)
            try:
                return run_op(self, self.name, inputs)
            finally:
                use_dynamic_shapes(False)


def _call_entry(entry: str, inputs: Sequence[Tensor], dtype: str) -> Tensor:
    """Call an "aot" entry as MindSpore would, but on this thread."""
    arrays = [np.require(to_bits(each), requirements="C") for each in inputs]
    arrays.append(np.empty(inputs[0].shape, bits_type(dtype)))
    names = [*(TYPE_NAMES[each.dtype] for each in inputs), dtype]
    shapes = [array.ctypes.shape for array in arrays]
    status = getattr(cpu.library(), entry)(
        len(arrays),
        (ctypes.c_void_p * len(arrays))(*(array.ctypes.data for array in arrays)),
        (ctypes.c_int * len(arrays))(*(array.ndim for array in arrays)),
        (ctypes.c_void_p * len(arrays))(*(ctypes.cast(shape, ctypes.c_void_p) for shape in shapes)),
        (ctypes.c_char_p * len(arrays))(*(name.encode() for name in names)),
        None,
        None,
    )
    if status:
        raise RuntimeError(f"{entry} failed; its reason is on standard error")
    return to_tensor(arrays[-1], dtype, copy=False)
