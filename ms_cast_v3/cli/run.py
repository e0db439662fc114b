"""`ms-cast-v3 run`: any command, with bfloat16 as a working type on a 310P."""

from __future__ import annotations

import argparse
import os
import signal
import sys

from .._bfloat16.startup import sitecustomize
from ..ascend import VendorError, activation, chips, locations, state

# As `env` has them, so that a failure of ours is not taken for one of the command's.
_OWN_FAILURE, _NOT_RUNNABLE, _NOT_FOUND = 125, 126, 127


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", nargs=argparse.REMAINDER, metavar="COMMAND ...")
    parser.usage = "%(prog)s [-h] COMMAND [ARGUMENT ...]"
    parser.epilog = (
        "Example: ms-cast-v3 run python train.py. Products of float32 get bfloat16's range too. "
        "The exit status is the command's, or 125 if the operators are not installed. "
        "This is experimental: check your card with `ms-cast-v3 verify`."
    )


def run(arguments: argparse.Namespace) -> int:
    words = arguments.words[1:] if arguments.words[:1] == ["--"] else arguments.words
    if not words:
        print("error: give a command, as in: ms-cast-v3 run python train.py", file=sys.stderr)
        return 2
    try:
        if note := _prepare():
            print(f"ms-cast-v3 run: {note}", file=sys.stderr, flush=True)
    except VendorError as error:
        print(f"error: {error}", file=sys.stderr)
        return _OWN_FAILURE
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvp(words[0], words)
    except (OSError, ValueError) as error:
        print(
            f"error: cannot run {words[0]!r}: {getattr(error, 'strerror', error)}", file=sys.stderr
        )
        return _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_RUNNABLE


def _prepare() -> str | None:
    """Set the variables if they are needed. Returns what the user should know."""
    if model := chips.detect(os.environ):
        soc = chips.soc_of_card(model)
    elif package := locations.find():  # The command may yet set up CANN itself.
        soc = state.check(package, None).soc
    else:
        return "there is no Ascend card here, so nothing changes: CPU operators stay MindSpore's"
    if not chips.lacks_bfloat16(soc):
        return f"{model or soc} has bfloat16 of its own, so nothing changes"
    os.environ[sitecustomize.VARIABLE] = str(activation.bfloat16_library(soc))
    folders = os.path.dirname(sitecustomize.__file__), os.environ.get("PYTHONPATH")
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
    return None if model else "found no Ascend card; on the CPU, nothing changes"
