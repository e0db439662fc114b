"""Argument types and JSON output shared by install, doctor, verify and bench."""

from __future__ import annotations

import argparse
import ctypes
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

from .. import __version__

# Keys may be added without changing this number.
_JSON_FORMAT = 1


def positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def checked(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    """argparse would replace a ValueError's message by one of its own."""

    def parse_or_refuse(text: str) -> Any:
        try:
            return parse(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return parse_or_refuse


def add_json_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--json",
        action="store_true",
        help="print one JSON object; the text goes to standard error",
    )


def report_head() -> dict[str, Any]:
    return {"format": _JSON_FORMAT, "version": __version__}


@contextmanager
def report(as_json: bool) -> Iterator[dict[str, Any]]:
    """A dict to fill. With `as_json` it is printed, and is all that reaches standard output."""
    content = report_head()
    if not as_json:
        yield content
        return
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)  # CANN logs to the descriptor itself.
    try:
        with redirect_stdout(sys.stderr):
            yield content
    finally:
        ctypes.CDLL(None).fflush(None)
        os.dup2(saved, 1)
        os.close(saved)
    print(json.dumps(content, indent=1))


def first_line(error: BaseException) -> str:
    """MindSpore's messages run on for a page of call stacks."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
