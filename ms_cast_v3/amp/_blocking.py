"""Runs a prepared network's operators one at a time, in PyNative on the CPU.

A cast there first waits for MindSpore's queue of operators, and it waits by spinning, on a core
that the queued convolution needs. With no queue, a step on two cores is several times faster.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from .._mindspore import internals


def _block() -> bool:
    """False if there was nothing to change. Unlike `launch_blocking`, this can be undone."""
    if internals.device_target() != "CPU" or internals.launches_block():
        return False
    internals.synchronize()
    internals.set_launches_block(True)
    return True


def _unblock() -> None:
    internals.set_launches_block(False)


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
        internals.after_backward(_unblock)
