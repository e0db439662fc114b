"""Frozen weights that stay in 16 or 8 bits, in a network whose code expects float32.

A prepared layer's own product takes the stored Parameter, and widens it a block at a time. Any
other code that a Cell runs, such as attention that reads `out_proj.weight`, finds a property in
the weight's place, which gives its values in float32. Outside a Cell it gives the Parameter,
unless that holds FP8 codes, which are not the weight's values.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import cache
from types import FrameType
from typing import Any, NoReturn

import mindspore as ms
import numpy as np
from mindspore import Parameter, Tensor, nn, ops

from .._core.options import Block
from .._mindspore.graph import is_eager
from .._mindspore.internals import cell_children, cell_parameters
from .._ops.cast import in_type
from .._ops.scaled_cast import scaled_cast
from ._autograd import Multiply
from ._changes import changes_of, set_attribute, set_method
from ._codes import holds_codes, refuse_change, refuse_floats, set_holds_codes
from ._layers import weight_name
from ._precision import Precision
from ._products import Linear, take_rows

#: What follows a weight's name in that of its scales, as in published FP8 models.
SCALE_SUFFIX = "_scale_inv"

_STORED, _CODING = "stored_parameter_", "coding_of_"
_GUARD = "_guard_of_codes"
_ATTENTION_WEIGHTS = ("in_proj_weight", "q_proj_weight", "k_proj_weight", "v_proj_weight")


@ms.jit_class
class Coding:
    """How a stored weight becomes float32."""

    def widen(self, stored: Tensor) -> Tensor:
        return in_type(stored, ms.float32)


@ms.jit_class
class BlockCoding(Coding):
    """FP8 codes, held as uint8, and a scale for each block."""

    def __init__(self, src_type: str, block: Block, scale: Parameter) -> None:
        self.src_type, self.block, self.scale = src_type, block, scale

    def widen(self, stored: Tensor) -> Tensor:
        if stored.dtype != ms.uint8:  # The user has put another Parameter in its place.
            return in_type(stored, ms.float32)
        return scaled_cast(stored, self.scale, ms.float32, block=self.block, src_type=self.src_type)


def can_stay_narrow(cell: nn.Cell, name: str) -> bool:
    """Whether this parameter of a prepared cell is a weight that is only ever read."""
    changes = changes_of(cell)
    if changes is None or changes.excluded:
        return False
    if isinstance(cell, nn.MultiheadAttention):
        return name in _ATTENTION_WEIGHTS
    # With `max_norm`, an embedding rewrites its table.
    return name == weight_name(cell) and getattr(cell, "max_norm", None) is None


def widen_on_use(cell: nn.Cell, name: str, coding: Coding) -> None:
    """Have the cell's parameter `name`, which is narrow now, read as float32."""
    changes = changes_of(cell)
    assert changes is not None
    assert changes.precision is not None
    if _thaw not in changes.on_undo:
        changes.on_undo.append(_thaw)
    set_attribute(cell, _CODING + name, coding)
    plain, names = _plain_class(cell), getattr(type(cell), "narrow_weights", ())
    object.__setattr__(cell, "__class__", _frozen_class(plain, tuple(sorted({*names, name}))))
    cell_parameters(cell).pop(name + SCALE_SUFFIX, None)
    if isinstance(coding, BlockCoding):
        cell_parameters(cell)[name + SCALE_SUFFIX] = coding.scale
        if _GUARD not in vars(cell):
            set_attribute(cell, _GUARD, cell.register_load_state_dict_pre_hook(refuse_floats))
    if "stored_weight" not in vars(cell):
        return
    if not isinstance(coding, BlockCoding):
        set_method(cell, "stored_weight", _as_stored(name))
        return
    set_method(cell, "stored_weight", _as_read(name))
    for attribute, child in list(cell_children(cell).items()):
        if attribute in ("matmul", "dense") and isinstance(child, Multiply):
            product = _BlockLinear(changes.precision, coding.src_type, coding.block)
            set_attribute(cell, attribute, Multiply(product))
            set_method(cell, "stored_weight", _with_scale)


def _thaw(cell: nn.Cell) -> None:
    """For `restore`: float32 weights, in a cell of the class that it had."""
    parameters = cell_parameters(cell)
    for name in type(cell).narrow_weights:
        stored = parameters.get(name)
        if stored is not None and stored.dtype != ms.float32:  # `set_data` would keep its type.
            stored.data = getattr(cell, _CODING + name).widen(stored)
            set_holds_codes(stored, False)
        parameters.pop(name + SCALE_SUFFIX, None)
    if _GUARD in vars(cell):
        vars(cell)[_GUARD].remove()
    object.__setattr__(cell, "__class__", _plain_class(cell))


def _as_stored(name: str) -> Callable[[Any], tuple[Tensor, None]]:
    stored_name = _STORED + name

    def stored_weight(self: Any) -> tuple[Tensor, None]:
        return getattr(self, stored_name), None

    return stored_weight


def _as_read(name: str) -> Callable[[Any], tuple[Tensor, None]]:
    def stored_weight(self: Any) -> tuple[Tensor, None]:
        return getattr(self, name), None

    return stored_weight


def _with_scale(self: Any) -> tuple[Tensor, Tensor]:
    return self.stored_parameter_weight, self.coding_of_weight.scale


@ops.constexpr
def _block_of_each_row(first: int, count: int, block_rows: int) -> Tensor:
    return Tensor(np.arange(first, first + count, dtype=np.int32) // block_rows)


class _BlockLinear(Linear):
    """Its `extra` is the weight's scales."""

    def __init__(self, precision: Precision, src_type: str, block: Block) -> None:
        super().__init__(precision)
        self.src_type, self.block = src_type, block

    def rows(self, weight: Tensor, first: int, count: int, extra: Any, after: Tensor) -> Tensor:
        rows = ops.depend(take_rows(weight, first, count), after)
        # The rows that are widened at once need not begin at the edge of a block.
        return (_as_it_is, self._scaled)[int(weight.dtype == ms.uint8)](rows, first, count, extra)

    def _scaled(self, rows: Tensor, first: int, count: int, scales: Tensor) -> Tensor:
        scale = ops.gather(scales, _block_of_each_row(first, count, self.block[0]), 0)
        return scaled_cast(
            rows, scale, ms.float32, block=(1, self.block[1]), src_type=self.src_type
        )


def _as_it_is(rows: Tensor, first: int, count: int, scales: Any) -> Tensor:
    return rows


def _plain_class(cell: nn.Cell) -> type:
    plain: type = getattr(type(cell), "plain_class", type(cell))
    return plain


@cache
def _frozen_class(plain: Any, names: tuple[str, ...]) -> type:
    """A subclass that goes by the same name, with a property for each weight.

    In a graph, `super()` starts from the class of the object and not from that of the method, so
    an inherited method would call itself. Two classes put that right: the outer has the methods of
    `plain`, and the inner has those that come after them.
    """

    def find(self: nn.Cell, attribute: str) -> Any:
        if attribute in names:  # Python asks here when a property fails. Cell would give the codes.
            raise RuntimeError(f"the frozen {attribute!r} of a {plain.__name__} cannot be widened")
        if attribute.startswith(_STORED):
            return cell_parameters(self)[attribute.removeprefix(_STORED)]
        return plain.__getattr__(self, attribute)

    members = {name: each for name, each in vars(plain).items() if isinstance(each, property)}
    members |= {name: property(_reader(name)) for name in names}
    facts = {"__module__": plain.__module__, "plain_class": plain, "narrow_weights": names}
    inner = type(f"_{plain.__name__}", (plain,), {**facts, "__getattr__": find})
    # The graph compiler looks for a property in the object's own class alone.
    outer = type(plain.__name__, (inner,), {**members, "__module__": plain.__module__})
    for name, method in vars(plain).items():
        later = [vars(cls)[name] for cls in plain.__mro__[1:] if name in vars(cls)]
        if later and "super" in getattr(getattr(method, "__code__", None), "co_names", ()):
            setattr(outer, name, method)
            setattr(inner, name, later[0])
    return outer


def _reader(name: str) -> Callable[[Any], Tensor]:
    stored_name, coding_name = _STORED + name, _CODING + name

    def read(self: Any) -> Tensor:
        if is_eager():
            return _read_eagerly(self, name)
        return getattr(self, coding_name).widen(getattr(self, stored_name))

    return read


def _read_eagerly(cell: nn.Cell, name: str) -> Tensor:
    stored = cell_parameters(cell)[name]
    if stored is None or stored.dtype == ms.float32:
        return stored
    if not (holds_codes(stored) or _runs_in_a_cell(sys._getframe(2))):
        return stored
    values = getattr(cell, _CODING + name).widen(stored)
    values.__class__, values.frozen = _Widened, stored
    return values


def _runs_in_a_cell(frame: FrameType | None) -> bool:
    """Whether a network's method is running or compiling, but for constructors and Cell's own."""
    while frame is not None:
        code, module = frame.f_code, frame.f_globals.get("__name__", "")
        if "._parse." in module and module.startswith("mindspore."):  # It overlooked the property.
            return True
        is_method = code.co_argcount and code.co_varnames[0] == "self"
        is_own = is_method and module != nn.Cell.__module__
        if (
            is_own
            and code.co_name != "__init__"
            and isinstance(frame.f_locals.get("self"), nn.Cell)
        ):
            return True
        frame = frame.f_back
    return False


class _Widened(Tensor):
    """A copy, so whatever would change the weight through it has to fail."""

    frozen: Parameter

    @property
    def name(self) -> str:
        return str(self.frozen.name)

    @property
    def requires_grad(self) -> bool:
        return bool(self.frozen.requires_grad)

    @requires_grad.setter
    def requires_grad(self, value: bool) -> None:
        self.frozen.requires_grad = value

    @property
    def data(self) -> Tensor:
        return self

    @data.setter
    def data(self, value: Tensor) -> None:
        self._refuse()

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        if holds_codes(self.frozen):
            refuse_change(self.name)
        raise RuntimeError(
            f"{self.name!r} is frozen in a narrow type, so inside a Cell it reads as a "
            "float32 copy, which cannot be changed; before load_frozen, name its layer in "
            "auto_mixed_precision(network, exclude=...), to keep it a float32 Parameter"
        )


_IN_PLACE = (
    *("set_data", "set_dtype", "assign_value", "__setitem__"),
    *("__iadd__", "__isub__", "__imul__", "__itruediv__"),
    *(name for name in dir(Tensor) if name.endswith("_") and not name.startswith("_")),
)
for _name in _IN_PLACE:
    setattr(_Widened, _name, _Widened._refuse)
