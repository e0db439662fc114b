"""Copies Python functions, with other callables in place of the ones that they name.

MindSpore has no hook on an operator that both execution modes honour, and patching its modules
would reach every network in the process. Its graph compiler reads source, though. So a function
that leads to a product is compiled again from its source, with the stand-ins in its closure. The
copy shares the original's globals and closure, and the original is not touched.
"""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Callable, Collection, Mapping
from functools import partial
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import mindspore as ms

from . import _source

_UNKNOWN = object()

#: Where a rewritten method expects the `Attributes` of its instance.
ATTRIBUTES = "amp_attributes"


class StandIns(NamedTuple):
    #: For a callable, its stand-in, or else the callable.
    for_value: Callable[[Any], Any]
    #: By name, for `x.name(y)` where `x` is not known, and for "@". Each takes `x` and `y`.
    for_methods: Mapping[str, Callable[..., Any]]
    #: Whether to look inside a function.
    follows: Callable[[FunctionType], bool]


class Rewriter:
    """Rewrites the methods of one class, and the functions that they lead to."""

    def __init__(self, owner: type, stand_ins: StandIns, held: Collection[str] = ()) -> None:
        #: `held` names the attributes whose calls are to go through the instance's `Attributes`.
        self.owner, self.stand_ins, self.held = owner, stand_ins, held
        self._converted: dict[int, tuple[Any, Any]] = {}

    def __deepcopy__(self, memo: dict[int, Any]) -> Rewriter:
        return self

    def convert(self, value: Any) -> Any:
        """What to call in place of `value`: itself, if it leads to nothing that has a stand-in."""
        if not callable(value) or isinstance(value, (MethodType, ms.nn.Cell, ms.Tensor)):
            return value  # Not remembered, which would keep them alive.
        if id(value) not in self._converted:
            self._converted[id(value)] = value, value  # What a recursive call gets.
            self._converted[id(value)] = value, self._convert(value)
        return self._converted[id(value)][1]

    def _convert(self, value: Any) -> Any:
        stand_in = self.stand_ins.for_value(value)
        if stand_in is not value:
            return stand_in
        if isinstance(value, FunctionType):
            return self._convert_function(value)
        if type(value) is partial and (inner := self.convert(value.func)) is not value.func:
            return partial(inner, *value.args, **value.keywords)
        return value

    def _convert_function(self, function: FunctionType) -> Any:
        wrapped = getattr(function, "__wrapped__", None)
        if wrapped is not None:
            return self._convert_wrapper(function, wrapped)
        definition = _source.definition(function) if self.stand_ins.follows(function) else None
        if definition is None:
            return function
        substitution = _Substitution(self, function, definition)
        definition.body = [substitution.visit(statement) for statement in definition.body]
        if not substitution.changed or not _source.is_current(function):
            return function
        free = [*function.__code__.co_freevars, *substitution.added]
        code = _source.compile_as(definition, function, free)
        return _source.copy_function(function, code, substitution.added)

    def _convert_wrapper(self, wrapper: FunctionType, wrapped: Any) -> Any:
        """A decorator's wrapper needs no new source, only another function in its closure."""
        stand_in = self.convert(wrapped)
        cells = _source.closure_of(wrapper).items()
        swapped = {name: CellType(stand_in) for name, cell in cells if _contents(cell) is wrapped}
        if stand_in is wrapped or not swapped:
            return wrapper
        copy = _source.copy_function(wrapper, closure=swapped)
        copy.__wrapped__ = stand_in
        return copy


# A name may be bound anew after it is rewritten, so it is looked up on each call, or as a graph is
# compiled. The compiler would parse a property, but it just runs `__getattr__`.


@ms.jit_class
class Attributes:
    """Has the stand-in for each callable attribute of an object."""

    def __init__(self, owner: object, rewriter: Rewriter) -> None:
        self._amp_parts = owner, rewriter

    def __getattr__(self, name: str) -> Any:
        if name.startswith(("__", "_amp_")):
            raise AttributeError(name)
        owner, rewriter = self._amp_parts
        return rewriter.convert(getattr(owner, name))


@ms.jit_class
class _Reference:
    """Its `now` is the stand-in for whatever an expression means at present."""

    def __init__(self, find: Callable[[], Any], rewriter: Rewriter) -> None:
        self._find, self._rewriter = find, rewriter

    def __getattr__(self, name: str) -> Any:
        if name != "now":
            raise AttributeError(name)
        return self._rewriter.convert(self._find())


def _contents(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return _UNKNOWN


def _static_attribute(parent: Any, name: str) -> Any:
    """Not `getattr`, which would run a module's lazy imports and deprecation warnings."""
    if not isinstance(parent, (ModuleType, type)):
        return _UNKNOWN
    found = inspect.getattr_static(parent, name, _UNKNOWN)
    return found.__func__ if isinstance(found, staticmethod) else found


def _only_called(definition: ast.FunctionDef) -> set[str]:
    """The names whose value is put to no other use, so that nobody can tell a stand-in from it."""
    nodes = list(ast.walk(definition))
    callees = {node.func for node in nodes if isinstance(node, ast.Call)}
    read = [node for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)]
    return {node.id for node in read} - {node.id for node in read if node not in callees}


class _Substitution(ast.NodeTransformer):
    """Replaces what is called, and nothing else: `function is ops.matmul` keeps its meaning."""

    def __init__(
        self, rewriter: Rewriter, function: FunctionType, definition: ast.FunctionDef
    ) -> None:
        self._rewriter, self._globals = rewriter, function.__globals__
        self._cells, code = _source.closure_of(function), function.__code__
        self._locals = {
            name for each in _source.codes(code) for name in (*each.co_varnames, *each.co_cellvars)
        }
        self._aliases = self._locals & _only_called(definition)
        self._self = code.co_varnames[0] if code.co_argcount else None
        #: The closure that the new source needs.
        self.added: dict[str, CellType] = {}
        self.changed = False

    def _name(self, value: Any, hint: str) -> ast.Name:
        name = f"amp_{hint.strip('_')}_{len(self.added)}"
        self.added[name], self.changed = CellType(value), True
        return ast.Name(name, ast.Load())

    def _resolve(self, node: ast.expr, attribute: Callable[..., Any] = _static_attribute) -> Any:
        """What a name, or a path through modules and classes, stands for outside the call."""
        if isinstance(node, ast.Name) and node.id not in self._locals:
            if node.id in self._cells:
                return _contents(self._cells[node.id])
            return self._globals.get(node.id, _UNKNOWN)
        if isinstance(node, ast.Attribute):
            return attribute(self._resolve(node.value, attribute), node.attr)
        # MindSpore's own functions get a primitive's class through a cache.
        if isinstance(node, ast.Call) and len(node.args) == 1:
            callee = self._resolve(node.func)
            if isinstance(callee, FunctionType) and callee.__name__ == "_get_cache_prim":
                return self._resolve(node.args[0], attribute)
        return _UNKNOWN

    def _callee(self, node: ast.expr) -> ast.expr:
        """The expression to call in place of this one."""
        if isinstance(node, ast.IfExp):
            node.body, node.orelse = self._callee(node.body), self._callee(node.orelse)
        elif isinstance(node, ast.Attribute) and ast.unparse(node.value) == self._self == "self":
            if node.attr in self._rewriter.held:
                node.value, self.changed = ast.Attribute(node.value, ATTRIBUTES, ast.Load()), True
        elif self._rewriter.convert(value := self._resolve(node)) is not value:
            reference = _Reference(partial(self._resolve, node, getattr), self._rewriter)
            hint = re.sub(r"\W", "", getattr(value, "__name__", "operator"))
            return ast.Attribute(self._name(reference, hint), "now", ast.Load())
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        if all(isinstance(each, ast.Name) and each.id in self._aliases for each in node.targets):
            node.value = self._callee(node.value)
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        if node.value and isinstance(node.target, ast.Name) and node.target.id in self._aliases:
            node.value = self._callee(node.value)
        return self.generic_visit(node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        stand_in = self._rewriter.stand_ins.for_methods.get("@")
        if stand_in is None or not isinstance(node.op, ast.MatMult):
            return node
        return ast.Call(self._name(stand_in, "matmul"), [node.left, node.right], [])

    def visit_Call(self, node: ast.Call) -> ast.AST:
        methods = self._rewriter.stand_ins.for_methods
        if isinstance(node.func, ast.Attribute) and self._resolve(node.func) is _UNKNOWN:
            receiver, name = node.func.value, node.func.attr
            inherited = self._inherited(receiver, name)
            stand_in = self._rewriter.convert(inherited)
            if stand_in is not inherited and self._self is not None:
                node.func = self._name(stand_in, name)
                node.args.insert(0, ast.Name(self._self, ast.Load()))
            elif name in methods and self._may_be_binary_method(node, receiver):
                node.func = self._name(methods[name], name)
                node.args.insert(0, receiver)
        node.func = self._callee(node.func)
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
