"""Guards the Parameter of a frozen FP8 weight, whose bytes mean nothing without their scales.

MindSpore takes it for any other uint8 Parameter, and would cast float values into it in silence.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import Any, NoReturn

import mindspore as ms
from mindspore import Parameter, Tensor, nn

from .._mindspore.internals import cell_parameters


def holds_codes(tensor: Tensor | None) -> bool:
    return hasattr(tensor, "unguarded_class")


def set_holds_codes(parameter: Parameter, holds: bool) -> None:
    plain: Any = getattr(parameter, "unguarded_class", type(parameter))
    parameter.__class__ = _guarded(plain) if holds else plain


def refuse_change(name: str) -> NoReturn:
    raise RuntimeError(
        f"{name!r} is frozen in FP8, so it cannot be trained or given float values; load other "
        "weights with amp.load_frozen, or first make it float32 with amp.restore"
    )


def refuse_floats(cell: nn.Cell, state: Mapping[str, Any], prefix: str, *_: Any) -> None:
    """A hook for `load_state_dict`, which casts a value before the Parameter sees it."""
    for name, parameter in cell_parameters(cell).items():
        if (
            holds_codes(parameter)
            and getattr(state.get(prefix + name), "dtype", ms.uint8) != ms.uint8
        ):
            refuse_change(parameter.name)


@cache
def _guarded(plain: Any) -> type:
    def set_data(self: Parameter, data: Any, *arguments: Any, **keywords: Any) -> Parameter:
        if getattr(data, "dtype", None) != ms.uint8:
            refuse_change(self.name)
        return plain.set_data(self, data, *arguments, **keywords)

    def set_requires_grad(self: Parameter, value: bool) -> None:
        if value:
            refuse_change(self.name)

    def deep_copy(self: Parameter, memo: dict[int, Any]) -> Parameter:
        copy = plain.__deepcopy__(self, memo)
        set_holds_codes(copy, True)
        return copy

    members = {
        "__module__": plain.__module__,
        "__deepcopy__": deep_copy,
        "unguarded_class": plain,
        "set_data": set_data,
        "requires_grad": property(lambda self: False, set_requires_grad),
    }
    return type(plain.__name__, (plain,), members)
