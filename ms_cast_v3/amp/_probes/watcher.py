"""Runs a network once, eagerly, to watch its cells and operators, and leaves it as it was."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import mindspore as ms
from mindspore import Tensor, nn

from ..._mindspore.tensors import Shape
from .._cells import distinct_cells
from .._device import blocking
from .._products.eager import observer

# An operator is or contains a matrix product if its name has one of these words in it,
_PRODUCT_WORDS = ("matmul", "conv", "einsum", "attention", "lstm", "gru", "rnn", "bmm", "addmm")
# or if it has one of these names, with or without "Ext".
_PRODUCT_NAMES = ("dense", "mm", "mv", "addmv", "dot", "ffn", "gmm", "linear")
# Of those, CANN runs these in one piece, so their products cannot be protected.
_FUSED_WORDS = (
    *("lstm", "gru", "rnn", "ffn", "gmm", "grouped", "quant", "deform"),
    *("promptflash", "increflash", "fusedinfer", "paged"),
)
_POOLING = ("MaxPool", "AvgPool")


def is_product(operator: str) -> bool:
    name = operator.lower().removesuffix("ext").replace("convert", "")
    return name in _PRODUCT_NAMES or any(word in name for word in _PRODUCT_WORDS)


def is_pooling(operator: str) -> bool:
    return operator.startswith(_POOLING)


def can_be_protected(operator: str) -> bool:
    """Whether `enable_bfloat16` gives this product or pooling its range on a 310P."""
    return not any(word in operator.lower() for word in _FUSED_WORDS)


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, (tuple, list, Mapping)):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from leaves(item)
    else:
        yield value


def float_tensors(value: Any) -> list[Tensor]:
    floats = (ms.float16, ms.bfloat16, ms.float32)
    return [each for each in leaves(value) if isinstance(each, Tensor) and each.dtype in floats]


class Watcher(ms.MsDispatchMode):
    """A subclass is told of each event. The operators that it runs itself are no events."""

    def __init__(self) -> None:
        super().__init__()
        #: The paths and cells that are running, the innermost last.
        self.running: list[tuple[str, nn.Cell]] = []
        self.is_busy = False

    def entered(self, inputs: Any) -> None:
        """The last of `running` has been called."""

    def leaving(self, result: Any) -> None:
        """The last of `running` has returned."""

    def launched(self, operator: str, arguments: Any, result: Any) -> None:
        """One of MindSpore's operators has run."""

    def multiplied(self, x: Shape, weight: Shape, compute: str) -> None:
        """One of `amp`'s own products has run."""

    def watch(self, network: nn.Cell, inputs: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        with ExitStack() as stack:
            stack.enter_context(_nothing_compiled())
            # A dispatch mode does not see the operators that a worker thread launches.
            stack.enter_context(blocking(on_any_device=True))
            stack.callback(observer.reset, observer.set(self._own_product))
            for path, cell in distinct_cells(network):
                stack.enter_context(_statistics_kept(cell))
                enter = partial(self._enter, path)
                stack.callback(cell.register_forward_pre_hook(enter, with_kwargs=True).remove)
                stack.callback(cell.register_forward_hook(self._leave).remove)
            with self:
                network(*inputs, **keywords)

    @contextmanager
    def unwatched(self) -> Iterator[None]:
        was_busy, self.is_busy = self.is_busy, True
        try:
            yield
        finally:
            self.is_busy = was_busy

    def _enter(self, path: str, cell: nn.Cell, inputs: Any, keywords: Any) -> None:
        self.running.append((path, cell))
        with self.unwatched():
            self.entered((inputs, keywords))

    def _leave(self, cell: nn.Cell, inputs: Any, result: Any) -> None:
        with self.unwatched():
            self.leaving(result)
        self.running.pop()

    @contextmanager
    def _own_product(self, x: Shape, weight: Shape, compute: str) -> Iterator[None]:
        with self.unwatched():
            yield
        if self.running:
            self.multiplied(x, weight, compute)

    def __ms_dispatch__(self, operator: Any, arguments: Any, keywords: Any = None) -> Any:
        result = operator(*arguments, **(keywords or {}))
        if self.running and not self.is_busy:
            with self.unwatched():
                self.launched(operator.name, (*arguments, *(keywords or {}).values()), result)
        return result


@contextmanager
def _nothing_compiled() -> Iterator[None]:
    """MindSpore reads this variable at each call, for GRAPH_MODE and for `jit` alike."""
    earlier = os.environ.get("MS_JIT")
    os.environ["MS_JIT"] = "0"
    try:
        yield
    finally:
        del os.environ["MS_JIT"]
        if earlier is not None:
            os.environ["MS_JIT"] = earlier


@contextmanager
def _statistics_kept(cell: nn.Cell) -> Iterator[None]:
    state = (*cell.get_parameters(expand=False), *cell.buffers(recurse=False))
    is_norm = cell.training and any("Norm" in cls.__name__ for cls in type(cell).__mro__)
    kept = [(each, each.asnumpy().copy()) for each in state if is_norm]
    try:
        yield
    finally:
        for tensor, values in kept:
            tensor.assign_value(Tensor(values))
