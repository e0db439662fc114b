"""The error that every fault in a checkpoint becomes."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ._wording import printable


class Option(NamedTuple):
    """An option of `convert` that a message names."""

    name: str
    value: str | None = None

    def as_argument(self) -> str:
        return f"{self.name}={True if self.value is None else self.value!r}"

    def as_flag(self) -> str:
        flag = "--" + self.name.replace("_", "-")
        return flag if self.value is None else f"{flag}={shlex.quote(self.value)}"


Spelling = Callable[[Option], str]


class CheckpointError(Exception):
    """A checkpoint cannot be read or written. The message names the file and the cause."""

    _parts: tuple[str | Option, ...] = ()

    def worded(self, spell: Spelling) -> str:
        """The message with its options spelled another way, such as a command's flags."""
        return _join(self._parts, spell) or str(self)


def _join(parts: tuple[str | Option, ...], spell: Spelling) -> str:
    return printable("".join(spell(part) if isinstance(part, Option) else part for part in parts))


def fault(
    path: Path, *cause: str | Option, kind: type[CheckpointError] = CheckpointError
) -> CheckpointError:
    parts = (f"{path}: ", *cause)
    error = kind(_join(parts, Option.as_argument))
    error._parts = parts
    return error


def cause_of(error: CheckpointError) -> str:
    """The first sentence of a message, with the file's name for its path."""
    path, *cause = error._parts
    text = _join(tuple(cause), Option.as_flag).partition(". ")[0].rstrip(".")
    return f"{Path(str(path).removesuffix(': ')).name}: {text}."


def truncated(path: Path, needed: int, size: int) -> CheckpointError:
    return fault(
        path,
        f"the file is truncated: it has {size:,} bytes and needs at least {needed:,}. "
        "Download or copy it again.",
    )


def failure(path: Path, action: str, error: OSError) -> CheckpointError:
    return fault(path, f"cannot {action} it: {error.strerror or error}.")


@contextmanager
def blaming(path: Path, action: str) -> Iterator[None]:
    """Report an operating-system error as a failure to `action` (a verb) the file `path`."""
    try:
        yield
    except OSError as error:
        raise failure(path, action, error) from error
