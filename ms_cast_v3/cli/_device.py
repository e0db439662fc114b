"""The device that MindSpore runs on, and what verify and bench do alike around their cases."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from .. import ascend
from .._core import cpu
from ..ascend import chips, locations, toolkit
from . import _cases
from ._common import first_line, report


@dataclass(frozen=True)
class Device:
    target: str
    #: The chip, or the CPU kernel's variant.
    name: str
    simulated: bool
    mindspore: str

    def __str__(self) -> str:
        return f"{self.target} ({self.name}{', simulated' if self.simulated else ''})"


Job = Callable[[argparse.Namespace, Sequence[_cases.Case], Device, dict[str, Any]], int]


def add_argument(parser: argparse._ActionsContainer, help: str) -> None:
    parser.add_argument(
        "--device",
        choices=("CPU", "Ascend"),
        type=lambda text: {"cpu": "CPU", "ascend": "Ascend"}.get(text.lower(), text),
        help=help,
    )


def current(target: str | None = None) -> Device:
    """Select `target`, or leave the choice to MindSpore."""
    import mindspore as ms

    from .._mindspore.internals import ascend_soc, device_target

    if target and target != device_target():
        try:
            ms.set_device(target)
        except (RuntimeError, ValueError) as error:
            raise ascend.VendorError(
                f"MindSpore cannot use the {target} target: {first_line(error)}",
                "source CANN's set_env.sh; if that does not help, run: ms-cast-v3 doctor",
            ) from None
    if device_target() != "Ascend":
        return Device(device_target(), cpu.variant(), False, ms.__version__)
    return Device("Ascend", ascend_soc(), "MS_CAST_V3_SIMULATED_SOC" in os.environ, ms.__version__)


def _chip_if_expected() -> Device:
    """MindSpore takes the CPU without a word when CANN does not load. A check must not."""
    device = current()
    if device.target == "Ascend":
        return device
    try:
        environment = toolkit.find().environment
    except ascend.VendorError:
        environment = dict(os.environ)
    if model := chips.detect(environment):
        sign = f"This machine has an {model}"
    elif package := locations.find():
        sign = f"The Ascend operators are installed in {package}"
    else:
        return device
    try:
        return current("Ascend")
    except ascend.VendorError as error:
        fix = f"{error.fix}. To check the CPU instead, add --device CPU"
        raise ascend.VendorError(f"{sign}, but {error.problem}", fix) from None


def run_job(
    job: Job,
    arguments: argparse.Namespace,
    cases: Sequence[_cases.Case],
    *,
    prefer_chip: bool = False,
) -> int:
    """Run `job` on the device. The status is 2 if it could not start, and otherwise its own."""
    with report(arguments.json) as content:
        try:
            if not cases:
                raise ValueError("No operator matches --only, --src and --dst together.")
            expect_chip = prefer_chip and arguments.device is None
            device = _chip_if_expected() if expect_chip else current(arguments.device)
            if device.target == "Ascend":
                ascend.activate(device.name)
        except (ImportError, RuntimeError, ValueError) as error:
            print(f"error: {error}", file=sys.stderr)
            content.update(ok=False, error=str(error))
            return 2
        content["device"] = asdict(device)
        print(f"Device: {device}, MindSpore {device.mindspore}", flush=True)
        status = job(arguments, cases, device, content)
        content["ok"] = status == 0
        return status
