"""Everything that can be checked before a build, so that none fails half an hour in."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .chips import SOCS
from .errors import ArgumentError, VendorError
from .toolkit import Toolkit, release

# CANN's scripts paste paths, unquoted, into shell, make and CMake text and into colon lists.
_UNFIT_CHARACTER = re.compile(r"[^\w/.+@-]")
_SYSTEM_TOOLS = ("bash", "cmake", "make", "g++", "gcc", "nm", "tar", "gzip")
_OLDEST = {"cmake": ("--version", (3, 16)), "g++": ("-dumpfullversion", (7, 3))}
_CANN_PYTHON_PACKAGES = (
    "'numpy<2' decorator sympy cffi attrs cython pyyaml pathlib2 protobuf scipy requests psutil "
    "absl-py"
)
PYTHON_FIX = f"python3 -m pip install {_CANN_PYTHON_PACKAGES}"
# The second form is how CANN 8 fails on NumPy 2.
PYTHON_FAULT = re.compile(r"(ModuleNotFound|Import)Error: .*|AttributeError: .*NumPy 2.*")


def check_path(path: Path, role: str, fix: str) -> None:
    """Refuse a path that CANN cannot take, as given or with its links followed."""
    for spelling in (os.path.abspath(path), os.path.realpath(path)):
        if found := _UNFIT_CHARACTER.search(spelling):
            raise ArgumentError(
                f"CANN cannot take {role} {spelling!r}: it holds {found[0]!r}, and CANN's scripts "
                "use paths unquoted. Letters, digits and _ / . + @ - are safe.",
                fix,
            )


def check_writable(folder: Path, fix: str) -> None:
    """Refuse a folder that can be neither written nor created."""
    existing = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not os.path.isdir(existing):
        raise ArgumentError(f"{existing} is not a folder.", fix)
    if not os.access(existing, os.W_OK | os.X_OK):
        raise ArgumentError(f"This user cannot write to {existing}.", fix)


def scratch_parent() -> Path:
    """The folder for temporary files, if a build can run in it."""
    folder = Path(os.path.realpath(tempfile.gettempdir()))
    fix = "set TMPDIR to another folder"
    check_path(folder, "the temporary folder", fix)
    # CANN finds a binary's place in the package by cutting its path at the chip's name.
    if soc := next((soc for soc in SOCS if soc in str(folder)), None):
        raise VendorError(f"CANN cannot build in {folder}, because the path holds {soc!r}.", fix)
    if os.statvfs(folder).f_flag & os.ST_NOEXEC:
        raise VendorError(f"A build runs programs in {folder}, which is mounted noexec.", fix)
    return folder


def prepare(toolkit: Toolkit) -> tuple[dict[str, str], list[VendorError]]:
    """The environment to build in, and all that stands in the way of a build."""
    environment = toolkit.build_environment()
    problems = [*_toolkit_problems(toolkit), *_system_problems(environment)]
    if fault := _python_fault(toolkit.compiler, environment):
        # CANN runs the python3 on PATH. Ours may be fit where that one is not.
        ours = os.pathsep.join([os.path.dirname(sys.executable), environment.get("PATH", "")])
        if _python_fault(toolkit.compiler, {**environment, "PATH": ours}):
            problems.append(fault)
        else:
            environment["PATH"] = ours
    return environment, problems


def _toolkit_problems(toolkit: Toolkit) -> Iterator[VendorError]:
    try:
        check_path(toolkit.home, "the toolkit's path", "install CANN in another folder")
        scratch_parent()
    except VendorError as problem:
        yield problem
    lacking = [tool for tool in (toolkit.compiler, "bisheng") if not toolkit.has(tool)]
    if not (toolkit.template or toolkit.asc_modules):
        alternative = "" if toolkit.prefer_asc else " or an operator project template"
        lacking.append(f"the ASC CMake modules{alternative}")
    if lacking:
        yield VendorError(
            f"The CANN in {toolkit.home} cannot build operators: it lacks {', '.join(lacking)}.",
            "install the full toolkit (Ascend-cann-toolkit), or build on another host "
            "(ms-cast-v3 install --package FILE) and install here (ms-cast-v3 install --from FILE)",
        )


def _system_problems(environment: dict[str, str]) -> Iterator[VendorError]:
    found = {tool: shutil.which(tool, path=environment.get("PATH")) for tool in _SYSTEM_TOOLS}
    if lacking := [tool for tool, path in found.items() if not path]:
        yield VendorError(
            f"Not on PATH: {', '.join(lacking)}.",
            "apt install build-essential cmake, or dnf install gcc-c++ make cmake tar",
        )
    for tool, (option, oldest) in _OLDEST.items():
        number = re.search(r"\d+\.\d+", _run([tool, option], environment)) if found[tool] else None
        if number and release(number[0]) < oldest:
            wanted = f"{tool} {oldest[0]}.{oldest[1]} or later"
            yield VendorError(
                f"CANN needs {wanted}, and {found[tool]} is {number[0]}.",
                f"put {wanted} first on PATH",
            )


def _python_fault(compiler: str, environment: dict[str, str]) -> VendorError | None:
    python = shutil.which("python3", path=environment.get("PATH"))
    if python is None:
        return VendorError("CANN runs python3, which is not on PATH.", "put python3 on PATH")
    # Releases need different modules, so ask the compiler itself.
    if found := PYTHON_FAULT.search(_run([compiler, "--help"], environment)):
        return VendorError(f"CANN's compiler does not start with {python}: {found[0]}", PYTHON_FIX)
    return None


def _run(command: list[str], environment: dict[str, str]) -> str:
    try:
        return subprocess.run(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        ).stdout
    except OSError:
        return ""
