"""A built package as one file, for building on one host and installing on others."""

from __future__ import annotations

import os
import platform
import shutil
import tarfile
import tempfile
import zlib
from pathlib import Path, PurePosixPath

from . import manifest, state
from .errors import ArgumentError, VendorError
from .locations import VENDOR
from .manifest import Manifest
from .toolkit import release

_MOST_BYTES = 2**31
_MOST_MEMBERS = 20_000


def pack(package: Path, file: Path) -> None:
    """Write `package` to `file`, which is either whole or as it was."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=file.parent) as aside:
        with tarfile.open(Path(aside, file.name), "w:gz") as archive:
            archive.add(package, VENDOR)
        os.replace(Path(aside, file.name), file)


def unpack(file: Path, scratch: Path) -> tuple[Path, Manifest]:
    """The package in `file`, unpacked under `scratch` and checked against its manifest."""
    package = scratch / VENDOR
    try:
        with tarfile.open(file) as archive:
            _extract(archive, scratch)
        if not (package / manifest.FILE_NAME).is_file():
            raise ValueError(f"it has no {manifest.FILE_NAME}")
        built = manifest.read(package)
        if altered := built.altered_files(package):
            raise ValueError(f"{altered[0]} is missing or altered")
    except (OSError, EOFError, ValueError, tarfile.TarError, zlib.error) as error:
        reason = str(error).splitlines()[0].rstrip(":")
        raise VendorError(
            f"{file} is not a whole ms_cast_v3 package: {reason}.",
            "copy it again, or make it with: ms-cast-v3 install --soc SOC --package FILE",
        ) from None
    return package, built


def check_fits(built: Manifest, soc: str | None, cann: str) -> None:
    """Refuse a package that this host cannot run. An unknown chip or CANN is not compared."""
    glibc = platform.libc_ver()[1]
    build_here = f"ms-cast-v3 install --soc {soc or built.soc} --package FILE"
    if reason := state.misfit(built, soc):
        problem = reason
    elif glibc and release(built.glibc) > release(glibc):
        problem = f"needs glibc {built.glibc}, and this host has {glibc}"
    elif cann and built.cann and release(built.cann) != release(cann):
        problem = f"was built with CANN {built.cann}, and this host has {cann}"
        build_here += " (or install it anyway, with {force})"
    else:
        return
    raise ArgumentError(f"The package {problem}.", f"on a host like this one, run: {build_here}")


def _extract(archive: tarfile.TarFile, scratch: Path) -> None:
    """Only files, and links to those files, and only under VENDOR/."""
    links: dict[Path, str] = {}
    size = 0
    for count, member in enumerate(archive):
        size += member.size
        if size > _MOST_BYTES or count >= _MOST_MEMBERS:
            raise ValueError(f"it holds more than {_MOST_MEMBERS} files or {_MOST_BYTES} bytes")
        parts = PurePosixPath(member.name).parts
        if member.isdir():
            continue
        if parts[:1] != (VENDOR,) or ".." in parts or not (member.isfile() or member.issym()):
            raise ValueError(f"it holds {member.name!r}")
        path = scratch.joinpath(*parts)
        path.parent.mkdir(parents=True, exist_ok=True)
        if member.issym():
            links[path] = member.linkname
        elif content := archive.extractfile(member):
            with path.open("wb") as target:
                shutil.copyfileobj(content, target)
    for path, name in links.items():
        if os.path.isabs(name) or not (path.parent / name).resolve().is_relative_to(
            scratch.resolve() / VENDOR
        ):
            raise ValueError(f"it links to {name!r}")
        path.symlink_to(name)
