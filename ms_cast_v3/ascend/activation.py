"""Puts the installed vendor package where MindSpore and CANN look for operators."""

from __future__ import annotations

import os
import warnings
from pathlib import Path
from typing import NamedTuple

from . import chips, locations, state
from .manifest import API_LIBRARY, Manifest


class _Exposure(NamedTuple):
    folder: Path
    # What the folder linked to at the time. CANN loads kernels lazily, so after a later install
    # the link would bring new kernels to the old tiling library.
    build: Path
    search_path_before: str | None


_exposure: _Exposure | None = None


def expose() -> None:
    """Put the installed package, if any, first on ASCEND_CUSTOM_OPP_PATH, without checking it.

    That variable is read once, at a process's first operator of any kind, so this runs on import.
    """
    global _exposure
    if _exposure is None and (folder := locations.find()):
        build = Path(os.path.realpath(folder))
        _exposure = _Exposure(folder, build, os.environ.get(locations.SEARCH_VARIABLE))
        others = [
            entry
            for entry in locations.search_path()
            if Path(entry).name != locations.VENDOR and Path(entry) not in (folder, build)
        ]
        os.environ[locations.SEARCH_VARIABLE] = ":".join([str(build), *others])


def withdraw() -> None:
    """Undo `expose`, for commands that must see the environment as the user set it."""
    global _exposure
    if _exposure is not None:
        os.environ.pop(locations.SEARCH_VARIABLE, None)
        if _exposure.search_path_before is not None:
            os.environ[locations.SEARCH_VARIABLE] = _exposure.search_path_before
        _exposure = None


def activate(soc: str, entry: str | None = None) -> Path:
    """Expose the package, and check that it can run the aclnn call `entry` on this chip.

    The path returned outlives reinstalls, as it must: exported MindIR files hold it.
    """
    folder, built = in_use(soc, entry)
    if advice := state.source_difference(folder, built):
        warnings.warn(str(advice), RuntimeWarning, stacklevel=1)
    return folder


def in_use(soc: str, entry: str | None = None) -> tuple[Path, Manifest]:
    """The folder and the manifest of this process's package, checked as by `activate`."""
    soc = chips.soc_of(soc)
    expose()
    if _exposure is None:
        raise state.not_installed(soc)
    return _exposure.folder, state.check(_exposure.build, soc, entry)


def exposed_library() -> Path | None:
    return None if _exposure is None else _exposure.build / API_LIBRARY


def bfloat16_library(soc: str) -> Path:
    """The library that this process's frameworks load, checked to have the bfloat16 rows."""
    activate(soc, "aclnnMul")  # A package has all of them, or none.
    assert _exposure is not None
    return _exposure.build / API_LIBRARY
