"""Retires compiled graphs. MindSpore would go on running one after its network has changed."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any
from weakref import WeakValueDictionary

from mindspore import nn

from . import internals

_generation = 0
_compiled: WeakValueDictionary[int, nn.Cell] = WeakValueDictionary()


def compile_afresh() -> None:
    """No graph that was compiled before this call, or is being compiled, runs after it."""
    global _generation
    _watch_the_compilers()
    _generation += 1
    for cell in _compiled.values():
        internals.cell_phases(cell).clear()


@cache
def _watch_the_compilers() -> None:
    internals.wrap_graph_keys(lambda key: lambda *inputs: f"{key(*inputs)}g{_generation}")
    internals.wrap_compilers(_until_nothing_changes)


def _until_nothing_changes(compile_once: Callable[..., Any]) -> Callable[..., Any]:
    def compile_graph(compiler: Any, *arguments: Any, **keywords: Any) -> Any:
        cell = getattr(compiler, "obj", arguments[0] if arguments else None)
        if isinstance(cell, nn.Cell):
            _compiled[id(cell)] = cell
        while True:
            generation = _generation
            result = compile_once(compiler, *arguments, **keywords)
            if generation == _generation:
                return result

    return compile_graph
