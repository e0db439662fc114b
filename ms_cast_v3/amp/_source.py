"""Reads a function's source, and compiles a changed one that the graph compiler can read too."""

from __future__ import annotations
import __future__

import ast
import atexit
import dis
import hashlib
import inspect
import linecache
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from tokenize import TokenError
from types import CellType, CodeType, FunctionType
from typing import Any


def codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes(constant)


def copy_function(
    function: Any, code: CodeType | None = None, closure: Mapping[str, CellType] | None = None
) -> Any:
    """A new function with the same attributes. `closure` replaces or adds to its own, by name."""
    code, cells = code or function.__code__, {**closure_of(function), **(closure or {})}
    needed = tuple(cells[name] for name in code.co_freevars)
    copy = FunctionType(code, function.__globals__, None, function.__defaults__, needed)
    for name in ("__kwdefaults__", "__module__", "__name__", "__qualname__", "__doc__"):
        setattr(copy, name, getattr(function, name))
    vars(copy).update(vars(function))
    return copy


def closure_of(function: FunctionType) -> dict[str, CellType]:
    return dict(zip(function.__code__.co_freevars, function.__closure__ or ()))


def definition(function: FunctionType) -> Any:
    """Its `def` without decorators, or None for a lambda or a function that has no source."""
    try:
        source = inspect.getsource(function)
        # Unlike `dedent`, this leaves strings of several lines as they are.
        indented = source[0].isspace()
        tree: Any = ast.parse(f"if 1:\n{source}" if indented else source).body[0]
    except (OSError, SyntaxError, TokenError, IndexError):
        return None
    found = tree.body[0] if indented else tree
    if not isinstance(found, ast.FunctionDef) or found.name != function.__code__.co_name:
        return None
    found.decorator_list = []
    return found


def _nested(node: ast.stmt, function: FunctionType, free: list[str]) -> Any:
    """A module in which these names are free in a `def`, and private ones are mangled."""
    scopes = function.__qualname__.split(".")
    classes = [name for name, inner in zip(scopes, scopes[1:]) if "<locals>" not in (name, inner)]
    names = ", ".join(dict.fromkeys(free))
    module: Any = ast.parse(f"def closure({names}):\n class {(['_', *classes])[-1]}: pass")
    module.body[0].body[0].body = [node]
    return module


def _compiled(source: Any, filename: str, function: FunctionType) -> CodeType:
    flags = function.__code__.co_flags & __future__.annotations.compiler_flag
    module = compile(source, filename, "exec", flags, dont_inherit=True)
    name = function.__code__.co_name
    return next(each for each in list(codes(module))[3:] if each.co_name == name)


def is_current(function: FunctionType) -> bool:
    """Whether its source is what runs. Not if the file was edited after it was imported."""
    module = _nested(definition(function), function, list(function.__code__.co_freevars))
    return _outline(_compiled(module, "<check>", function)) == _outline(function.__code__)


def _outline(code: CodeType) -> list[tuple[str, str]]:
    """The instructions, without what depends on the rest of the module."""
    outline = []
    for each in (each for inner in codes(code) for each in dis.get_instructions(inner)):
        if each.opname in ("NOP", "PUSH_NULL", "EXTENDED_ARG"):
            continue
        # The last is how older Pythons give a nested function its qualified name.
        varies = each.opcode in dis.hasjrel + dis.hasjabs or "<locals>" in str(each.argval)
        value = sorted(map(repr, each.argval)) if type(each.argval) is frozenset else each.argval
        plain = not varies and not isinstance(value, CodeType)
        outline.append((each.opname.replace("METHOD", "ATTR"), repr(value) if plain else ""))
    return outline


def compile_as(changed: ast.FunctionDef, function: FunctionType, free: list[str]) -> CodeType:
    """The code of a changed definition of `function`, in which these names are free."""
    original = function.__code__
    place = f"{original.co_filename!r}, line {original.co_firstlineno}"
    source = f"# From {place}, with ms_cast_v3.amp's products.\n{ast.unparse(changed)}\n"
    node = ast.parse(source).body[0]
    return _compiled(_nested(node, function, free), _publish(source, original.co_name), function)


def _publish(source: str, name: str) -> str:
    """A file name under which `inspect` and tracebacks find this source."""
    filename = f"{name}_{hashlib.sha256(source.encode()).hexdigest()[:16]}.py"
    with suppress(OSError):  # Without a real file all still works, but the compiler logs errors.
        path = Path(_folder().name, filename)
        path.write_text(source, encoding="utf-8")
        filename = str(path)
    linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)
    return filename


@cache
def _folder() -> TemporaryDirectory[str]:
    """It is removed when the process ends."""
    folder = TemporaryDirectory(prefix="ms_cast_v3-amp-")
    atexit.register(folder.cleanup)
    return folder
