"""scripts/on_simulator.sh: runs a command with CANN's place taken by the simulator."""

from __future__ import annotations

import argparse
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ms_cast_v3._core.table import CHIPS
from ms_cast_v3.ascend import activation

from ..build import SOCS, BuildError
from .package import package
from .toolkit import TBE_PYTHON_PATH, toolkit

#: The exit status of a command that succeeded in spite of a violation.
VIOLATION_STATUS = 70

_SHOWN_VIOLATIONS = 10


def environment(
    soc: str, cann_fmod_names: bool = False, cann_cast_names: bool = False
) -> dict[str, str]:
    """This process's variables, changed so that a child finds the stand-ins. Builds them."""
    vendor_package, home = package(soc, cann_fmod_names, cann_cast_names), toolkit()
    variables = {
        **os.environ,
        "ASCEND_HOME_PATH": str(home),
        "ASCEND_OPP_PATH": str(home / "opp"),
        "MS_CAST_V3_SIMULATED_SOC": soc,
        "MS_ALLOC_CONF": "enable_vmm:False",
    }
    runtime = os.environ.get("MS_DEV_RUNTIME_CONF", "")
    if (os.cpu_count() or 1) <= 2 and "switch_inline" not in runtime:
        # With so few cores, MindSpore cannot otherwise run a graph that branches on a tensor.
        variables["MS_DEV_RUNTIME_CONF"] = ",".join(filter(None, [runtime, "switch_inline:False"]))
    for name, folders in {
        "ASCEND_CUSTOM_OPP_PATH": [vendor_package],
        "LD_LIBRARY_PATH": [vendor_package / "op_api" / "lib", home / "lib64"],
        "PYTHONPATH": [home / TBE_PYTHON_PATH],
    }.items():
        variables[name] = ":".join(map(str, filter(None, [*folders, os.environ.get(name)])))
    return variables


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="on_simulator.sh",
        description="Run a command with MindSpore's Ascend target, and aclnn, on a simulated chip.",
        epilog="The exit status is the command's, or 70 if it succeeded although the simulator "
        "saw a violation. MS_CAST_V3_SIMULATOR_TRACE=FILE lists each launch in FILE.",
    )
    parser.add_argument("--soc", choices=list(SOCS), default="ascend310p")
    parser.add_argument(
        "--cann-fmod-names",
        action="store_true",
        help="also export aclnnFmod*, as the installer does with this flag",
    )
    parser.add_argument(
        "--cann-cast-names",
        action="store_true",
        help="also export aclnnCast and aclnnInplaceCopy, as the installer does with this flag",
    )
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="COMMAND...")
    options = parser.parse_args(arguments)
    if options.command[:1] == ["--"]:
        del options.command[0]
    if not options.command:
        parser.error("give a command to run")
    return options


def _run(command: Sequence[str], variables: dict[str, str]) -> int:
    """The command's exit status, as a shell would give it."""
    try:
        child = subprocess.Popen(command, env=variables)
    except OSError as error:
        print(f"on_simulator.sh: cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        return 127 if isinstance(error, FileNotFoundError) else 126
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the terminal sends it to the child as well
    signal.signal(signal.SIGTERM, lambda number, _: child.send_signal(number))
    status = child.wait()
    if status >= 0:
        return status
    print(f"on_simulator.sh: {command[0]}: {signal.strsignal(-status)}", file=sys.stderr)
    return 128 - status


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parse(arguments)
    if options.cann_cast_names and "bfloat16" in CHIPS[options.soc].capabilities:
        note = f"--cann-cast-names is not needed on {options.soc}, where CANN casts bfloat16"
        print(f"on_simulator.sh: {note}", file=sys.stderr)
    activation.withdraw()
    try:
        variables = environment(options.soc, options.cann_fmod_names, options.cann_cast_names)
    except (BuildError, OSError) as error:
        print(f"on_simulator.sh: cannot build the simulator: {error}", file=sys.stderr)
        return 1
    with tempfile.NamedTemporaryFile(prefix="ms_cast_v3-violations-") as log:
        status = _run(options.command, {**variables, "MS_CAST_V3_SIMULATOR_VIOLATIONS": log.name})
        violations = Path(log.name).read_text(encoding="utf-8").splitlines()
    if not violations:
        return status
    print(f"on_simulator.sh: the simulator saw {len(violations)} violation(s):", file=sys.stderr)
    for violation in violations[:_SHOWN_VIOLATIONS]:
        print(f"  {violation}", file=sys.stderr)
    return status or VIOLATION_STATUS
