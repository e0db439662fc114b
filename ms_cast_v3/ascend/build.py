"""Builds the vendor package with the user's toolkit, in a scratch folder."""

from __future__ import annotations

import os
import re
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from . import locations, manifest, outputs, project
from .errors import VendorError
from .prerequisites import scratch_parent
from .steps import LOG_NAME, Steps
from .toolkit import Toolkit

_KERNELS = sum(outputs.BINARIES.values())
_KERNEL_DONE = re.compile(r"Generating \S+ Done")

STEP_TITLES = (
    "Copy the sources",
    "Generate the operator definitions",
    f"Compile {_KERNELS} kernels",
    "Compile and pack the host libraries",
    "Unpack and check the package",
)


@dataclass(frozen=True)
class Recipe:
    """What to build, and with what."""

    toolkit: Toolkit
    environment: dict[str, str]
    soc: str
    cann_fmod_names: bool
    jobs: int
    cann_cast_names: bool = False

    def configure_command(self, scratch: Path) -> list[str]:
        names = (self.cann_fmod_names, self.cann_cast_names)
        return project.configure_command(
            self.toolkit, scratch / "project", _output(scratch), self.soc, *names
        )

    def make_command(self, scratch: Path, target: str) -> list[str]:
        return ["cmake", "--build", str(_output(scratch)), "--target", target, f"-j{self.jobs}"]


@contextmanager
def build(recipe: Recipe) -> Iterator[Path]:
    """The finished package, until the block ends. A failed build's folder is kept to look at."""
    # Always a new folder: CANN cannot resume a build that failed.
    scratch = Path(tempfile.mkdtemp(prefix=f"{locations.VENDOR}_", dir=scratch_parent()))
    failed = False
    try:
        try:
            package = _run_steps(recipe, scratch)
        except VendorError:
            failed = True
            raise
        yield package
    finally:
        _make_writable(scratch)
        if not failed:
            shutil.rmtree(scratch, ignore_errors=True)


def last_failed_log() -> Path | None:
    """The log in the newest folder that a failed build of this user's has left."""
    logs = Path(tempfile.gettempdir()).glob(f"{locations.VENDOR}_*/{LOG_NAME}")
    own = [log for log in logs if log.stat().st_uid == os.getuid()]
    return max(own, key=os.path.getmtime, default=None)


def _output(scratch: Path) -> Path:
    return scratch / "project/build_out"


def _run_steps(recipe: Recipe, scratch: Path) -> Path:
    steps = Steps(STEP_TITLES, scratch, {**recipe.environment, "TMPDIR": str(scratch)})
    output, soc = _output(scratch), recipe.soc
    with steps.next():
        fingerprint = project.lay_out(recipe.toolkit, scratch / "project")
    with steps.next():
        steps.run(recipe.configure_command(scratch))
        outputs.check_definitions(output, soc)
    with steps.next():
        steps.run(recipe.make_command(scratch, "binary"), _KernelCounter())
        outputs.check_binaries(output, soc)
    with steps.next():
        steps.run(recipe.make_command(scratch, "package"))
        run_file = outputs.run_file(output)
    with steps.next():
        # CANN's installer merges over what it finds, so it only ever sees an empty folder.
        root = scratch / "unpacked"
        root.mkdir()
        steps.run(["bash", str(run_file), "--quiet", f"--install-path={root}"])
        _make_writable(root)
        package = locations.package_in(root)
        outputs.check_layout(package, soc)
        outputs.free_attributes(package, soc)
        (package / manifest.ENV_SCRIPT).unlink(missing_ok=True)
        built = manifest.seal(package, soc, cann=recipe.toolkit.version, sources=fingerprint)
        outputs.check_entries(package, built, recipe.cann_fmod_names, recipe.cann_cast_names)
        if fault := outputs.load_fault(package, recipe.environment):
            raise outputs.MissingOutputError(fault)
    return package


def _make_writable(root: Path) -> None:
    """CANN leaves some folders read-only."""
    for path in root.rglob("*"):
        if not path.is_symlink():
            with suppress(FileNotFoundError):  # A compiler's temporary file.
                path.chmod(path.stat().st_mode | stat.S_IWUSR)


class _KernelCounter:
    """Shows a running count on a terminal, and every tenth kernel elsewhere."""

    def __init__(self) -> None:
        self._done = 0

    def __call__(self, line: str) -> None:
        if not _KERNEL_DONE.search(line):
            return
        self._done += 1
        count = f"      {self._done} of {_KERNELS}"
        if sys.stdout.isatty() and self._done < _KERNELS:
            print(count, end="\r", flush=True)
        elif self._done % 10 == 0 or self._done == _KERNELS:
            print(count, flush=True)
