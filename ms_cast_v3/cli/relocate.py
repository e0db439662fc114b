"""`ms-cast-v3 relocate`: a copy of a MindIR file for this machine, or for MindSpore Lite."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from . import _device


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, help="a .mindir file, from any machine or release")
    parser.add_argument("destination", type=Path, help="the .mindir file to write")
    parser.add_argument("--force", action="store_true", help="replace the destination if it exists")
    use = parser.add_mutually_exclusive_group()
    _device.add_argument(use, "the device that will run it (default: the one MindSpore chooses)")
    use.add_argument(
        "--ge",
        action="store_true",
        help="for MindSpore Lite and CANN's graph engine, on any machine; needs no chip",
    )


def run(arguments: argparse.Namespace) -> int:
    source, destination = arguments.source, arguments.destination
    try:
        if destination.suffix != ".mindir":
            raise ValueError(f"MindSpore loads only .mindir files, and {destination} is not one")
        if destination.exists() and not arguments.force:
            raise ValueError(f"{destination} exists; add --force to replace it")
        if not destination.parent.is_dir():
            raise ValueError(f"there is no folder {destination.parent}")
        from .._mindspore.mindir import relocate

        use = "GE" if arguments.ge else _device.current(arguments.device).target
        count = relocate(source, destination, for_ge=arguments.ge)
    except (ImportError, OSError, RuntimeError, TypeError, ValueError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    print(f"Wrote {destination} for {use}; operators of ms_cast_v3 in it: {count}")
    return 0
