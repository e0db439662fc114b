"""What `inspect` and `convert` share: options, the progress line, and printing the outcome."""

from __future__ import annotations

import argparse
import os
import sys
import time
from collections.abc import Callable
from typing import TextIO

from .._core import cpu
from .._core.options import resolve_dtype, resolve_round_mode
from .._core.table import ROUND_MODES
from ..checkpoint import CheckpointError, Report, TensorOverflowError
from ..checkpoint._errors import Option, printable
from ..checkpoint._plan.rules import TARGETS
from ..checkpoint._report.report import format_bytes
from ._common import checked

SOURCE_HELP = (
    "a model folder, a safetensors, MindSpore or PyTorch file, or OWNER/MODEL on Hugging Face"
)

_LOG_INTERVAL_SECONDS = 5.0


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
    parser.add_argument("--all", action="store_true", help="list every tensor, not just the worst")
    parser.add_argument("--json", action="store_true", help="print the whole report as JSON")


class ProgressLine:
    """Redraws one line on a terminal. A log gets a line every few seconds, and one at the end."""

    def __init__(self, verb: str, stream: TextIO | None, is_wanted_in_logs: bool) -> None:
        self._verb, self._stream = verb, stream
        self._is_terminal = stream is not None and stream.isatty()
        self._is_wanted_in_logs = is_wanted_in_logs
        self._start = self._last_logged = time.monotonic()
        self._has_logged_end = False

    def __call__(self, done: int, total: int) -> None:
        now = time.monotonic()
        line = (
            f"{self._verb} {100 * done // total if total else 100:3}%  "
            f"{format_bytes(done)} of {format_bytes(total)}  {now - self._start:.1f} s"
        )
        is_due = done == total or now - self._last_logged >= _LOG_INTERVAL_SECONDS
        if self._is_terminal:
            _log(self._stream, f"\r{line}\x1b[K")
        elif self._is_wanted_in_logs and is_due and not self._has_logged_end:
            _log(self._stream, f"{line}\n")
            self._last_logged, self._has_logged_end = now, done == total

    def clear(self) -> None:
        if self._is_terminal:
            _log(self._stream, "\r\x1b[K")


def run_and_report(
    arguments: argparse.Namespace, progress: ProgressLine, operation: Callable[[], Report]
) -> int:
    """Print the operation's report or its error, and return the exit status."""
    try:
        cpu.library()
    except (RuntimeError, ValueError) as error:  # It was never built, or a setting is wrong.
        _log(sys.stderr, f"error: {error}\n")
        return 1
    try:
        try:
            report = operation()
        finally:
            progress.clear()
    except CheckpointError as error:
        _log(sys.stderr, f"error: {error.worded(Option.as_flag)}\n")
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
        _silence(sys.stdout)
        if not isinstance(error, BrokenPipeError):  # As when `| head` has seen enough.
            done = f" {printable(report.destination)} is complete." if report.destination else ""
            _log(sys.stderr, f"error: cannot print the report: {error.strerror}.{done}\n")
            return 1
    return 0


def _log(stream: TextIO | None, text: str) -> None:
    """A log that is closed or full is no reason to stop a conversion."""
    if stream is not None:
        try:
            print(text, end="", file=stream, flush=True)
        except OSError:
            _silence(stream)


def _silence(stream: TextIO) -> None:
    """Python would fail again, flushing at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
