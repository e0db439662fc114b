"""The progress line of `inspect` and `convert`, on a stream that may be closed or full."""

from __future__ import annotations

import os
import time
from typing import TextIO

from ..checkpoint._wording import format_bytes

_LOG_INTERVAL_SECONDS = 5.0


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
            log(self._stream, f"\r{line}\x1b[K")
        elif self._is_wanted_in_logs and is_due and not self._has_logged_end:
            log(self._stream, f"{line}\n")
            self._last_logged, self._has_logged_end = now, done == total

    def clear(self) -> None:
        if self._is_terminal:
            log(self._stream, "\r\x1b[K")


def log(stream: TextIO | None, text: str) -> None:
    """A log that is closed or full is no reason to stop a conversion."""
    if stream is not None:
        try:
            print(text, end="", file=stream, flush=True)
        except OSError:
            silence(stream)


def silence(stream: TextIO) -> None:
    """Point a broken stream at /dev/null, or Python would fail again as it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
