"""The rules by which CANN passes over a package's tiling library, without a word.

The package's aclnn entries still load, so a call then fails with "tiling function does not exist".
"""

from __future__ import annotations

import os
import re
from pathlib import Path

#: CANN takes any path that holds this for one of its own.
RESERVED_IN_PATHS = "built-in"

_Version = tuple[int, str]


def has_reserved_path(folder: Path) -> bool:
    return any(RESERVED_IN_PATHS in each for each in (str(folder), os.path.realpath(folder)))


def version_misfit(package: Path, cann_home: Path | str | None) -> str | None:
    """Why this CANN refuses the package's compiler version, to follow the words "The package"."""
    if not cann_home:
        return None
    component = "compiler" if os.path.isdir(Path(cann_home, "compiler")) else "runtime"
    required = _setting(Path(cann_home, component), "required_opp_abi_version")
    built = _setting(package, "custom_opp_compiler_version")
    # Single versions and ranges, such as ">=6.3, <=7.7, 8.0".
    ranges = re.findall(r"(?:>=\s*([\d.]+)\s*,\s*<=\s*)?([\d.]+)", required)
    for version in filter(None, map(_version, built.split(","))):
        limits = [(_version(low or high), _version(high)) for low, high in ranges]
        if limits and not any(low and high and low <= version <= high for low, high in limits):
            return f"was built by CANN's compiler {built}, and this CANN loads only {required}"
    return None


def _setting(folder: Path, key: str) -> str:
    try:
        text = (folder / "version.info").read_text(errors="replace")
    except OSError:
        return ""
    found = re.search(rf"^{key}=(.*)", text, re.MULTILINE)
    return found[1].strip().strip('"') if found else ""


def _version(text: str) -> _Version | None:
    """CANN reads the second number as a decimal fraction, so 8.10 comes before 8.2."""
    found = re.match(r"\s*(\d+)\.(\d+)", text)
    return (int(found[1]), found[2].rstrip("0")) if found else None
