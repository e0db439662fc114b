"""Whether an installed package can serve this process, and the command that mends it if not."""

from __future__ import annotations

import platform
import shlex
from pathlib import Path

from .. import __version__
from . import locations, manifest, sources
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

    damaged = built.altered_files(folder) if hashes else built.missing_files(folder)
    if reason := misfit(built, soc):
        problem = reason
    elif damaged:
        others = f" and {len(damaged) - 1} more" if damaged[1:] else ""
        problem = f"is damaged: {damaged[0]}{others} missing or altered"
    elif entry and entry not in built.entries:
        problem = (
            f"is stale: it is from release {built.version} and lacks {entry}, "
            f"which release {__version__} calls"
        )
    else:
        return built
    raise VendorError(f"{subject} {problem}.", install_command(soc or built.soc, folder, built))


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
