"""The error that every fault in a checkpoint becomes, and text that is safe to show."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def printable(text: object) -> str:
    """Spell out control characters, so that a name from a file cannot drive the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


class CheckpointError(Exception):
    """A checkpoint cannot be read or written. The message names the file and the cause."""


def fault(path: Path, cause: str) -> CheckpointError:
    return CheckpointError(printable(f"{path}: {cause}"))


def truncated(path: Path, needed: int, size: int) -> CheckpointError:
    return fault(
        path,
        f"the file is truncated: it has {size:,} bytes and needs at least {needed:,}. "
        "Download or copy it again.",
    )


@contextmanager
def blaming(path: Path, action: str) -> Iterator[None]:
    """Report an operating-system error as a failure to `action` (a verb) the file `path`."""
    try:
        yield
    except OSError as error:
        raise fault(path, f"cannot {action} it: {error.strerror or error}.") from error
