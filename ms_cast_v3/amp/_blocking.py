"""Runs a prepared network's operators one at a time, in PyNative on the CPU.

A cast there first waits for MindSpore's queue of operators, and it waits by spinning, on a core
that the queued convolution needs. With no queue, a step on two cores is several times faster.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from mindspore._c_expression import MSContext, ms_ctx_param
from mindspore.nn.cell import _pynative_executor

from .._mindspore.operator import device_target


def _block() -> bool:
    """False if there was nothing to change. Unlike `launch_blocking`, this can be undone."""
    context = MSContext.get_instance()
    if device_target() != "CPU" or context.get_param(ms_ctx_param.pynative_synchronize):
        return False
    _pynative_executor.sync()
    context.set_param(ms_ctx_param.pynative_synchronize, True)
    return True


def _unblock() -> None:
    MSContext.get_instance().set_param(ms_ctx_param.pynative_synchronize, False)


@contextmanager
def blocking() -> Iterator[None]:
    blocked = _block()
    try:
        yield
    finally:
        if blocked:
            _unblock()


def block_until_backward_ends() -> None:
    """To be called from within a backward pass."""
    if _block():
        _pynative_executor.queue_backward_final_callback(_unblock)
