"""Runs the steps of a build: progress on the screen, everything in a log, errors explained."""

from __future__ import annotations

import os
import re
import shlex
import signal
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import ArgumentError, VendorError
from .outputs import MissingOutputError
from .prerequisites import PYTHON_FAULT, PYTHON_FIX

LOG_NAME = "build.log"

_EXCERPT_LINES = 12
_MOST_ERROR_LINES = 200
_MOST_LINE_LENGTH = 1000
_ERROR_LINE = re.compile(r"\berror\b|Error:|Traceback|not generated|No space left", re.IGNORECASE)
_KNOWN_FAULTS = (
    (PYTHON_FAULT, PYTHON_FIX),
    (
        re.compile(r"Cannot find source file:?\s+\S*op_proto\.cc"),
        "op_proto.cc is missing because CANN's op_build failed, with the message above. Check that "
        "LD_LIBRARY_PATH holds one toolkit only",
    ),
    (re.compile("No space left on device"), "set TMPDIR to a folder with more room"),
    (re.compile(r"\bKilled\b|MemoryError|out of memory"), "use less memory: lower {jobs}"),
)


def errors_in(log: Path) -> list[str]:
    """A log's commands, and its errors with the two lines after each. Its end, if it has none."""
    lines = log.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    errors = [index for index, line in enumerate(lines) if _ERROR_LINE.search(line)]
    shown = {index + after for index in errors for after in range(3)}
    shown = shown or set(range(len(lines) - _EXCERPT_LINES, len(lines)))
    kept = [line for index, line in enumerate(lines) if index in shown or line.startswith("$ ")]
    return [line[:_MOST_LINE_LENGTH] for line in kept[:_MOST_ERROR_LINES]]


class Steps:
    """The numbered steps of one build, which run in `scratch`."""

    def __init__(self, titles: Sequence[str], scratch: Path, environment: dict[str, str]) -> None:
        self._titles = iter(enumerate(titles, 1))
        self._count = len(titles)
        self._scratch = scratch
        self._environment = environment
        self._log = scratch / LOG_NAME
        self._output: list[str] = []

    @contextmanager
    def next(self) -> Iterator[None]:
        """Announce the next step, and turn its failure into a VendorError."""
        number, title = next(self._titles)
        print(f"[{number}/{self._count}] {title}", flush=True)
        self._output = []
        try:
            yield
        except (MissingOutputError, OSError) as error:
            problem = f"Step {number} ({title}) failed: {error}."
            raise self._explain(problem, isinstance(error, ChildProcessError)) from None

    def run(self, command: list[str], on_line: Callable[[str], None] | None = None) -> None:
        process = subprocess.Popen(
            command,
            cwd=self._scratch,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,  # So that one signal stops every compiler under it.
        )
        with process:
            try:
                with self._log.open("a", encoding="utf-8", buffering=1) as log:
                    log.write(f"$ {shlex.join(command)}\n")
                    for line in process.stdout or ():
                        log.write(line)
                        self._output.append(line.rstrip())
                        if on_line:
                            on_line(line)
            except BaseException:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                raise
        if process.returncode != 0:
            raise ChildProcessError(f"{command[0]} exited with status {process.returncode}")

    def _explain(self, problem: str, command_failed: bool) -> VendorError:
        lines = [line for line in self._output if line]
        first_error = next(
            (max(index - 1, 0) for index, line in enumerate(lines) if _ERROR_LINE.search(line)),
            -_EXCERPT_LINES if command_failed else len(lines),
        )
        excerpt = "".join(f"\n  | {line}" for line in lines[first_error:][:_EXCERPT_LINES])
        text = "\n".join([problem, *lines])
        fix = next(
            (fix for pattern, fix in _KNOWN_FAULTS if pattern.search(text)),
            "report it, with the file that this writes: ms-cast-v3 report",
        )
        return ArgumentError(
            f"{problem}{excerpt}\nNothing was installed or removed. "
            f"The project and its build.log are kept in {self._scratch}",
            fix,
        )
