"""Leaves a forked child no work that waits for a thread it lacks. Imports no MindSpore itself."""

from __future__ import annotations

import os
import sys

_FIRST_PROCESS = os.getpid()


def forked() -> bool:
    """A plain fork loses MindSpore's worker threads, and any operator that needs them hangs."""
    return os.getpid() != _FIRST_PROCESS


def _finish_queued_operators() -> None:
    if not hasattr(sys.modules.get("mindspore"), "Tensor"):
        return
    from .internals import device_target, present, synchronize

    if present(synchronize) and device_target() == "CPU":
        synchronize()


def guard() -> None:
    """To be called on import: a dataset's worker may be the first to touch an operator."""
    os.register_at_fork(before=_finish_queued_operators)
