"""`ms-cast-v3 install`: builds, packs, installs or removes the vendor package."""

from __future__ import annotations

import argparse
import os
import shlex
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from .. import __version__
from ..ascend import (
    activation,
    archive,
    build,
    chips,
    locations,
    prerequisites,
    products,
    sources,
    state,
    store,
    toolkit,
)
from ..ascend.errors import VendorError
from ._common import positive_integer

# Each kernel compiler is a Python process of several hundred megabytes.
_MOST_DEFAULT_JOBS = 16
# The options that each action has no use for.
_UNUSED = {
    "package": ("prefix", "force"),
    "from": ("jobs", "asc", "cann_fmod_names"),
    "uninstall": ("cann", "soc", "jobs", "asc", "cann_fmod_names", "force"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--cann",
        type=_path,
        metavar="DIR",
        help="the toolkit (default: $ASCEND_HOME_PATH, then ~/Ascend, then /usr/local/Ascend)",
    )
    add("--soc", help=f"the chip: {' or '.join(chips.SOCS)} (default: this machine's)")
    add(
        "--prefix",
        type=_path,
        metavar="DIR",
        help="install in DIR/vendors/ms_cast_v3 (default: ~/.local/share/ms_cast_v3)",
    )
    add(
        "-j",
        "--jobs",
        type=positive_integer,
        metavar="N",
        help=f"compilers to run at once (default: one a core, at most {_MOST_DEFAULT_JOBS})",
    )
    add(
        "--cann-fmod-names",
        action="store_true",
        help="also export aclnnFmodTensor, aclnnFmodScalar and their in-place forms, which "
        "replaces CANN's own in every process that loads the package",
    )
    add(
        "--asc",
        action="store_true",
        help="build through find_package(ASC) even if the toolkit has a project template",
    )
    add(
        "--force",
        action="store_true",
        help="rebuild a package that is up to date; with --from, accept another CANN release",
    )
    add("--dry-run", action="store_true", help="check and show what would be done; change nothing")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--package", type=_path, metavar="FILE", help="build into FILE, and install nothing")
    add("--from", type=_path, metavar="FILE", help="install FILE, made by --package")
    add("--uninstall", action="store_true", help="remove the package")


def run(arguments: argparse.Namespace) -> int:
    action = next((name for name in _UNUSED if getattr(arguments, name)), None)
    for name in _UNUSED[action] if action else ():
        if getattr(arguments, name):
            print(f"--{action} does not take --{name.replace('_', '-')}", file=sys.stderr)
            return 2
    activation.withdraw()
    actions = {"package": _pack, "from": _install_file, "uninstall": _uninstall, None: _install}
    try:
        with _signals_as_interrupts():
            actions[action](arguments)
    except (VendorError, OSError) as error:
        sys.stdout.flush()
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


@contextmanager
def _signals_as_interrupts() -> Iterator[None]:
    """So that `kill` too stops the compilers and clears up. Signals under nohup stay ignored."""
    signals = (signal.SIGTERM, signal.SIGHUP)
    taken = [number for number in signals if signal.getsignal(number) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


def _path(text: str) -> Path:
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(os.path.abspath(os.path.expanduser(text)))


def _install(arguments: argparse.Namespace) -> None:
    prefix = arguments.prefix or locations.default_prefix()
    store.check_prefix(prefix)
    recipe = _recipe(arguments)
    print(f"Target:   {locations.package_in(prefix)}")
    if not arguments.force and _is_up_to_date(locations.package_in(prefix), recipe):
        print("The package there is up to date; --force rebuilds it.")
    elif arguments.dry_run:
        _show_plan(recipe)
    else:
        with build.build(recipe) as package:
            store.deploy(package, prefix)
    if not arguments.dry_run:
        _announce(prefix)


def _pack(arguments: argparse.Namespace) -> None:
    file, fix = arguments.package, "name another file after --package"
    if file.exists() and not file.is_file():
        raise VendorError(f"{file} exists, and is not an ordinary file.", fix)
    prerequisites.check_writable(file.parent, fix)
    recipe = _recipe(arguments)
    print(f"Target:   {file}")
    if arguments.dry_run:
        _show_plan(recipe)
        return
    with build.build(recipe) as package:
        archive.pack(package, file)
    print(f"Built {file}. On the host with the card, run:")
    print(f"    ms-cast-v3 install --from {shlex.quote(file.name)}")


def _install_file(arguments: argparse.Namespace) -> None:
    prefix = arguments.prefix or locations.default_prefix()
    store.check_prefix(prefix)
    try:
        cann = toolkit.find(arguments.cann)
        environment, version = cann.environment, cann.version
    except VendorError:
        if arguments.cann:
            raise
        environment, version = dict(os.environ), ""
    soc = _soc(arguments.soc, environment)
    with tempfile.TemporaryDirectory(dir=prerequisites.scratch_parent()) as scratch:
        package, built = archive.unpack(getattr(arguments, "from"), Path(scratch))
        print(f"Package:  release {built.version}, {built.soc}, {built.machine}, CANN {built.cann}")
        archive.check_fits(built, soc, "" if arguments.force else version)
        if fault := products.load_fault(package, environment):
            raise VendorError(
                f"The package does not load on this host: {fault}",
                "build it on a host with the same system and CANN",
            )
        for known, subject in ((soc, "chip"), (version, "CANN")):
            if not known:
                print(f"Note:     no {subject} was found here, so that was not checked")
        print(f"Target:   {locations.package_in(prefix)}")
        if arguments.dry_run:
            print("The package fits this host. Dry run: nothing was changed.")
            return
        store.deploy(package, prefix)
    _announce(prefix)
    if advice := state.source_difference(locations.package_in(prefix), built):
        print(f"warning: {advice}", file=sys.stderr)


def _uninstall(arguments: argparse.Namespace) -> None:
    remembered = locations.remembered_prefix()
    prefix = arguments.prefix or remembered or locations.default_prefix()
    folder = locations.package_in(prefix)
    if arguments.dry_run:
        present = os.path.lexists(folder)
        print(f"Dry run: would remove {folder}" if present else f"Nothing is installed in {folder}")
        return
    print(f"Removed {folder}" if store.remove(prefix) else f"Nothing is installed in {folder}")
    if prefix == remembered:
        store.remember(None)
    if other := locations.find():
        print(f"Python still finds another copy, in {other}")


def _soc(named: str | None, environment: dict[str, str]) -> str | None:
    if named is not None:
        return chips.soc_of(named)
    model = chips.detect(environment)
    return chips.soc_of_card(model) if model else None


def _recipe(arguments: argparse.Namespace) -> build.Recipe:
    cann = replace(toolkit.find(arguments.cann), prefer_asc=arguments.asc)
    soc = _soc(arguments.soc, cann.environment)
    environment, problems = prerequisites.prepare(cann)
    if soc is None:
        fix = f"name the chip to build for: --soc {' or --soc '.join(chips.SOCS)}"
        problems.append(VendorError("No Ascend chip was found on this machine.", fix))
    for problem in problems[:-1]:
        print(f"error: {problem}", file=sys.stderr)
    if problems:
        raise problems[-1]
    assert soc is not None
    route = "its project template" if cann.template else "find_package(ASC)"
    print(f"Toolkit:  CANN {cann.version or 'of unknown version'} in {cann.home}, through {route}")
    print(f"Chip:     {soc}")
    jobs = arguments.jobs or min(len(os.sched_getaffinity(0)), _MOST_DEFAULT_JOBS)
    return build.Recipe(cann, environment, soc, arguments.cann_fmod_names, jobs)


def _is_up_to_date(folder: Path, recipe: build.Recipe) -> bool:
    try:
        built = state.check(folder, recipe.soc, hashes=True)
    except VendorError:
        return False
    wanted = (__version__, sources.fingerprint(), recipe.toolkit.version, recipe.cann_fmod_names)
    return (built.version, built.sources, built.cann, built.cann_fmod_names) == wanted


def _show_plan(recipe: build.Recipe) -> None:
    scratch = Path("SCRATCH")
    print("All prerequisites are met. In a scratch folder, the build would run:")
    print(f"    {shlex.join(recipe.configure_command(scratch))}")
    for target in ("binary", "package"):
        print(f"    {shlex.join(recipe.make_command(scratch, target))}")
    print("Dry run: nothing was changed.")


def _announce(prefix: Path) -> None:
    folder = locations.package_in(prefix)
    try:
        store.remember(prefix)
    except OSError as error:
        print(f"warning: the prefix could not be recorded: {error}", file=sys.stderr)
    activate = f"source {folder}/bin/set_env.bash"
    print(f"Installed in {folder}")
    found = locations.find()
    if found and found.resolve() == folder.resolve():
        print(
            f"Python finds it by itself. For C and C++ programs, and other users:\n    {activate}"
        )
    else:
        print(f"Python finds {found or 'no package'} instead, until you run:\n    {activate}")
    print("Check it with:\n    ms-cast-v3 verify --device Ascend")
