"""What each step of a build must leave behind. CANN's scripts often fail and still exit with 0."""

from __future__ import annotations

import json
import os
import platform
import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from .._core.table import SIGNATURES, file_stem
from .manifest import API_LIBRARY, Manifest

#: CANN compiles one binary for each combination of types.
BINARIES = {op_type: len(signatures) for op_type, signatures in SIGNATURES.items()}

_TBE = "op_impl/ai_core/tbe"
_TILING_LIBRARY = f"{_TBE}/op_tiling/liboptiling.so"
_PROTO_LIBRARY = f"op_proto/lib/linux/{platform.machine()}/libcust_opsproto_rt2.0.so"
# CANN opens the last two in a process that has its own libraries already, and they may rely on it.
_CANN_LIBRARIES = ("libascendcl.so", "libnnopbase.so", "libregister.so", "libplatform.so")
_LIBRARIES = {API_LIBRARY: (), _TILING_LIBRARY: _CANN_LIBRARIES, _PROTO_LIBRARY: _CANN_LIBRARIES}
_LOAD = """
import ctypes, os, sys
for name in sys.argv[2:]:
    try:
        ctypes.CDLL(name, os.RTLD_GLOBAL)
    except OSError as error:
        if not str(error).startswith(name):  # It is there, but needs a driver: we cannot judge.
            sys.exit()
ctypes.CDLL(sys.argv[1], os.RTLD_NOW)
"""


class MissingOutputError(Exception):
    """A step did not produce what it should have."""


def check_definitions(output: Path, soc: str) -> None:
    path = output / "autogen" / f"aic-{soc}-ops-info.ini"
    _require(path)
    text = path.read_text(errors="replace")
    for op_type in BINARIES:
        if f"[{op_type}]" not in text:
            raise MissingOutputError(f"{path.name} does not define {op_type}")


def check_binaries(folder: Path, soc: str) -> None:
    for op_type, expected in BINARIES.items():
        binaries = list(folder.glob(f"**/{soc}/{file_stem(op_type)}/{op_type}_*.o"))
        if len(binaries) < expected:
            raise MissingOutputError(
                f"{op_type} has {len(binaries)} of its {expected} kernel binaries"
            )
        for binary in binaries:
            _require(binary, binary.with_suffix(".json"))


def run_file(output: Path) -> Path:
    """CANN's self-extracting installer."""
    found = sorted(output.glob("*.run"))
    if not found:
        raise MissingOutputError("there is no .run file")
    return found[0]


def check_layout(package: Path, soc: str) -> None:
    names = (
        API_LIBRARY,
        "op_api/include/aclnn_cast_v3.h",
        _PROTO_LIBRARY,
        _TILING_LIBRARY,
        f"{_TBE}/config/{soc}/aic-{soc}-ops-info.json",
        f"{_TBE}/kernel/config/{soc}/binary_info_config.json",
    )
    _require(*(package / name for name in names), *_binary_lists(package, soc))
    check_binaries(package, soc)


def free_attributes(package: Path, soc: str) -> None:
    """Mark each binary as serving every attribute value: they reach the kernel by tiling data.

    CANN lists 0 and false there, and a release that matched on those would find no binary.
    """
    for path in _binary_lists(package, soc):
        try:
            listing = json.loads(path.read_bytes())
            for binary in listing["binList"]:
                for attribute in binary.get("attrs") or ():
                    attribute["value"] = None
        except (ValueError, LookupError, TypeError) as error:
            raise MissingOutputError(f"{path.name} is not a list of binaries: {error}") from None
        path.unlink()  # It may be read-only.
        path.write_text(json.dumps(listing, indent=1), encoding="utf-8")


def check_entries(
    package: Path, built: Manifest, cann_fmod_names: bool, cann_cast_names: bool = False
) -> None:
    """The library exports what its headers declare, and CANN's own names only if asked to."""
    for header in sorted((package / "op_api/include").glob("*.h")):
        text = header.read_text(errors="replace")
        for entry in re.findall(r"aclnnStatus\s+(aclnn\w+)GetWorkspaceSize", text):
            if entry not in built.entries:
                raise MissingOutputError(f"{API_LIBRARY} does not export {entry}")
    for name, exported, wanted in (
        ("aclnnFmod", built.cann_fmod_names, cann_fmod_names),
        ("aclnnCast", built.cann_cast_names, cann_cast_names),
    ):
        if exported != wanted:
            verb = "exports" if exported else "does not export"
            raise MissingOutputError(f"{API_LIBRARY} {verb} CANN's {name} names")


def load_fault(package: Path, environment: Mapping[str, str]) -> str | None:
    """Why one of the package's libraries cannot be loaded, if the library itself is to blame.

    A CANN library or a driver that is absent here may well be present where the package runs.
    """
    for name, loaded_first in _LIBRARIES.items():
        library = str(package / name)
        if not os.path.exists(library):  # That is for `check_layout` and the manifest to tell.
            continue
        errors = subprocess.run(
            [sys.executable, "-I", "-c", _LOAD, library, *loaded_first],
            env=environment,
            capture_output=True,
            text=True,
            errors="replace",
        ).stderr
        found = re.search(r"^OSError: (.*)", errors, re.MULTILINE)
        if found and library in found[1]:
            return found[1].replace(library, name)
    return None


def _binary_lists(package: Path, soc: str) -> list[Path]:
    folder = package / _TBE / "kernel/config" / soc
    return [folder / f"{file_stem(op_type)}.json" for op_type in BINARIES]


def _require(*paths: Path) -> None:
    for path in paths:
        if not path.is_file() or path.stat().st_size == 0:
            raise MissingOutputError(f"{path.name} is missing or empty")
