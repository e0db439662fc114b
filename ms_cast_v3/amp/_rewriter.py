"""Copies Python functions, with other callables in place of the ones that they name.

MindSpore has no hook on an operator that both execution modes honour, and patching its modules
would reach every network in the process. Its graph compiler reads source, though. So a function
that leads to a product is compiled again from its source, with the stand-ins in its closure. The
copy shares the original's globals and closure, and the original is not touched.
"""

from __future__ import annotations

import ast
import inspect
from collections.abc import Callable, Mapping
from functools import partial
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from . import _source

_UNKNOWN = object()


class StandIns(NamedTuple):
    #: For a value, its stand-in, or else the value.
    for_value: Callable[[Any], Any]
    #: For a value that is called on the spot, such as a primitive's class.
    for_callee: Callable[[Any], Any]
    #: By name, for `x.name(y)` where `x` is not known, and for "@". Each takes `x` and `y`.
    for_methods: Mapping[str, Callable[..., Any]]
    #: Whether to look inside a function.
    follows: Callable[[FunctionType], bool]


class Rewriter:
    """Rewrites the methods of one class, and the functions that they lead to."""

    def __init__(self, owner: type, stand_ins: StandIns) -> None:
        self.owner, self.stand_ins = owner, stand_ins
        self._functions: dict[FunctionType, FunctionType] = {}

    def convert(self, value: Any) -> Any:
        """What to use in place of `value`: itself, if it leads to nothing that has a stand-in."""
        stand_in = self.stand_ins.for_value(value)
        if stand_in is not value:
            return stand_in
        if isinstance(value, FunctionType):
            if value not in self._functions:
                self._functions[value] = value  # What a recursive call gets.
                self._functions[value] = self._convert_function(value)
            return self._functions[value]
        if type(value) is partial and (inner := self.convert(value.func)) is not value.func:
            return partial(inner, *value.args, **value.keywords)
        return value

    def _convert_function(self, function: FunctionType) -> FunctionType:
        code, cells = function.__code__, _source.closure_of(function)
        wrapped = getattr(function, "__wrapped__", None)
        follows = wrapped is None and self.stand_ins.follows(function)
        # A decorator's wrapper needs no new source, only another function in its closure.
        swapped = {
            name: CellType(stand_in)
            for name, cell in cells.items()
            if (value := _contents(cell)) is wrapped or follows
            if (stand_in := self.convert(value)) is not value
        }
        definition = _source.definition(function) if follows else None
        if definition is not None:
            substitution = _Substitution(self, function, cells)
            body = [substitution.visit(statement) for statement in definition.body]
            if substitution.added and _source.is_current(function):
                definition.body = body
                swapped |= substitution.added
                code = _source.compile_as(definition, function, [*cells, *swapped])
        if not swapped:
            return function
        copy: FunctionType = _source.copy_function(function, code, swapped)
        if wrapped is not None:
            vars(copy)["__wrapped__"] = self.convert(wrapped)
        return copy


def _contents(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return _UNKNOWN


class _Substitution(ast.NodeTransformer):
    def __init__(
        self, rewriter: Rewriter, function: FunctionType, cells: dict[str, CellType]
    ) -> None:
        self._rewriter, self._globals, self._cells = rewriter, function.__globals__, cells
        code = function.__code__
        self._locals = {
            n for each in _source.codes(code) for n in (*each.co_varnames, *each.co_cellvars)
        }
        self._self = code.co_varnames[0] if code.co_argcount else None
        #: The closure that the new source needs.
        self.added: dict[str, CellType] = {}

    def _name(self, stand_in: Any, hint: str) -> ast.Name:
        name = f"amp_{hint.strip('_')}_{len(self.added)}"
        self.added[name] = CellType(stand_in)
        return ast.Name(name, ast.Load())

    def _resolve(self, node: ast.expr) -> Any:
        """What a name, or a path through modules and classes, stands for before the call."""
        if isinstance(node, ast.Name) and node.id not in self._locals:
            if node.id in self._cells:
                return _contents(self._cells[node.id])
            return self._globals.get(node.id, _UNKNOWN)
        if isinstance(node, ast.Attribute):
            parent = self._resolve(node.value)
            if isinstance(parent, (ModuleType, type)):
                # Not `getattr`, which would run a module's lazy imports and deprecation warnings.
                found = inspect.getattr_static(parent, node.attr, _UNKNOWN)
                return found.__func__ if isinstance(found, staticmethod) else found
        # MindSpore's own functions get a primitive's class through a cache.
        if isinstance(node, ast.Call) and len(node.args) == 1:
            callee = self._resolve(node.func)
            if isinstance(callee, FunctionType) and callee.__name__ == "_get_cache_prim":
                return self._resolve(node.args[0])
        return _UNKNOWN

    def _visit_reference(self, node: ast.Name | ast.Attribute) -> ast.AST:
        value = self._resolve(node) if isinstance(node.ctx, ast.Load) else _UNKNOWN
        if value is _UNKNOWN:
            return self.generic_visit(node)
        stand_in = self._rewriter.convert(value)
        hint = node.id if isinstance(node, ast.Name) else node.attr
        return node if stand_in is value else self._name(stand_in, hint)

    visit_Name = visit_Attribute = _visit_reference

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        """`function is ops.matmul` has to go on meaning what it says."""
        operands = [
            each if self._resolve(each) is not _UNKNOWN else self.visit(each)
            for each in (node.left, *node.comparators)
        ]
        node.left, *node.comparators = operands
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        stand_in = self._rewriter.stand_ins.for_methods.get("@")
        if stand_in is None or not isinstance(node.op, ast.MatMult):
            return node
        return ast.Call(self._name(stand_in, "matmul"), [node.left, node.right], [])

    def visit_Call(self, node: ast.Call) -> ast.AST:
        stand_ins, callee = self._rewriter.stand_ins, self._resolve(node.func)
        stand_in = stand_ins.for_callee(callee)
        if stand_in is not callee:
            node.func = self._name(stand_in, callee.__name__)
        elif callee is _UNKNOWN and isinstance(node.func, ast.Attribute):
            receiver, name = node.func.value, node.func.attr
            inherited = self._inherited(receiver, name)
            stand_in = self._rewriter.convert(inherited)
            if stand_in is not inherited and self._self is not None:
                node.func = self._name(stand_in, name)
                node.args.insert(0, ast.Name(self._self, ast.Load()))
            elif name in stand_ins.for_methods and self._may_be_binary_method(node, receiver):
                node.func = self._name(stand_ins.for_methods[name], name)
                node.args.insert(0, receiver)
        return self.generic_visit(node)

    def _may_be_binary_method(self, call: ast.Call, receiver: ast.expr) -> bool:
        is_self = isinstance(receiver, ast.Name) and receiver.id == "self"
        takes_one = len(call.args) == 1 and not isinstance(call.args[0], ast.Starred)
        return takes_one and not call.keywords and not is_self and not _is_super(receiver)

    def _inherited(self, receiver: Any, name: str) -> Any:
        """The method that `super().name` finds in the class being rewritten."""
        if not _is_super(receiver) or "__class__" not in self._cells:
            return _UNKNOWN
        start = _contents(self._cells["__class__"])
        if receiver.args:
            if ast.unparse(receiver.args[-1]) != self._self:
                return _UNKNOWN
            start = self._resolve(receiver.args[0])
        ancestors = self._rewriter.owner.__mro__
        later = ancestors[ancestors.index(start) + 1 :] if start in ancestors else ()
        found = next((vars(cls)[name] for cls in later if name in vars(cls)), None)
        return found if isinstance(found, FunctionType) else _UNKNOWN


def _is_super(node: ast.expr) -> bool:
    return (
        isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "super"
    )


def bound_to(cell: object, method: Any, converted: Any) -> Any:
    """`converted` as `cell` would see it, if its class had it in place of `method`."""
    if isinstance(method, staticmethod):
        return converted
    return MethodType(converted, type(cell) if isinstance(method, classmethod) else cell)
