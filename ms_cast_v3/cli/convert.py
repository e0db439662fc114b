"""`ms-cast-v3 convert`: a copy of a checkpoint in another float type."""

from __future__ import annotations

import argparse
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from .. import checkpoint
from ._checkpoints import SOURCE_HELP, add_shared_arguments, run_and_report
from ._progress import ProgressLine

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("src", metavar="SRC", help=SOURCE_HELP)
    parser.add_argument("dst", metavar="DST", help="the new file, or the new folder")
    add_shared_arguments(parser)
    parser.add_argument(
        "--keep",
        action="append",
        default=[],
        metavar="PATTERN",
        help="store matching tensors, such as '*norm*' or 'vae/*', as float32; may be repeated",
    )
    parser.add_argument(
        "--copy",
        action="append",
        default=[],
        metavar="PATTERN",
        help="leave matching tensors byte for byte; may be repeated",
    )
    parser.add_argument(
        "--narrow-all",
        action="store_true",
        help="also cast optimizer states, wider tensors, and those that go wholly to zero",
    )
    parser.add_argument(
        "--keep-quantized",
        action="store_true",
        help="leave FP8 and FP4 weights and their scales as they are",
    )
    parser.add_argument(
        "--saturate", action="store_true", help="clamp values that overflow instead of stopping"
    )
    parser.add_argument(
        "--force", action="store_true", help="replace DST if it is a file or a checkpoint"
    )


def run(arguments: argparse.Namespace) -> int:
    progress = ProgressLine("converting", sys.stderr, is_wanted_in_logs=True)
    operation = partial(
        checkpoint.convert,
        arguments.src,
        arguments.dst,
        arguments.to,
        round_mode=arguments.round_mode,
        saturate=arguments.saturate,
        keep=arguments.keep,
        copy=arguments.copy,
        narrow_all=arguments.narrow_all,
        keep_quantized=arguments.keep_quantized,
        force=arguments.force,
        progress=progress,
    )
    with _stopping_once():
        return run_and_report(arguments, progress, operation)


@contextmanager
def _stopping_once() -> Iterator[None]:
    """The first signal raises, which removes the partial result. Later ones let that finish."""
    is_stopping = False

    def stop(number: int, _frame: object) -> None:
        nonlocal is_stopping
        if not is_stopping:
            is_stopping = True
            raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

    # A signal that is ignored, as under nohup, stays so.
    heeded = [number for number in _STOP_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    previous = {number: signal.signal(number, stop) for number in heeded}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
