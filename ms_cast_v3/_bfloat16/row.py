"""The terms in which the table describes an operator: its rule, and one sample call.

A sample's arguments give the entry's C signature, from which op_host/op_api/bfloat16/rows.inc is
generated. `verify` and the tests make the call, and compare it with the row's NumPy formula.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from .host import Array, Formula, gradients


class Rule(Enum):
    """The values are the enumerators of op_host/op_api/bfloat16/rules.h."""

    WIDEN = "kWiden"
    VIEW = "kView"
    VIEW_AS_INT32 = "kViewAsInt32"
    VIEW_AS_FLOAT32 = "kViewAsFloat32"
    #: These are written in C++. The second kind protects float32 too, and the third supplies an
    #: operator that a 310P lacks in every type.
    RECIPE = "recipe"
    PRODUCT = "product"
    COMPOSED = "composed"

    @property
    def is_generated(self) -> bool:
        return self.value.startswith("k")


@dataclass(frozen=True, eq=False)
class Tensor:
    """`role` is a name in parameters.h. The type None is the call's own, as a rule bfloat16."""

    shape: tuple[int, ...] = ()
    role: str = "In"
    dtype: str | None = None

    @property
    def is_written(self) -> bool:
        return self.role not in ("In", "Index")


@dataclass(frozen=True, eq=False)
class Values(Tensor):
    """Distinct numbers between two bounds. Trials also scale them by two to each `reach`."""

    low: float = -2
    high: float = 2
    reach: tuple[int, int] = (0, 0)


@dataclass(frozen=True, eq=False)
class Patterns(Tensor):
    """Every bit pattern in turn. The formula gets them as integers, and must only move them."""


@dataclass(frozen=True, eq=False)
class Derived(Tensor):
    """A formula of other tensors of the call. With none, it is a constant."""

    formula: Formula = np.zeros
    of: tuple[Tensor, ...] = ()


@dataclass(frozen=True, eq=False)
class Output(Tensor):
    """It has the shape of the formula's result, or `shape` where that is None or comes later."""

    role: str = "Out"


@dataclass(frozen=True)
class Scalar:
    """An aclScalar. The role "Element" is for one that is compared with elements."""

    value: float
    role: str = "Scalar"


@dataclass(frozen=True)
class Number:
    """A number of another C type than bool, int64_t and double."""

    value: float
    c_type: str
    #: Whether a value other than 0 makes a view operator add.
    adds: bool = False


class Call(NamedTuple):
    """How MindSpore comes to send a single operator: by a primitive of `mindspore.ops`."""

    primitive: str
    #: The arguments of its constructor.
    settings: dict[str, Any] = {}  # noqa: RUF012
    #: Its arguments that are no tensors: those after the tensors, and those before.
    constants: tuple[Any, ...] = ()
    leading: tuple[Any, ...] = ()
    #: Whether the operator is sent for the primitive's gradient, only in a graph, or only under
    #: MindSpore's own mixed precision.
    is_gradient: bool = False
    in_graph: bool = False
    under_amp: bool = False


@dataclass(frozen=True)
class Row:
    """One operator of the table, with its sample call.

    Beside the classes above, `arguments` takes a list of tensors, a tuple of integers or of bools,
    a text, a bool, an int, a float, and None for a null tensor.

    `host` gets the tensors that are read, as float64, and the Scalars. It returns those that are
    written, with None for one that is not to be compared. A random operator has `holds` instead.
    """

    name: str
    rule: Rule
    arguments: tuple[Any, ...]
    host: Formula | None = None
    holds: Callable[[Array], Any] | None = None
    #: Only a single operator has this.
    call: Call | None = None
    #: The places, among CANN's inputs of a single operator, of those that it changes.
    #: They are the first tensors of its primitive.
    updated: tuple[int, ...] = ()

    @property
    def is_gradient(self) -> bool:
        return self.call is not None and self.call.is_gradient

    @property
    def dtypes(self) -> tuple[str, ...]:
        """The types in which it is tried. MindSpore refuses bfloat16 for many a single product."""
        if self.rule not in (Rule.PRODUCT, Rule.COMPOSED):
            return ("bfloat16",)
        return ("float32",) if self.call else ("bfloat16", "float32")

    def __str__(self) -> str:
        return self.name if self.call else f"aclnn{self.name}"


OUT = Output()
BOOL_OUT = Output(dtype="bool")
INDICES_OUT = Output(dtype="int64")
FLOAT32_OUT = Output(dtype="float32")
#: The call's own type, as an aclDataType.
TYPE = Number(0, "aclDataType")

#: From about 1e-30 to 1e30, for an operator that scales with its input.
FULL = (100, -100)
#: Far beyond float16, for one that squares its input.
SQUARED = (40, -40)
#: Beyond float16's largest, for a function whose kernel has an absolute error near zero.
ABOVE = (20, 0)

MATRIX = (4, 16)
X, Z = Values(MATRIX, reach=FULL), Values(MATRIX, reach=FULL)
MID = Values(MATRIX, reach=SQUARED)
LARGE = Values(MATRIX, reach=ABOVE)
Y, W = Values(MATRIX), Values(MATRIX)
POSITIVE = Values(MATRIX, low=0.1, high=4, reach=FULL)
DIVISOR = Values(MATRIX, low=0.31, high=3.3)
SHARE = Values(MATRIX, low=0.05, high=0.95)
BITS, MORE_BITS = Patterns((256, 256)), Patterns((256, 256))


def given(values: Any, dtype: str | None = "int64", role: str = "Index") -> Derived:
    return Derived(role=role, dtype=dtype, formula=lambda: np.asarray(values))


def derived(formula: Formula, *of: Tensor, dtype: str | None = None) -> Derived:
    return Derived(dtype=dtype, formula=formula, of=of)


def updated(tensor: Tensor) -> Tensor:
    return replace(tensor, role="InOut")


def entry(
    rule: Rule, name: str, *arguments: Any, host: Formula, in_place: bool = False
) -> Iterator[Row]:
    """An aclnn entry. `in_place` adds aclnnInplace<name>, which updates its first argument."""
    yield Row(name, rule, arguments, host)
    if in_place:
        rest = [each for each in arguments[1:] if not isinstance(each, Output)]
        yield Row(f"Inplace{name}", rule, (updated(arguments[0]), *rest), host)


def widen(name: str, *arguments: Any, host: Formula, in_place: bool = False) -> Iterator[Row]:
    return entry(Rule.WIDEN, name, *arguments, host=host, in_place=in_place)


def drawn(name: str, *arguments: Any, holds: Callable[[Array], Any]) -> Iterator[Row]:
    yield Row(name, Rule.WIDEN, arguments, holds=holds)


def single(
    rule: Rule,
    name: str,
    call: Call,
    *tensors: Any,
    host: Formula,
    updates: tuple[int, ...] = (),
) -> Iterator[Row]:
    """One of CANN's single operators, under CANN's name for it."""
    yield Row(name, rule, tensors, host, call=call, updated=updates)


def gradient(
    name: str, call: Call, *tensors: Tensor, host: Formula, rule: Rule = Rule.WIDEN
) -> Iterator[Row]:
    """A single operator in the gradient of `host`. The last tensor is the result's gradient."""

    def gradients_of(*arrays: Array) -> tuple[Array, ...]:
        return gradients(host, arrays[-1], *arrays[:-1])

    return single(rule, name, call._replace(is_gradient=True), *tensors, host=gradients_of)


def c_parameter(argument: Any) -> str:
    """The name in parameters.h of an argument's type."""
    if isinstance(argument, (Tensor, Scalar)):
        return argument.role
    if isinstance(argument, Number):
        return f"Adds<{argument.c_type}>" if argument.adds else argument.c_type
    if isinstance(argument, list):
        return {"In": "Ins", "Index": "Indices", "Out": "Outs"}[argument[0].role]
    if isinstance(argument, tuple):
        return "nested::Flags" if argument and isinstance(argument[0], bool) else "Dims"
    plain = {type(None): "In", bool: "bool", int: "int64_t", float: "double", str: "std::string"}
    return plain[type(argument)]
