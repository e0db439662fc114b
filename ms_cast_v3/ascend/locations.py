"""Where a vendor package lies, and the order in which Python looks for one.

PREFIX/vendors/ms_cast_v3                             a link to the current build
PREFIX/ms_cast_v3.builds/NAME/vendors/ms_cast_v3      a build, never changed once linked
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

VENDOR = "ms_cast_v3"
SEARCH_VARIABLE = "ASCEND_CUSTOM_OPP_PATH"
BUILDS = f"{VENDOR}.builds"


def default_prefix() -> Path:
    data_home = os.environ.get("XDG_DATA_HOME", "")
    if not os.path.isabs(data_home):
        data_home = os.path.expanduser("~/.local/share")
    return Path(data_home, VENDOR)


def prefix_record() -> Path:
    """A link to the prefix that this user installed into last, if that is not the default."""
    return default_prefix() / "last_prefix"


def remembered_prefix() -> Path | None:
    record = prefix_record()
    return Path(os.readlink(record)) if os.path.islink(record) else None


def package_in(prefix: Path) -> Path:
    return prefix / "vendors" / VENDOR


def prefix_of(folder: Path) -> Path | None:
    """The prefix that a package's link or build belongs to; None if it lies in none."""
    root = folder.parent.parent
    if folder != package_in(root):
        return None
    return root.parent.parent if root.parent.name == BUILDS else root


def search_path() -> list[str]:
    return [entry for entry in os.environ.get(SEARCH_VARIABLE, "").split(":") if entry]


def find() -> Path | None:
    """The package that a new process would use."""
    return next((folder for folder in _candidates() if _is_present(folder)), None)


def first_with(library: str, symbol: str) -> Path | None:
    """The first package on the search path whose `library` holds the name `symbol`."""
    for folder in map(Path, search_path()):
        with suppress(OSError):
            if f"{symbol}\0".encode() in (folder / library).read_bytes():
                return folder
    return None


def _is_present(folder: Path) -> bool:
    # A link whose build is gone counts: that is a damaged install, not a missing one.
    return os.path.lexists(folder if folder.name == VENDOR else folder / f"{VENDOR}.json")


def _candidates() -> Iterator[Path]:
    for folder in map(Path, map(os.path.abspath, search_path())):
        # A parent process passes on the build that was current when it started.
        prefix = prefix_of(folder)
        yield package_in(prefix) if prefix else folder
    if remembered := remembered_prefix():
        yield package_in(remembered)
    yield package_in(default_prefix())
    if os.environ.get("ASCEND_OPP_PATH"):
        yield package_in(Path(os.environ["ASCEND_OPP_PATH"]))
