"""What `inspect` and `convert` share: options, the progress line, and printing the outcome."""

from __future__ import annotations

import argparse
import json
import os
import sys
import time
from collections.abc import Callable
from itertools import islice
from typing import TextIO

from .._core import cpu
from .._core.options import resolve_dtype, resolve_round_mode
from .._core.table import ROUND_MODES
from ..checkpoint import CheckpointError, Report, TensorOverflowError
from ..checkpoint._errors import Option
from ..checkpoint._report import format_bytes
from ..checkpoint._rules import TARGETS
from ._common import checked

SOURCE_HELP = "a safetensors file, a MindSpore .ckpt, or a model folder"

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

    def __init__(self, verb: str, stream: TextIO, is_wanted_in_logs: bool) -> None:
        self._verb, self._stream = verb, stream
        self._is_terminal = stream.isatty()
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
            print(f"\r{line}\x1b[K", end="", file=self._stream, flush=True)
        elif self._is_wanted_in_logs and is_due and not self._has_logged_end:
            print(line, file=self._stream, flush=True)
            self._last_logged, self._has_logged_end = now, done == total

    def clear(self) -> None:
        if self._is_terminal:
            print("\r\x1b[K", end="", file=self._stream, flush=True)


def run_and_report(
    arguments: argparse.Namespace, progress: ProgressLine, operation: Callable[[], Report]
) -> int:
    """Print the operation's report or its error, and return the exit status."""
    try:
        cpu.library()
    except (RuntimeError, ValueError) as error:  # It was never built, or a setting is wrong.
        print(f"error: {error}", file=sys.stderr)
        return 1
    try:
        try:
            report = operation()
        finally:
            progress.clear()
    except CheckpointError as error:
        print(f"error: {error.worded(Option.as_flag)}", file=sys.stderr)
        if arguments.json and isinstance(error, TensorOverflowError):
            _print_report(error.report, arguments)
        return 1
    _print_report(report, arguments)
    return 0


def _print_report(report: Report, arguments: argparse.Namespace) -> None:
    try:
        if arguments.json:
            # In ASCII, with controls escaped. Joining all pieces at once would take much memory.
            pieces = json.JSONEncoder(indent=2).iterencode(report.to_dict())
            while batch := "".join(islice(pieces, 10_000)):
                sys.stdout.write(batch)
            print(flush=True)
        else:
            text = report.to_text(limit=None) if arguments.all else report.to_text()
            encoding = sys.stdout.encoding or "utf-8"
            print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
    except BrokenPipeError:  # `| head` has seen enough; keep Python's last flush quiet too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
