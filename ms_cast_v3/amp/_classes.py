"""Changes a cell's class, which keeps its parameters, their names and ties, and its hooks."""

from __future__ import annotations

from functools import cache
from typing import Any

from mindspore import nn


def calls_super(member: object) -> bool:
    code = getattr(member, "__code__", None)
    return code is not None and "super" in code.co_names


@cache
def combine(original: type, bases: tuple[type, ...]) -> type:
    """A class with these bases that goes by the name of `original`, which is one of them.

    In a graph, `super()` starts from the class of the object and not from that of the method, so
    an inherited method would call itself. Two classes put that right: the outer has the methods of
    `original`, and the inner has those that come after them.
    """
    inner = type(f"_{original.__name__}", bases, {"__module__": original.__module__})
    outer = type(original.__name__, (inner,), {"__module__": original.__module__})
    following = inner.__mro__[inner.__mro__.index(original) + 1 :]
    for name, method in vars(original).items():
        later = [vars(cls)[name] for cls in following if name in vars(cls)]
        if calls_super(method) and later and getattr(inner, name) is method:
            setattr(outer, name, method)
            setattr(inner, name, later[0])
    return outer


def change_class(cell: nn.Cell, cls: type) -> None:
    object.__setattr__(cell, "__class__", cls)


class Internal(nn.Cell):
    """A cell that this package adds to a network."""


class RefusesToFloat(nn.Cell):
    """`to_float` would put MindSpore's own casts in front of every operator, ours included."""

    def add_flags_recursive(self, **flags: Any) -> nn.Cell:
        if flags.get("fp16") or flags.get("bf16"):
            raise ValueError(
                "to_float, or an amp_level other than 'O0', cannot go on top of ms_cast_v3.amp; "
                "for float16 arithmetic, pass compute_dtype='float16' to auto_mixed_precision"
            )
        return super().add_flags_recursive(**flags)
