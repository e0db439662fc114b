"""`ms-cast-v3 inspect`: a checkpoint's types, and what a cast would lose."""

from __future__ import annotations

import argparse
import sys
from functools import partial

from .. import checkpoint
from ._checkpoints import SOURCE_HELP, add_shared_arguments, run_and_report
from ._progress import ProgressLine


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help=SOURCE_HELP)
    add_shared_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    progress = ProgressLine("reading", sys.stderr, is_wanted_in_logs=False)
    operation = partial(
        checkpoint.inspect,
        arguments.path,
        arguments.to,
        round_mode=arguments.round_mode,
        progress=progress,
    )
    return run_and_report(arguments, progress, operation)
