"""`ms-cast-v3 doctor`: versions, toolkit, chip and install state, with the fix for each problem."""

from __future__ import annotations

import argparse
import json
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from importlib import metadata
from pathlib import Path
from typing import Any, Literal

from .. import __version__
from .._core.paths import PACKAGE_DIR
from ..ascend import activation, chips, locations, manifest, prerequisites, state, toolkit
from ..ascend.errors import VendorError
from ..ascend.manifest import Manifest
from ._common import add_json_argument, report

Status = Literal["ok", "info", "warning", "error"]

_OLDEST_CANN = (8, 2)
_TRIAL_SECONDS = 300
_TRIAL = "import sys; sys.path.append(sys.argv[1]); from ms_cast_v3.cli._trial import main; main()"


@dataclass(frozen=True)
class Finding:
    topic: str
    status: Status
    detail: str
    fix: str | None = None

    @classmethod
    def of(cls, topic: str, status: Status, error: VendorError) -> Finding:
        (shown,) = error.for_commands()
        return cls(topic, status, shown.problem, shown.fix)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_json_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    activation.withdraw()
    findings = []
    with report(arguments.json) as content:
        for finding in _examine():
            findings.append(finding)
            print(f"{finding.status:8}{finding.topic:16}{finding.detail}", flush=True)
            if finding.fix:
                print(f"{'':24}Fix: {finding.fix}")
        errors = sum(finding.status == "error" for finding in findings)
        print(f"\nErrors: {errors}" if errors else "\nNo errors. Next: ms-cast-v3 verify")
        content.update(ok=not errors, findings=[asdict(finding) for finding in findings])
    return 1 if errors else 0


def _examine() -> Iterator[Finding]:
    yield Finding("ms_cast_v3", "ok", f"{__version__} in {PACKAGE_DIR}")
    yield Finding("Python", "ok", f"{platform.python_version()} on {platform.machine()}")
    yield _distribution("NumPy", "'numpy<2'", below=(2, 0))
    yield _distribution("MindSpore", "'mindspore>=2.7'", oldest=(2, 7))
    trial = _run_trial()
    if support := trial.get("support"):
        yield from _support(**support)
    yield _cpu_kernel()
    yield from _ascend(trial.get("device"))
    yield _trial_finding(trial)


def _distribution(
    name: str, wanted: str, oldest: tuple[int, ...] = (), below: tuple[int, ...] = (sys.maxsize,)
) -> Finding:
    fix = f"{shlex.quote(sys.executable)} -m pip install {wanted}"
    try:
        version = metadata.version(name.lower())
    except metadata.PackageNotFoundError:
        return Finding(name, "error", "not installed", fix)
    if oldest <= toolkit.release(version) < below:
        return Finding(name, "ok", version)
    return Finding(name, "error", f"{version} is not supported", fix)


def _support(version: str, has_been_run: bool, missing: dict[str, str]) -> Iterator[Finding]:
    if not has_been_run:
        detail = f"ms_cast_v3 {__version__} has never been run on MindSpore {version}."
        yield Finding("MindSpore", "warning", detail, "check the operators: ms-cast-v3 verify")
    if missing:
        names = "; ".join(f"{name}, needed {reason}" for name, reason in missing.items())
        fix = "if a call fails for want of one, its error names a release that has it"
        yield Finding("MindSpore", "warning", f"{version} lacks {names}.", fix)


def _cpu_kernel() -> Finding:
    try:
        from .._core import cpu

        return Finding("CPU kernel", "ok", f"{cpu.variant()}, up to {cpu.threads()} threads")
    except ValueError as error:
        return Finding("CPU kernel", "error", str(error), "correct or unset that variable")
    except (ImportError, RuntimeError) as error:
        return Finding("CPU kernel", "error", str(error), "in the checkout, run: pip install .")


def _ascend(device: dict[str, Any] | None) -> Iterator[Finding]:
    """Without a chip, nothing here is an error: the CPU kernel needs none of it."""
    try:
        cann, no_cann = toolkit.find(), None
    except VendorError as error:
        cann, no_cann = None, error
    on_ascend = device is not None and device["target"] == "Ascend"
    if device and on_ascend:
        model = device["name"]
    else:
        model = chips.detect(cann.environment if cann else os.environ)
    soc = None
    try:
        if model:
            soc = chips.soc_of(model) if on_ascend else chips.soc_of_card(model)
            simulated = ", simulated" if device and device["simulated"] else ""
            yield Finding("Chip", "ok", f"{model}{simulated}")
        else:
            yield Finding("Chip", "info", "none found, so the CPU kernel is used")
    except VendorError as error:
        yield Finding.of("Chip", "error", error)

    if cann:
        yield _toolkit(cann, wrong_target=bool(model and device and not on_ascend))
    elif model and no_cann:
        yield Finding.of("CANN", "error", no_cann)
    else:
        yield Finding("CANN", "info", "none found")
    package = list(_package(soc, cann))
    yield from package
    if on_ascend and not shutil.which("g++"):
        detail = "MindSpore runs g++ when it first meets a custom operator, and none is on PATH."
        yield Finding("Compiler", "error", detail, "install g++")
    if cann and any(finding.status != "ok" for finding in package):
        problems = prerequisites.prepare(cann)[1]
        yield from (Finding.of("Build tools", "warning", problem) for problem in problems)
        if not problems:
            yield Finding("Build tools", "ok", "all present")


def _toolkit(cann: toolkit.Toolkit, wrong_target: bool) -> Finding:
    detail = f"{cann.version or 'unknown version'} in {cann.home}"
    if wrong_target and not os.environ.get("ASCEND_HOME_PATH"):
        script = shlex.quote(str(cann.env_script or "CANN's set_env.sh"))
        detail += ", but not active in this shell, so MindSpore uses the CPU"
        return Finding("CANN", "error", detail, f"source {script}")
    if wrong_target:
        fix = "python -c \"import mindspore; mindspore.set_device('Ascend')\" gives the reason"
        return Finding("CANN", "error", f"{detail}, but MindSpore uses the CPU", fix)
    if () < toolkit.release(cann.version) < _OLDEST_CANN:
        return Finding("CANN", "warning", detail, "MindSpore 2.7 and later need CANN 8.2 or later")
    return Finding("CANN", "ok", detail)


def _package(soc: str | None, cann: toolkit.Toolkit | None) -> Iterator[Finding]:
    topic, folder = "Vendor package", locations.find()
    if folder is None:
        unneeded = Finding(topic, "info", "not installed; only an Ascend chip needs it")
        yield Finding.of(topic, "error", state.not_installed(soc)) if soc else unneeded
        return
    try:
        built = state.check(folder, soc, hashes=True)
    except VendorError as error:
        yield Finding.of(topic, "error" if soc else "warning", error)
        return
    names = ", replacing CANN's aclnnFmod" if built.cann_fmod_names else ""
    yield Finding(topic, "ok", f"release {built.version} for {built.soc}{names}, in {folder}")
    if advice := state.shortfall(folder, built) or state.source_difference(folder, built):
        yield Finding.of(topic, "warning", advice)
    if cann and built.cann and cann.version and built.cann != cann.version:
        detail = f"It was built with CANN {built.cann}, not {cann.version}."
        yield Finding(topic, "warning", detail, state.install_command(built.soc, folder, built))
    yield _cast_names(folder, built)
    if chips.lacks_bfloat16(built.soc) and "aclnnMul" in built.entries:
        yield _bfloat16(folder)


def _bfloat16(folder: Path) -> Finding:
    detail = f"under `ms-cast-v3 run`, {folder / manifest.API_LIBRARY} answers CANN's names"
    first = locations.first_with(manifest.API_LIBRARY, "aclnnMatmulGetWorkspaceSize")
    if first is not None and first.resolve() != folder.resolve():
        detail += f"; it passes the calls that it leaves on to {first / manifest.API_LIBRARY}"
    return Finding("bfloat16", "ok", detail)


def _cast_names(folder: Path, built: Manifest) -> Finding:
    topic = "Cast names"
    if not built.cann_cast_names:
        needed = chips.lacks_bfloat16(built.soc)
        advice = "install --cann-cast-names lets MindSpore's own casts take bfloat16"
        return Finding(topic, "info", f"off; {advice}" if needed else "not needed on this chip")
    # A program that never imports ms_cast_v3 has only the variable to go by.
    first = locations.first_with(manifest.API_LIBRARY, "aclnnCastGetWorkspaceSize")
    if first is None or first.resolve() != folder.resolve():
        detail = "installed, but active only in programs that import ms_cast_v3 first"
        script = shlex.quote(str(folder / manifest.ENV_SCRIPT))
        return Finding(topic, "warning", detail, f"source {script}")
    return Finding(topic, "ok", "active: bfloat16 casts and copies come here")


def _run_trial() -> dict[str, Any]:
    """In a process of its own, because a MindSpore that does not suit its CANN may crash."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-c", _TRIAL, str(PACKAGE_DIR.parent)]
        try:
            result = subprocess.run(
                command, cwd=scratch, capture_output=True, timeout=_TRIAL_SECONDS
            )
        except subprocess.TimeoutExpired:
            return {"error": f"no answer in {_TRIAL_SECONDS} seconds"}
    trial: dict[str, Any] = {}
    for line in re.findall(rb"^trial: (.*)", result.stdout, re.MULTILINE):
        trial.update(json.loads(line))
    if "error" not in trial:
        last_words = result.stderr.decode(errors="replace").strip().splitlines()[-1:]
        trial["error"] = ": ".join([f"Python ended with status {result.returncode}", *last_words])
    return trial


def _trial_finding(trial: dict[str, Any]) -> Finding:
    if trial["error"] is None:
        return Finding("Trial cast", "ok", f"bfloat16 -> float32 on {trial['device']['target']}")
    fix = trial.get("fix") or "mend the errors above, or report it with: ms-cast-v3 report"
    return Finding("Trial cast", "error", trial["error"], fix)
