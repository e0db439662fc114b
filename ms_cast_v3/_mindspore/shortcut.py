"""The two steps of a small eager cast, made from compiled code: op_cpu/python_shortcut.cpp.

In Python they would take more than twice as long as a whole cast in PyTorch. They serve a process
that has only the CPU, where neither the target nor a tensor's device need be asked for.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import mindspore as ms
import numpy as np

from .._core import cpu
from . import internals
from .graph import Shared
from .memory import RECYCLED_BYTES
from .tensors import numpy_type

Function = Callable[..., Any]


class _Tools(NamedTuple):
    """What the compiled code calls. It finds the fields, here and in a route, by their order."""

    #: Not its subclasses, which may give the attributes below another meaning.
    tensor_class: type = ms.Tensor
    tracer: Function = internals.tracer
    records_gradients: Function = internals.bare_requires_grad
    dtype_of: Function = attrgetter("_dtype")
    address_of: Function = internals.bare_data_ptr
    is_contiguous: Function = internals.bare_is_contiguous
    shape_of: Function = attrgetter("_shape")
    empty: Function = np.empty
    wrap: Function = internals.from_dense_array


class _Route(NamedTuple):
    source: ms.Type
    target: np.dtype[Any]
    #: A larger result comes from `memory.new_array`.
    most_elements: int
    kernel: Function


_TOOLS = _Tools()
_USABLE = (
    internals.CPU_ONLY
    and internals.DATA_PTR_IS_EXACT
    and internals.present(*_TOOLS, internals.bare_dtype, internals.bare_shape)
)
_MOST_RECALLED = 32

#: The `__call__` of a class whose instances hold a `_call`. A method would add a frame of Python.
FORWARDED: Any = property(attrgetter("_call"))


class QuickShared(Shared):
    """A `Shared` that knows recent options by identity: MindSpore's dtypes are slow to hash."""

    __call__ = FORWARDED

    def __init__(self, make: Function, *option_names: str) -> None:
        super().__init__(make, *option_names)
        self._recent: list[tuple[Any, ...]] = []
        self._call: Function = self._find

    def _find(self, *options: Any) -> Any:
        made = super().__call__(*options)
        if _USABLE:
            self._recent.append((made, *options))
            del self._recent[:-_MOST_RECALLED]
            self._call = partial(cpu.extension().recall, self._recent, self._find)
        return made


class QuickLaunch:
    """`call` is `general`, but quicker for one plain, dense Tensor of a dtype that was added.

    That holds only while nothing traces or records, and for a result too small to be recycled.
    """

    def __init__(self, general: Function) -> None:
        self._routes: list[_Route] = []
        self.call = general
        if _USABLE:
            self.call = partial(cpu.extension().launch, _TOOLS, self._routes, general)

    def add(self, source: ms.Type, dst: str, kernel: Function) -> None:
        """`kernel(x, y)` is a prepared one of `_core.cpu`."""
        target = numpy_type(dst)
        most_elements = (RECYCLED_BYTES.start - 1) // target.itemsize
        self._routes.append(_Route(source, target, most_elements, kernel))
