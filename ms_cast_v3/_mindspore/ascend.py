"""What an ops.Custom needs to run on the Ascend target."""

from __future__ import annotations

import fcntl
import os
import platform
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import mindspore

from .. import ascend
from .._core.entries import ENTRIES, FLOAT64_ENTRY
from .._core.table import CHIPS, Chip
from ..ascend import activation, chips, manifest, state
from .internals import ascend_soc, compiled_shims

_SHIM_VARIABLE = "MS_COMPILER_CACHE_PATH"


class Kernel(NamedTuple):
    """An aclnn entry, called by the reg_info's `name`. `func` locates its shape function."""

    name: str
    func: str


def kernel(entry: str) -> Kernel:
    """An entry of the installed package. A VendorError says why there is none."""
    package = ascend.activate(chip().name, entry)
    return Kernel(entry, f"{package / manifest.API_LIBRARY}:{entry}")


@cache
def require(entry: str, types: tuple[str, ...]) -> None:
    """Refuse types of the inputs and the output that came after the installed package was built."""
    folder, built = activation.in_use(chip().name)
    # That entry has always taken all its types, through CANN's own cast if need be.
    if entry != FLOAT64_ENTRY and built.lacks(ENTRIES[entry], types):
        raise state.stale(folder, built, f"{ENTRIES[entry]} from {types[0]} to {types[-1]}")


def chip() -> Chip:
    """The chip that MindSpore runs on, or a VendorError if the table lacks it."""
    # MindSpore names the family of some models only. For a 310P1 it passes on the driver's name.
    return CHIPS[chips.soc_of(ascend_soc())]


@contextmanager
def constructing() -> Iterator[None]:
    """Wraps ops.Custom's constructor, which compiles a shim for the entry with g++.

    Left alone, each process compiles it anew under the working directory, and refers to it by a
    relative path. That fails in a read-only folder, after a chdir, and when two processes start
    together. Here a shim is compiled once, and stays where MindIR files and cached graphs look.
    """
    if _SHIM_VARIABLE in os.environ:
        yield
        return
    folder = _shim_folder()
    compiled: list[str] = compiled_shims
    with (folder / "finished").open("a+", encoding="utf-8") as record:
        fcntl.flock(record, fcntl.LOCK_EX)
        record.seek(0)
        compiled += filter(os.path.exists, set(record.read().splitlines()) - set(compiled))
        known = len(compiled)
        os.environ[_SHIM_VARIABLE] = str(folder)
        try:
            yield
        finally:
            del os.environ[_SHIM_VARIABLE]
        record.writelines(f"{path}\n" for path in compiled[known:])


@cache
def _shim_folder() -> Path:
    """In the user's cache, or in a temporary folder if that cannot be used."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = Path(home, "ms_cast_v3", f"mindspore-{mindspore.__version__}-{platform.machine()}")
    with suppress(OSError):
        # MindSpore splits the path at spaces and at colons.
        if folder.is_absolute() and not set(str(folder)) & set(" :"):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    return Path(tempfile.mkdtemp(prefix="ms_cast_v3-"))
