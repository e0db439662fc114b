"""Puts a finished package into a prefix, or takes it out, in one atomic step."""

from __future__ import annotations

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from . import loading, locations, manifest
from .errors import ArgumentError, VendorError
from .prerequisites import check_path, check_writable

_LOCK = "lock"
_ENV_SCRIPT = """\
# Source this file to let C and C++ programs find the ms_cast_v3 operators.
case ":${{ASCEND_CUSTOM_OPP_PATH:-}}:" in
  *:{folder}:*) ;;
  *) export ASCEND_CUSTOM_OPP_PATH={folder}${{ASCEND_CUSTOM_OPP_PATH:+:$ASCEND_CUSTOM_OPP_PATH}} ;;
esac
case ":${{LD_LIBRARY_PATH:-}}:" in
  *:{folder}/op_api/lib:*) ;;
  *) export LD_LIBRARY_PATH={folder}/op_api/lib${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}} ;;
esac
"""


def check_prefix(prefix: Path) -> None:
    """Refuse a prefix that cannot take the package."""
    fix = "choose another folder as {prefix}"
    check_path(prefix, "the prefix", fix)
    if loading.has_reserved_path(prefix):
        raise ArgumentError(
            f"CANN cannot take the prefix {str(prefix)!r}: it loads no custom operator from a "
            f"path that holds {loading.RESERVED_IN_PATHS!r}.",
            fix,
        )
    for folder in (prefix / "vendors", prefix / locations.BUILDS):
        check_writable(folder, fix)
    _check_is_ours(locations.package_in(prefix))


def deploy(package: Path, prefix: Path) -> None:
    """Make a copy of `package` the prefix's current build. The one before it is kept."""
    link = locations.package_in(prefix)
    with _readable_by_all(), _locked(prefix) as builds:
        build = _new_build(builds)
        try:
            _copy(package, locations.package_in(build), link)
            link.parent.mkdir(exist_ok=True)
            if link.is_dir() and not link.is_symlink():
                _adopt(link, builds)
            previous = Path(os.path.realpath(link)).parent.parent
            _point(link, locations.package_in(build), via=build)
        finally:
            if os.path.realpath(link) != str(locations.package_in(build)):
                shutil.rmtree(build, ignore_errors=True)
        # Running programs still load kernels from the previous build.
        _clear(builds, keep=(build.name, previous.name))


def remove(prefix: Path) -> bool:
    """Take the package out of `prefix`. False if there was none."""
    link = locations.package_in(prefix)
    if not (os.path.lexists(link) or os.path.lexists(prefix / locations.BUILDS)):
        return False
    _check_is_ours(link)
    with _locked(prefix) as builds:
        if os.path.lexists(link):
            link.rename(_new_build(builds) / "removed")
        _clear(builds, keep=())
        with suppress(OSError):  # Other vendors may be there.
            link.parent.rmdir()
        (builds / _LOCK).unlink()
    with suppress(OSError):  # The next installer may be there.
        builds.rmdir()
    return True


def remember(prefix: Path | None) -> None:
    """Record where Python should look first for this user; None for the default prefix."""
    record = locations.prefix_record()
    if prefix is None or prefix == locations.default_prefix():
        record.unlink(missing_ok=True)
        return
    record.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=record.parent) as aside:
        os.symlink(prefix, Path(aside, record.name))
        os.replace(Path(aside, record.name), record)


def _check_is_ours(link: Path) -> None:
    if os.path.islink(link) or not os.path.exists(link):
        return
    if not any(os.path.exists(link / name) for name in (manifest.FILE_NAME, manifest.API_LIBRARY)):
        raise VendorError(f"{link} exists, and is not a vendor package.", "move it away")


@contextmanager
def _readable_by_all() -> Iterator[None]:
    """CANN's error for a package that root installed under a tight umask blames the wrong file."""
    mask = os.umask(0o022)
    try:
        yield
    finally:
        os.umask(mask)


@contextmanager
def _locked(prefix: Path) -> Iterator[Path]:
    """The prefix's folder of builds, held against other installers."""
    builds = Path(os.path.realpath(prefix / locations.BUILDS))
    builds.parent.mkdir(parents=True, exist_ok=True)
    while True:
        with suppress(FileExistsError):
            builds.mkdir()
        with ExitStack() as stack:
            try:
                lock = stack.enter_context((builds / _LOCK).open("a"))
                fcntl.flock(lock, fcntl.LOCK_EX)
                held = os.path.samestat(os.fstat(lock.fileno()), os.stat(lock.name))
            except FileNotFoundError:
                held = False
            if held:  # Else an uninstall removed the lock meanwhile.
                yield builds
                return


def _new_build(builds: Path) -> Path:
    build = Path(tempfile.mkdtemp(prefix="build_", dir=builds))
    build.chmod(0o755)
    return build


def _copy(package: Path, target: Path, link: Path) -> None:
    """Copy with plain permissions, and to the disk, so that a crash cannot leave empty files."""
    for source in package.rglob("*"):
        path = target / source.relative_to(package)
        path.parent.mkdir(parents=True, exist_ok=True)
        if source.is_symlink():
            path.symlink_to(os.readlink(source))
        elif source.is_file():
            _write(path, source.read_bytes())
    (target / manifest.ENV_SCRIPT).parent.mkdir(exist_ok=True)
    _write(target / manifest.ENV_SCRIPT, os.fsencode(_ENV_SCRIPT.format(folder=link)))


def _write(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _point(link: Path, target: Path, via: Path) -> None:
    """The link is relative, so the prefix may be mounted or copied elsewhere."""
    (via / "link").symlink_to(os.path.relpath(target, os.path.realpath(link.parent)))
    os.replace(via / "link", link)


def _adopt(link: Path, builds: Path) -> None:
    """Turn a plain folder, such as a copy that followed the link, into a build."""
    build = _new_build(builds)
    locations.package_in(build).parent.mkdir()
    link.rename(locations.package_in(build))
    _point(link, locations.package_in(build), via=build)


def _clear(builds: Path, keep: tuple[str, ...]) -> None:
    for build in builds.glob("build_*"):
        if build.name not in keep:
            shutil.rmtree(build, ignore_errors=True)
