"""Runs one function in each of MindSpore's execution modes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import mindspore as ms

MODES = ("pynative", "jit", "graph")


class FunctionCell(ms.nn.Cell):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.function = function

    def construct(self, *inputs: Any) -> Any:
        return self.function(*inputs)


@contextmanager
def graph_mode() -> Iterator[None]:
    ms.set_context(mode=ms.GRAPH_MODE)
    try:
        yield
    finally:
        ms.set_context(mode=ms.PYNATIVE_MODE)


def run(mode: str, function: Callable[..., Any], *inputs: Any) -> Any:
    """`function(*inputs)`: eagerly, under `mindspore.jit`, or as a Cell in GRAPH_MODE."""
    if mode == "pynative":
        return function(*inputs)
    if mode == "jit":
        return ms.jit(function)(*inputs)
    with graph_mode():
        return FunctionCell(function)(*inputs)


def pullback(function: Callable[..., Any]) -> Callable[..., Any]:
    """(*inputs, output gradient) -> input gradients. It needs no built-in operator of its own."""
    gradients = ms.ops.GradOperation(get_all=True, sens_param=True)

    def pulled_back(*arguments: Any) -> Any:
        return gradients(function)(*arguments)

    return pulled_back
