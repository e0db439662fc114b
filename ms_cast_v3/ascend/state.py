"""Whether an installed package can serve this process, and the command that mends it if not."""

from __future__ import annotations

import os
import platform
import shlex
from pathlib import Path

from .. import __version__
from .._core.entries import ENTRIES
from .._core.table import SIGNATURES
from . import loading, locations, manifest, sources
from .errors import VendorError
from .manifest import Manifest


def install_command(
    soc: str | None, folder: Path | None = None, built: Manifest | None = None
) -> str:
    """The command that replaces the package in `folder`, keeping its options."""
    words = ["ms-cast-v3", "install"]
    if soc:
        words += ["--soc", soc]
    prefix = locations.prefix_of(folder) if folder else None
    if prefix and prefix.resolve() != locations.default_prefix().resolve():
        words += ["--prefix", str(prefix)]
    if built and built.cann_fmod_names:
        words.append("--cann-fmod-names")
    if built and built.cann_cast_names:
        words.append("--cann-cast-names")
    return shlex.join(words)


def not_installed(soc: str | None) -> VendorError:
    problem = "The Ascend operators of ms_cast_v3 are missing: no vendor package is installed."
    return VendorError(problem, install_command(soc))


def misfit(built: Manifest, soc: str | None) -> str | None:
    """Why a package is not for this chip or host, to follow the words "The package"."""
    if soc and built.soc != soc:
        return f"was built for another chip: {built.soc}, and this one is {soc}"
    if built.machine != platform.machine():
        return f"was built for {built.machine} hosts, and this one is {platform.machine()}"
    return None


def check(
    folder: Path, soc: str | None, entry: str | None = None, *, hashes: bool = False
) -> Manifest:
    """The package's manifest, or a VendorError if it is damaged, misplaced or stale."""
    subject = f"The ms_cast_v3 vendor package in {folder}"
    try:
        built = manifest.read(folder)
    except PermissionError:
        raise VendorError(
            f"{subject} cannot be read by this user.",
            f"have its owner run: chmod -R a+rX {shlex.quote(str(folder.resolve()))}",
        ) from None
    except (OSError, ValueError) as error:
        raise VendorError(
            f"{subject} is damaged or unreadable: {error}", install_command(soc, folder)
        ) from None

    if loading.has_reserved_path(folder):
        raise VendorError(
            f"{subject} cannot be loaded: CANN passes over a path that holds "
            f"{loading.RESERVED_IN_PATHS!r}.",
            f"{install_command(soc or built.soc, None, built)} --prefix ANOTHER_FOLDER",
        )
    damaged = built.altered_files(folder) if hashes else built.missing_files(folder)
    if reason := misfit(built, soc):
        problem = reason
    elif damaged:
        others = f" and {len(damaged) - 1} more" if damaged[1:] else ""
        problem = f"is damaged: {damaged[0]}{others} missing or altered"
    elif reason := loading.version_misfit(folder, os.environ.get("ASCEND_HOME_PATH")):
        problem = reason
    elif entry and entry not in built.entries:
        raise stale(folder, built, entry)
    else:
        return built
    raise VendorError(f"{subject} {problem}.", install_command(soc or built.soc, folder, built))


def stale(folder: Path, built: Manifest, lacking: str) -> VendorError:
    """The error for a call that needs more than an older package has."""
    return VendorError(
        f"The ms_cast_v3 vendor package in {folder} is stale: it is from release {built.version} "
        f"and lacks {lacking}. Reinstall it, then restart Python.",
        install_command(built.soc, folder, built),
    )


def shortfall(folder: Path, built: Manifest) -> VendorError | None:
    """Advice to reinstall, if this release makes calls that the package cannot serve."""
    lacking = [entry for entry in ENTRIES if entry not in built.entries]
    lacking += [
        f"{op_type} from {types[0]} to {types[-1]}"
        for op_type, signatures in SIGNATURES.items()
        for types in signatures
        if built.lacks(op_type, types)
    ]
    if not lacking:
        return None
    others = f" and {len(lacking) - 1} more" if lacking[1:] else ""
    return stale(folder, built, f"{lacking[0]}{others}; its other calls still work")


def source_difference(folder: Path, built: Manifest) -> VendorError | None:
    """Advice to rebuild, if the package works but is not what these sources would build."""
    current = sources.fingerprint()
    if built.sources == current:
        return None
    return VendorError(
        f"The ms_cast_v3 vendor package in {folder} was built from other sources (release "
        f"{built.version}, {built.sources}) than these (release {__version__}, {current}). "
        "It still works, but runs its own kernels, not these.",
        install_command(built.soc, folder, built),
    )
