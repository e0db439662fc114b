"""`ms-cast-v3 convert`: a copy of a checkpoint in another float type."""

from __future__ import annotations

import argparse
import signal
import sys
from functools import partial

from .. import checkpoint
from ._checkpoints import SOURCE_HELP, ProgressLine, add_shared_arguments, run_and_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("src", metavar="SRC", help=SOURCE_HELP)
    parser.add_argument("dst", metavar="DST", help="the new file, or the new folder")
    add_shared_arguments(parser)
    parser.add_argument(
        "--keep",
        action="append",
        default=[],
        metavar="PATTERN",
        help="store the tensors whose names match, such as '*norm*', as float32; may be repeated",
    )
    parser.add_argument(
        "--saturate", action="store_true", help="clamp values that overflow instead of stopping"
    )
    parser.add_argument("--force", action="store_true", help="replace DST if it exists")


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
        force=arguments.force,
        progress=progress,
    )
    # Leaving by an exception removes the partial result.
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        return run_and_report(arguments, progress, operation)
    finally:
        signal.signal(signal.SIGTERM, previous)
