"""Runs a network once, to watch it, and leaves it as it was."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from mindspore import Tensor, nn

from ._blocking import blocking
from ._cells import cell_paths


@contextmanager
def trial_run(network: nn.Cell) -> Iterator[None]:
    """Inside, the network runs eagerly. Afterwards its running statistics are put back."""
    with ExitStack() as stack:
        stack.enter_context(_nothing_compiled())
        # A dispatch mode does not see the operators that a worker thread launches.
        stack.enter_context(blocking(on_any_device=True))
        for _, cell in cell_paths(network):
            stack.enter_context(_statistics_kept(cell))
        yield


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
