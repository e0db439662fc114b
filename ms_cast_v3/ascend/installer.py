"""Builds, packs, installs and removes the vendor package: what `ms-cast-v3 install` does."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from .. import __version__
from . import (
    archive,
    chips,
    loading,
    locations,
    outputs,
    prerequisites,
    sources,
    state,
    store,
    toolkit,
)
from .build import Recipe, build
from .errors import ArgumentError, SeveralErrors, VendorError
from .manifest import Manifest

#: Each kernel compiler is a Python process of several hundred megabytes.
MOST_DEFAULT_JOBS = 16


def plan(
    cann: Path | None = None,
    soc: str | None = None,
    jobs: int | None = None,
    *,
    asc: bool = False,
    cann_fmod_names: bool = False,
    cann_cast_names: bool = False,
) -> Recipe:
    """What this host would build, once every prerequisite has been checked.

    `cann_cast_names` is dropped for a chip whose own casts take bfloat16.
    """
    found = replace(toolkit.find(cann), prefer_asc=asc)
    soc = _soc(soc, found.environment)
    environment, problems = prerequisites.prepare(found)
    if soc is None:
        choices = " or ".join(f"{{soc}} {name}" for name in chips.SOCS)
        problem = "No Ascend chip was found on this machine."
        problems.append(ArgumentError(problem, f"name the chip to build for: {choices}"))
    if problems or soc is None:
        raise SeveralErrors(problems)
    jobs = jobs or min(len(os.sched_getaffinity(0)), MOST_DEFAULT_JOBS)
    cann_cast_names = cann_cast_names and chips.lacks_bfloat16(soc)
    return Recipe(found, environment, soc, cann_fmod_names, jobs, cann_cast_names)


def is_up_to_date(recipe: Recipe, prefix: Path) -> bool:
    """Whether `prefix` holds, undamaged, what the recipe would build."""
    try:
        built = state.check(locations.package_in(prefix), recipe.soc, hashes=True)
    except VendorError:
        return False
    return (
        (built.version, built.sources) == (__version__, sources.fingerprint())
        and built.cann == recipe.toolkit.version
        and built.cann_fmod_names == recipe.cann_fmod_names
        and built.cann_cast_names == recipe.cann_cast_names
    )


def install(recipe: Recipe, prefix: Path) -> None:
    """Build the package, and make it the current one of a prefix that `store` has checked."""
    with build(recipe) as package:
        store.deploy(package, prefix)


def check_package_file(package: Path) -> None:
    """Refuse a path that `pack` could not write, before a long build."""
    fix = "name another file as {package}"
    if package.exists() and not package.is_file():
        raise ArgumentError(f"{package} exists, and is not an ordinary file.", fix)
    prerequisites.check_writable(package.parent, fix)


def pack(recipe: Recipe, package: Path) -> None:
    """Build the package into one file, for `unpacked` on another host."""
    with build(recipe) as folder:
        archive.pack(folder, package)


@dataclass(frozen=True)
class Unpacked:
    """A package that fits this host, ready for `store.deploy`."""

    folder: Path
    built: Manifest
    #: "chip" and "CANN", if this host has none to compare with.
    unchecked: tuple[str, ...]


@contextmanager
def unpacked(
    file: Path, cann: Path | None = None, soc: str | None = None, *, force: bool = False
) -> Iterator[Unpacked]:
    """The package in `file`, until the block ends. `force` accepts another CANN release."""
    try:
        found = toolkit.find(cann)
        environment, version, home = found.environment, found.version, found.home
    except VendorError:
        if cann:
            raise
        environment, version, home = dict(os.environ), "", None
    soc = _soc(soc, environment)
    with tempfile.TemporaryDirectory(dir=prerequisites.scratch_parent()) as scratch:
        folder, built = archive.unpack(file, Path(scratch))
        archive.check_fits(built, soc, "" if force else version)
        if reason := loading.version_misfit(folder, home):
            raise VendorError(f"The package {reason}.", "build it with this host's release of CANN")
        if fault := outputs.load_fault(folder, environment):
            raise VendorError(
                f"The package does not load on this host: {fault}",
                "build it on a host with the same system and CANN",
            )
        unchecked = tuple(name for name, known in (("chip", soc), ("CANN", version)) if not known)
        yield Unpacked(folder, built, unchecked)


def last_prefix() -> Path:
    """The prefix that this user installed into last."""
    return locations.remembered_prefix() or locations.default_prefix()


def uninstall(prefix: Path) -> bool:
    """Take the package out of `prefix`, and forget the prefix. False if there was none."""
    removed = store.remove(prefix)
    if prefix == locations.remembered_prefix():
        store.remember(None)
    return removed


def _soc(named: str | None, environment: dict[str, str]) -> str | None:
    if named is not None:
        return chips.soc_of(named)
    model = chips.detect(environment)
    return chips.soc_of_card(model) if model else None
