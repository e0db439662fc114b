"""Argument types and output shared by install, doctor, verify and bench."""

from __future__ import annotations

import argparse


def positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)
