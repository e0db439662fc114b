"""Reads the data in a pickle without running it.

Python's unpickler can be kept from importing, but not from allocating gigabytes or overflowing the
C stack. So the standard library only splits the opcodes, and the few that describe data are
followed here. A global is an inert name; a call goes to a function of ours, found by that name.
"""

from __future__ import annotations

import io
import pickletools
import re
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

#: A pickle may have this many opcodes, and some more for each object stored outside it.
MAX_OPCODES = 1_000_000
OPCODES_PER_STORAGE = 100

_TOO_MANY = f"holds over {MAX_OPCODES:,} items that are not tensors"
_LITERALS = frozenset(
    {"BININT", "BININT1", "BININT2", "LONG1", "BINFLOAT"}
    | {"BINUNICODE", "SHORT_BINUNICODE", "BINSTRING", "SHORT_BINSTRING"}
)
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_TUPLE_LENGTHS = {"TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
_LONG_BINGET = re.compile(b"j(?=(....))", re.DOTALL)


class RefusedError(Exception):
    """The pickle is sound as far as it was read, but holds what is not taken."""


@dataclass(frozen=True)
class Global:
    name: str


def new_dict(pairs: Iterable[tuple[object, object]] = ()) -> dict[str, object]:
    """Keys become text, whose hash can be neither deep nor made to collide."""
    result = {}
    for key, value in pairs:
        if not isinstance(key, (str, int, float, type(None))):
            raise RefusedError("has a key that is neither text nor a number")
        result[str(key)] = value
    return result


class Unpickler:
    """Damage shows as ValueError, TypeError or LookupError."""

    def __init__(
        self,
        content: bytes,
        calls: Mapping[str, Callable[..., object]],
        names: Container[str],
        load_storage: Callable[[Any], object],
    ) -> None:
        self._stream = io.BytesIO(content)
        self._calls, self._names, self._load_storage = calls, names, load_storage
        # Nearly every object is memorised, and few are recalled. These are all that can be.
        self._recalled = {*range(256)}
        for match in _LONG_BINGET.finditer(content):
            if (index := int.from_bytes(match[1], "little")) < len(content):
                self._recalled.add(index)
            if len(self._recalled) > MAX_OPCODES:
                raise RefusedError(_TOO_MANY)
        self._allowance = MAX_OPCODES

    @property
    def position(self) -> int:
        return self._stream.tell()

    def load(self) -> Any:
        """The next pickle's object."""
        stack: list[Any] = []
        below: list[list[Any]] = []
        memo: dict[object, Any] = {}
        memorised = 0
        for opcode, argument, _ in pickletools.genops(self._stream):
            name = opcode.name
            self._allowance -= 1
            if self._allowance < 0:
                raise RefusedError(_TOO_MANY)
            if name in _LITERALS:
                stack.append(argument)
            elif name in ("LONG_BINPUT", "BINPUT", "MEMOIZE"):
                index = memorised if argument is None else argument
                memorised += 1
                if index in self._recalled:
                    memo[index] = stack[-1]
            elif name in ("BINGET", "LONG_BINGET"):
                stack.append(memo[argument])
            elif name == "MARK":
                below.append(stack)
                stack = []
            elif name in ("TUPLE", "APPENDS", "SETITEMS"):
                items, stack = stack, below.pop()
                _collect(name, items, stack)
            elif name == "BINPERSID":
                stack.append(self._load_storage(stack.pop()))
                self._allowance += OPCODES_PER_STORAGE
            else:
                self._step(name, argument, stack)
        (result,) = stack
        return result

    def call(self, function: object, arguments: object) -> object:
        if not isinstance(function, Global) or type(arguments) is not tuple:
            raise TypeError("a call lacks its function or its arguments")
        # One opcode must not copy a long list for free.
        sized = (
            each for each in (arguments, *arguments) if isinstance(each, (list, tuple, dict, str))
        )
        self._allowance -= sum(map(len, sized))
        return self._calls[function.name](*arguments)

    def _step(self, name: str, argument: Any, stack: list[Any]) -> None:
        if name in _CONSTANTS:
            stack.append(_CONSTANTS[name])
        elif name in _TUPLE_LENGTHS:
            _collect("TUPLE", _pop(stack, _TUPLE_LENGTHS[name]), stack)
        elif name == "REDUCE":
            stack.append(self.call(*_pop(stack, 2)))
        elif name == "EMPTY_DICT":
            stack.append({})
        elif name == "EMPTY_LIST":
            stack.append([])
        elif name == "APPEND":
            _collect("APPENDS", _pop(stack, 1), stack)
        elif name == "SETITEM":
            _collect("SETITEMS", _pop(stack, 2), stack)
        elif name in ("GLOBAL", "INST"):
            stack.append(self._global(*argument.split(" ", 1)))
        elif name == "STACK_GLOBAL":
            stack.append(self._global(*_pop(stack, 2)))
        elif name == "BUILD" and isinstance(stack[-2], dict):
            stack.pop()  # A state dict's attribute `_metadata`: the versions of its modules.
        elif name not in ("PROTO", "FRAME", "STOP"):
            raise RefusedError(f"uses the pickle instruction {name}")

    def _global(self, module: str, name: str) -> Global:
        dotted = ".".join((module, name))
        if dotted not in self._calls and dotted not in self._names:
            raise RefusedError(f"asks for {dotted[:200]}")
        return Global(dotted)


def _pop(stack: list[Any], count: int) -> list[Any]:
    return [stack.pop() for _ in range(count)][::-1]


def _collect(name: str, items: list[Any], stack: list[Any]) -> None:
    if name == "TUPLE":
        stack.append(tuple(items))
    elif name == "APPENDS" and isinstance(stack[-1], list):
        stack[-1].extend(items)
    elif name == "SETITEMS" and isinstance(stack[-1], dict) and len(items) % 2 == 0:
        stack[-1].update(new_dict(zip(items[::2], items[1::2])))
    else:
        raise TypeError("items lack their list or dict")
