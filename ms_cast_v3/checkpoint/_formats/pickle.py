"""Reads the data in a pickle without running it.

Python's unpickler can be kept from importing, but not from allocating gigabytes or overflowing the
C stack. So the standard library only splits the opcodes, and those that describe data are followed
here. A global is an inert name. A call goes to a function of ours if there is one under that name,
and otherwise leaves an `Instance`: a record of what the pickle asked for.
"""

from __future__ import annotations

import io
import pickletools
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

#: A pickle may have this many opcodes, and some more for each object stored outside it.
MAX_OPCODES = 1_000_000
OPCODES_PER_STORAGE = 100

_TOO_MANY = f"passes the limit of {MAX_OPCODES:,} items that are not tensors"
_LITERALS = frozenset(
    {"INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "LONG4", "BINFLOAT"}
    | {"BINUNICODE", "SHORT_BINUNICODE", "BINSTRING", "SHORT_BINSTRING"}
    | {"BINBYTES", "SHORT_BINBYTES", "BYTEARRAY8"}
)
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
# These opcodes take the items since the last mark.
_MARKED = frozenset({"TUPLE", "APPENDS", "SETITEMS", "ADDITEMS", "FROZENSET", "POP_MARK"})
# Each of these acts as one of those, on a fixed number of items.
_COUNTED = {
    **{f"TUPLE{count}": ("TUPLE", count) for count in (1, 2, 3)},
    "APPEND": ("APPENDS", 1),
    "SETITEM": ("SETITEMS", 2),
    "POP": ("POP_MARK", 1),
}
_LONG_BINGET = re.compile(b"j(?=(....))", re.DOTALL)


class RefusedError(Exception):
    """The pickle is sound as far as it was read, but holds what is not taken."""


@dataclass(frozen=True)
class Global:
    name: str


class Dictionary:
    """A dict's items. Keys are never hashed, since a hash can be made deep or made to collide."""

    __slots__ = ("keys", "values")

    def __init__(self, pairs: Iterable[tuple[object, object]] = ()) -> None:
        self.keys: list[object] = []
        self.values: list[object] = []
        for key, value in pairs:
            self.keys.append(key)
            self.values.append(value)


class Instance(Dictionary):
    """An object that was never built. Its items are those that a dict, list or set was given."""

    __slots__ = ("arguments", "name", "state")

    def __init__(self, name: str, arguments: tuple[object, ...] = ()) -> None:
        super().__init__()
        self.name, self.arguments = name, arguments
        #: Usually a `Dictionary` of its attributes.
        self.state: object = None


class Unpickler:
    """Damage shows as ValueError, TypeError or LookupError."""

    def __init__(
        self,
        content: bytes,
        calls: Mapping[str, Callable[..., object]],
        load_storage: Callable[[Any], object],
    ) -> None:
        self._stream = io.BytesIO(content)
        self._calls, self._load_storage = calls, load_storage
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
            elif name in _MARKED:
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
        if not isinstance(function, (Global, Instance)) or type(arguments) is not tuple:
            raise TypeError("a call lacks its function or its arguments")
        if function.name not in self._calls:
            return Instance(function.name, arguments)
        # One opcode must not copy a long list for free.
        parts = (each.keys if isinstance(each, Dictionary) else each for each in arguments)
        sized = (each for each in (arguments, *parts) if isinstance(each, (list, tuple, str)))
        self._allowance -= sum(map(len, sized))
        return self._calls[function.name](*arguments)

    def _step(self, name: str, argument: Any, stack: list[Any]) -> None:
        if name in _CONSTANTS:
            stack.append(_CONSTANTS[name])
        elif name in _COUNTED:
            marked, count = _COUNTED[name]
            _collect(marked, _pop(stack, count), stack)
        elif name in ("REDUCE", "NEWOBJ"):
            stack.append(self.call(*_pop(stack, 2)))
        elif name == "NEWOBJ_EX":
            function, *arguments = _pop(stack, 3)
            stack.append(self.call(function, tuple(arguments)))
        elif name == "EMPTY_DICT":
            stack.append(Dictionary())
        elif name == "EMPTY_LIST":
            stack.append([])
        elif name == "EMPTY_SET":
            stack.append(Instance("set"))
        elif name == "GLOBAL":
            stack.append(Global(argument.replace(" ", ".", 1)[:200]))
        elif name == "STACK_GLOBAL":
            stack.append(Global(".".join(part[:200] for part in _pop(stack, 2))))
        elif name == "BUILD" and isinstance(stack[-2], Dictionary):
            # A state dict's own attribute is `_metadata`, the versions of its modules.
            state = stack.pop()
            if isinstance(stack[-1], Instance):
                stack[-1].state = state
        elif name not in ("PROTO", "FRAME", "STOP"):
            raise RefusedError(f"uses the pickle instruction {name}")


def _pop(stack: list[Any], count: int) -> list[Any]:
    return [stack.pop() for _ in range(count)][::-1]


def _collect(name: str, items: list[Any], stack: list[Any]) -> None:
    if name == "TUPLE":
        stack.append(tuple(items))
    elif name == "FROZENSET":
        stack.append(Instance("frozenset", tuple(items)))
    elif name == "APPENDS" and isinstance(stack[-1], list):
        stack[-1].extend(items)
    elif name in ("APPENDS", "ADDITEMS") and isinstance(stack[-1], Instance):
        count = len(stack[-1].keys)
        stack[-1].keys += range(count, count + len(items))
        stack[-1].values += items
    elif name == "SETITEMS" and isinstance(stack[-1], Dictionary) and len(items) % 2 == 0:
        stack[-1].keys += items[::2]
        stack[-1].values += items[1::2]
    elif name != "POP_MARK":
        raise TypeError("items lack their list or dict")
