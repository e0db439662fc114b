"""What `inspect` and `convert` share: their options, and how they print the outcome."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable

from .._core import cpu
from .._core.options import resolve_dtype, resolve_round_mode
from .._core.table import ROUND_MODES
from ..checkpoint import CheckpointError, Report, TensorOverflowError
from ..checkpoint._errors import Option
from ..checkpoint._plan.rules import TARGETS
from ..checkpoint._wording import printable
from ._common import checked
from ._progress import ProgressLine, log, silence

SOURCE_HELP = (
    "a model folder, a safetensors, MindSpore or PyTorch file, OWNER/MODEL on Hugging Face, "
    "or modelscope:OWNER/MODEL"
)


def add_shared_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--to",
        type=checked(lambda text: resolve_dtype(text, TARGETS, argument="type")),
        default="float16",
        metavar="TYPE",
        help=f"{', '.join(TARGETS)} (default: float16)",
    )
    parser.add_argument(
        "--round-mode",
        type=checked(resolve_round_mode),
        metavar="MODE",
        help=f"{', '.join(ROUND_MODES)} (default: to nearest, ties to even)",
    )
    parser.add_argument(
        "--all", action="store_true", help="list every tensor, not just those that matter"
    )
    parser.add_argument("--json", action="store_true", help="print the whole report as JSON")


def run_and_report(
    arguments: argparse.Namespace, progress: ProgressLine, operation: Callable[[], Report]
) -> int:
    """Print the operation's report or its error, and return the exit status."""
    try:
        cpu.library()
    except (RuntimeError, ValueError) as error:  # It was never built, or a setting is wrong.
        log(sys.stderr, f"error: {error}\n")
        return 1
    try:
        try:
            report = operation()
        finally:
            progress.clear()
    except CheckpointError as error:
        log(sys.stderr, f"error: {error.worded(Option.as_flag)}\n")
        if arguments.json and isinstance(error, TensorOverflowError):
            _print_report(error.report, arguments)
        return 1
    return _print_report(report, arguments)


def _print_report(report: Report, arguments: argparse.Namespace) -> int:
    if arguments.json:
        pieces = report.json_pieces()
    else:
        pieces = (f"{line}\n" for line in (report.lines(None) if arguments.all else report.lines()))
    if sys.stdout is None:
        return 0
    encoding = sys.stdout.encoding or "utf-8"
    try:
        for piece in pieces:
            sys.stdout.write(piece.encode(encoding, "backslashreplace").decode(encoding))
        sys.stdout.flush()
    except OSError as error:
        silence(sys.stdout)
        if not isinstance(error, BrokenPipeError):  # As when `| head` has seen enough.
            done = f" {printable(report.destination)} is complete." if report.destination else ""
            log(sys.stderr, f"error: cannot print the report: {error.strerror}.{done}\n")
            return 1
    return 0
