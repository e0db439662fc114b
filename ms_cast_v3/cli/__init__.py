"""The `ms-cast-v3` command. Each subcommand is a module with `add_arguments` and `run`."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from .. import __version__

_COMMANDS = {
    "run": "run a command with bfloat16 as a working type on a 310P",
    "inspect": "show a checkpoint's types, and what a cast to float16 would lose",
    "convert": "convert a checkpoint to float16, float32 or bfloat16",
    "install": "build and install the Ascend operators with your CANN toolkit",
    "doctor": "explain the set-up, with the fix for each problem",
    "verify": "check the operators on the current device, bit for bit",
    "bench": "time the operators on the current device beside MindSpore's own",
    "report": "write one file for a bug report",
    "relocate": "copy a MindIR file for this machine, or for MindSpore Lite",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="ms-cast-v3",
        description="Run and train bfloat16 and FP8 models on an Ascend 310P with MindSpore: "
        "unchanged with `run`, or at float16's speed after `convert`.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:  # Only the chosen command pays for its imports.
            module = import_module(f".{name}", __name__)
            module.add_arguments(subparser)
            subparser.set_defaults(run=module.run)
    arguments = parser.parse_args(words)
    try:
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # As in `| head`. Python would fail again, flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
    return status
