"""Runs a prepared network's operators one at a time, in PyNative on the CPU.

A cast there first waits for MindSpore's queue of operators, and it waits by spinning, on a core
that the queued convolution needs. With no queue, a step on two cores is several times faster.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from .._mindspore import internals


@contextmanager
def blocking(*, on_any_device: bool = False) -> Iterator[None]:
    """As `launch_blocking`, for a while."""
    if internals.launches_block() or not (on_any_device or internals.device_target() == "CPU"):
        yield
        return
    internals.synchronize()
    internals.set_launches_block(True)
    try:
        yield
    finally:
        internals.set_launches_block(False)
