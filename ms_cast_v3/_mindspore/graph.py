"""What lets one function serve both Python and MindSpore's graph compiler.

The compiler parses the operators' functions and gradient rules, so they keep to its subset of
Python. Whatever needs more goes into a `constexpr` or a `CompileTime`, which runs as it compiles.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import mindspore as ms
from mindspore import Tensor, mint, ops

from .._core.table import TYPES
from .internals import device_target, tracer
from .tensors import TYPE_NAMES

#: What the compiler knows of an argument: its "dtype", "shape" and, for a constant, "value".
Abstract = dict[str, Any]


class CompileTime(ops.PrimitiveWithInfer):
    """As `ops.constexpr`, but with `in_graph` for the graph compiler and `__call__` for Python."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.set_const_prim(True)
        self.add_prim_attr("constexpr_prim", True)

    def in_graph(self, *arguments: Abstract) -> Any:
        """The constant that the call becomes."""
        raise NotImplementedError

    def __infer__(self, *arguments: Abstract) -> Abstract:
        return {"dtype": None, "shape": None, "value": self.in_graph(*arguments)}


class Constant(CompileTime):
    """Calls `make` with constant options. A constexpr would take a variable for None."""

    def __init__(self, make: Callable[..., Any], *option_names: str) -> None:
        super().__init__(f"{type(self).__name__}_{make.__name__}")
        self._make, self._option_names = make, option_names

    def __call__(self, *options: Any) -> Any:
        return self._make(*options)

    def in_graph(self, *arguments: Abstract) -> Any:
        for name, each in zip(self._option_names, arguments):
            if each["value"] is None and each["dtype"] is not None:
                raise TypeError(f"in compiled code {name} must be a constant, not a variable")
        return self(*(each["value"] for each in arguments))


class Shared(Constant):
    """Makes one primitive, or tensor, for each set of options and device target."""

    def __init__(self, make: Callable[..., Any], *option_names: str) -> None:
        super().__init__(make, *option_names)
        # Typed, since True == 1 and 1 is CANN's float16.
        self._made = lru_cache(maxsize=None, typed=True)(lambda target, *options: make(*options))

    def __call__(self, *options: Any) -> Any:
        try:
            return self._made(device_target(), *options)
        except TypeError:
            pass  # Perhaps only the cache's complaint about a list. The constructor's is clearer.
        return self._make(*options)


class _IsEager(CompileTime):
    def in_graph(self, *arguments: Abstract) -> bool:
        return False

    def __call__(self) -> bool:
        return not tracer()


is_eager = _IsEager("IsEager")


@ops.constexpr
def on_ascend() -> bool:
    return device_target() == "Ascend"


@ops.constexpr
def has_gradient(dtype: ms.Type) -> bool:
    """Whether a gradient can be cast to this type: FP8, like the integers, gets none."""
    row = TYPES[TYPE_NAMES[dtype]]
    return row.is_float and "target" in row.roles


@ops.constexpr
def _is_target(dtype: ms.Type) -> bool:
    return "target" in TYPES[TYPE_NAMES[dtype]].roles


def no_gradient(x: Tensor) -> Tensor | None:
    """Zeros where the type can hold them, so that a bfloat16 input further back gets our zeros.

    MindSpore would make its own for it, which a 310P cannot.
    """
    return zeros_like(x) if _is_target(x.dtype) else None


def zeros_like(x: Tensor) -> Tensor:
    """MindSpore's `mint.zeros_like` has no CPU kernel, and `ops.zeros_like` no aclnn one."""
    return mint.zeros(x.shape, dtype=x.dtype)
