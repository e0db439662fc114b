"""`ms-cast-v3 install`: builds, packs, installs or removes the vendor package."""

from __future__ import annotations

import argparse
import os
import shlex
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..ascend import activation, chips, installer, locations, manifest, state, store
from ..ascend.build import Recipe
from ..ascend.errors import VendorError
from ._common import positive_integer

# The options that each action has no use for.
_UNUSED = {
    "package": ("prefix", "force"),
    "from": ("jobs", "asc", "cann_fmod_names", "cann_cast_names"),
    "uninstall": ("cann", "soc", "jobs", "asc", "cann_fmod_names", "cann_cast_names", "force"),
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
        help="compilers to run at once (default: one a core, at most "
        f"{installer.MOST_DEFAULT_JOBS})",
    )
    add(
        "--cann-fmod-names",
        action="store_true",
        help="also export aclnnFmodTensor, aclnnFmodScalar and their in-place forms, which "
        "replaces CANN's own in every process that loads the package",
    )
    add(
        "--cann-cast-names",
        action="store_true",
        help="also export aclnnCast and aclnnInplaceCopy, so that unmodified programs can cast "
        "bfloat16 on a 310P; this mends casts, not bfloat16 arithmetic",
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
        for each in error.for_commands() if isinstance(error, VendorError) else [error]:
            print(f"error: {each}", file=sys.stderr)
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
    if not arguments.force and installer.is_up_to_date(recipe, prefix):
        print("The package there is up to date; --force rebuilds it.")
    elif arguments.dry_run:
        _show_plan(recipe)
    else:
        installer.install(recipe, prefix)
    if not arguments.dry_run:
        _announce(prefix)


def _pack(arguments: argparse.Namespace) -> None:
    file = arguments.package
    installer.check_package_file(file)
    recipe = _recipe(arguments)
    print(f"Target:   {file}")
    if arguments.dry_run:
        _show_plan(recipe)
        return
    installer.pack(recipe, file)
    print(f"Built {file}. On the host with the card, run:")
    print(f"    ms-cast-v3 install --from {shlex.quote(file.name)}")


def _install_file(arguments: argparse.Namespace) -> None:
    prefix = arguments.prefix or locations.default_prefix()
    store.check_prefix(prefix)
    file = getattr(arguments, "from")
    with installer.unpacked(file, arguments.cann, arguments.soc, force=arguments.force) as package:
        built = package.built
        print(f"Package:  release {built.version}, {built.soc}, {built.machine}, CANN {built.cann}")
        for subject in package.unchecked:
            print(f"Note:     no {subject} was found here, so that was not checked")
        print(f"Target:   {locations.package_in(prefix)}")
        if arguments.dry_run:
            print("The package fits this host. Dry run: nothing was changed.")
            return
        store.deploy(package.folder, prefix)
    _announce(prefix)
    if advice := state.source_difference(locations.package_in(prefix), built):
        print(f"warning: {advice}", file=sys.stderr)


def _uninstall(arguments: argparse.Namespace) -> None:
    prefix = arguments.prefix or installer.last_prefix()
    folder = locations.package_in(prefix)
    nothing = f"Nothing is installed in {folder}"
    if arguments.dry_run:
        print(f"Dry run: would remove {folder}" if os.path.lexists(folder) else nothing)
        return
    print(f"Removed {folder}" if installer.uninstall(prefix) else nothing)
    if other := locations.find():
        print(f"Python still finds another copy, in {other}")


def _recipe(arguments: argparse.Namespace) -> Recipe:
    recipe = installer.plan(
        arguments.cann,
        arguments.soc,
        arguments.jobs,
        asc=arguments.asc,
        cann_fmod_names=arguments.cann_fmod_names,
        cann_cast_names=arguments.cann_cast_names,
    )
    cann = recipe.toolkit
    route = "its project template" if cann.template else "find_package(ASC)"
    print(f"Toolkit:  CANN {cann.version or 'of unknown version'} in {cann.home}, through {route}")
    print(f"Chip:     {recipe.soc}")
    if arguments.cann_cast_names and not recipe.cann_cast_names:
        print("Note:     this chip casts bfloat16 itself, so --cann-cast-names is not needed")
    return recipe


def _show_plan(recipe: Recipe) -> None:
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
    if manifest.read(folder).cann_cast_names:
        print("Programs that do not import ms_cast_v3 need that script to get the cast names.")
    print("Check it with:\n    ms-cast-v3 verify --device Ascend")
