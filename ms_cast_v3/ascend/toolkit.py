"""Finds the user's CANN toolkit, and the environment in which its tools run."""

from __future__ import annotations

import os
import platform
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .errors import ArgumentError
from .locations import SEARCH_VARIABLE

_HOME_VARIABLES = ("ASCEND_HOME_PATH", "ASCEND_TOOLKIT_HOME")
_USUAL_ROOTS = ("~/Ascend", "/usr/local/Ascend")
# From a folder that a user may name to the toolkit itself: "cann" since 8.5, "latest" before.
_BELOW = (".", "cann", "latest", "ascend-toolkit/latest", "nnae/latest", "nnrt/latest")
# Each of these would send the build's outputs elsewhere, or rename them.
_HARMFUL_IN_A_BUILD = (SEARCH_VARIABLE, "DESTDIR", "MAKEFLAGS", "OPS_PROJECT_NAME", "OPS_ACLNN_GEN")


@dataclass(frozen=True)
class Toolkit:
    """A CANN installation. `environment` is this process's, after CANN's set_env.sh."""

    home: Path
    version: str
    env_script: Path | None
    environment: dict[str, str]
    prefer_asc: bool = False

    def has(self, tool: str) -> bool:
        return shutil.which(tool, path=self.environment.get("PATH")) is not None

    @property
    def template(self) -> Path | None:
        """The operator project template; None if the build goes through the ASC modules."""
        if self.prefer_asc or (self.asc_modules and not self.has("opc")):
            return None
        folder = self.home / "tools/op_project_templates/ascendc/customize"
        return folder if os.path.isfile(folder / "CMakeLists.txt") else None

    @property
    def compiler(self) -> str:
        """The program that the build runs for each kernel."""
        return "asc_opc" if not self.template and self.has("asc_opc") else "opc"

    @property
    def asc_modules(self) -> Path | None:
        """The folder for CMake's find_package(ASC), if this release has one."""
        folder = self.home / "compiler/tikcpp/ascendc_kernel_cmake"
        names = ("ASCConfig.cmake", "asc-config.cmake")
        return folder if any(os.path.isfile(folder / name) for name in names) else None

    def build_environment(self) -> dict[str, str]:
        environment = {
            name: value
            for name, value in self.environment.items()
            if name not in _HARMFUL_IN_A_BUILD
        }
        # Stubs of the driver's libraries, for hosts without a card.
        stubs = str(self.home / f"{platform.machine()}-linux/devlib")
        environment["LD_LIBRARY_PATH"] = _join(environment.get("LD_LIBRARY_PATH"), stubs)
        return environment


def release(version: str) -> tuple[int, ...]:
    """(8, 2) for "8.2.RC1"; empty if the version is unknown."""
    found = re.match(r"(\d+)\.(\d+)", version)
    return tuple(map(int, found.groups())) if found else ()


def find(named: Path | None = None) -> Toolkit:
    """The toolkit in `named`, or else the active one, or else one in a usual place."""
    roots = [named.parent if os.path.isfile(named) else named] if named else list(_usual_roots())
    for root in roots:
        for home in (Path(os.path.abspath(root / below)) for below in _BELOW):
            if os.path.isdir(home / "lib64") and os.path.isdir(home / "include"):
                return Toolkit(home, _version(home), *_environment(home))
    raise ArgumentError(
        f"No readable CANN toolkit was found in {', '.join(map(str, roots))}.",
        "install the CANN toolkit (8.2 or later), then source its set_env.sh, or name the folder "
        "that holds its include/ and lib64/ as {cann}",
    )


def _usual_roots() -> Iterator[Path]:
    yield from (Path(os.environ[name]) for name in _HOME_VARIABLES if os.environ.get(name))
    yield from (Path(os.path.expanduser(root)) for root in _USUAL_ROOTS)


def _version(home: Path) -> str:
    for component in ("compiler", "runtime"):
        try:
            text = (home / component / "version.info").read_text(errors="replace")
        except OSError:
            continue
        # In older releases `Version` is an inner number (7.7 in 8.1), and the folder has the name.
        for key in ("version_dir", "Version"):
            if found := re.search(rf"^{key}=(\d+\.\d\S*)", text, re.MULTILINE):
                return found[1]
    return ""


def _environment(home: Path) -> tuple[Path | None, dict[str, str]]:
    own = home / f"{platform.machine()}-linux/script/set_env.sh"
    for script in (home / "set_env.sh", home.parent / "set_env.sh", own):
        environment = _sourced(script) if os.path.isfile(script) else {}
        # Scripts hold absolute paths: one may serve another version, or a folder since moved.
        selected = environment.get("ASCEND_HOME_PATH")
        if selected and os.path.realpath(selected) == os.path.realpath(home):
            return script, environment

    def ahead(name: str, *folders: str) -> str:
        return _join(*(str(home / folder) for folder in folders), os.environ.get(name))

    return None, {
        **os.environ,
        **dict.fromkeys(_HOME_VARIABLES, str(home)),
        "ASCEND_OPP_PATH": str(home / "opp"),
        "PATH": ahead("PATH", "bin", "compiler/ccec_compiler/bin", "tools/ccec_compiler/bin"),
        "LD_LIBRARY_PATH": ahead("LD_LIBRARY_PATH", "lib64"),
        "PYTHONPATH": ahead(
            "PYTHONPATH", "python/site-packages", "opp/built-in/op_impl/ai_core/tbe"
        ),
    }


def _sourced(script: Path) -> dict[str, str]:
    """The environment after sourcing `script`, which must itself select a toolkit."""
    program = 'script=$1; shift; unset ASCEND_HOME_PATH; source "$script" >/dev/null; env -0'
    try:
        listing = subprocess.run(
            ["bash", "-c", program, "bash", str(script)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
        ).stdout
    except OSError:
        return {}
    pairs = (os.fsdecode(item).partition("=") for item in listing.split(b"\0"))
    return {name: value for name, equals, value in pairs if equals}


def _join(*entries: str | None) -> str:
    return os.pathsep.join(entry for entry in entries if entry)
