"""Keeps a forked child from waiting on threads that it lacks. Imports no MindSpore.

A fork copies PyNative's queues but not the threads that empty them. So the parent drains them
first, and the child runs its operators itself. MindSpore's own fork handlers would do more, but
they abort if run twice, as they would be under `mindspore.multiprocessing`.
"""

from __future__ import annotations

import os
import sys


def _on_the_cpu_target() -> bool:
    if not hasattr(sys.modules.get("mindspore"), "__all__"):  # Not imported, or not yet whole.
        return False
    from . import internals

    return internals.device_target() == "CPU"


def _drain_queues() -> None:
    if _on_the_cpu_target():
        from .internals import present, synchronize

        if present(synchronize):
            synchronize()


def _bypass_queues() -> None:
    if _on_the_cpu_target():
        from .internals import bypass_queues, present

        if present(bypass_queues):
            bypass_queues()


def guard() -> None:
    """To be called on import: a dataset's worker may be the first to touch an operator."""
    os.register_at_fork(before=_drain_queues, after_in_child=_bypass_queues)
