"""A pickle names functions and classes by module. New ones get public paths, and old ones open."""

from __future__ import annotations

import sys
from importlib import import_module
from types import FunctionType, ModuleType
from typing import Any

#: Private modules that are gone, and the public one that has what a release pickled from each.
_MOVED = {
    "_cast": "",
    "_fmod": "",
    "_options": "",
    "_scalar": "",
    "amp._explain": ".amp",
    "amp._functions": ".amp",
    "amp._range": ".amp",
}


def publish(value: Any, module: str) -> Any:
    """Make `module` the home of a public function or class."""
    if isinstance(value, FunctionType) and not hasattr(value, "__wrapped__"):
        # The graph compiler unwraps a function, then looks for its globals in `__module__`.
        twin = FunctionType(value.__code__, value.__globals__, None, value.__defaults__)
        twin.__kwdefaults__ = value.__kwdefaults__
        value.__wrapped__ = twin  # type: ignore[attr-defined]
    value.__module__ = module
    return value


class _Moved(ModuleType):
    def __init__(self, name: str, home: str) -> None:
        super().__init__(name)
        self._home = home

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # Tools that scan all modules must not import MindSpore.
            raise AttributeError(name)
        return getattr(import_module(self._home), name)


def serve_old_paths(package: str) -> None:
    for old, home in _MOVED.items():
        sys.modules[f"{package}.{old}"] = _Moved(f"{package}.{old}", package + home)
