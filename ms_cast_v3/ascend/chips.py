"""Chip names, and asking this machine which chip it has."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping

from .._core.table import CHIPS
from .errors import VendorError

SOCS = tuple(CHIPS)

# What follows a chip's name in a model's: 310P3, 910B2C, 910B4-1, 310P3Vir04, and the
# virtual NPUs 310Pvir01 and 910B3vir05_1c_16g.
_MODEL = r"(\d+c?(-\d)?)?(vir\w+)?"

_DRIVER_FOLDERS = ("/usr/local/bin", "/usr/local/sbin")
_QUERY_SECONDS = 60
# A device's first row in the table of `npu-smi info`: its number, then its model.
_SMI_ROW = re.compile(r"^\|\s*\d+\s+(?:Ascend)?(\d{3}\w[\w-]*|\d{3})\s*\|\s*[A-Za-z]", re.MULTILINE)
# In a child process, because a runtime without a driver may abort.
_ASK_RUNTIME = """
import ctypes
name = ctypes.CDLL("libascendcl.so").aclrtGetSocName
name.restype = ctypes.c_char_p
print("soc:", name().decode())
"""


def soc_of(name: str) -> str:
    """CANN's build target for a name such as "ascend310p", "Ascend310P3" or "910B2C"."""
    model = name.strip().lower().removeprefix("ascend")
    for soc in SOCS:
        if re.fullmatch(soc.removeprefix("ascend") + _MODEL, model):
            return soc
    raise VendorError(
        f"ms_cast_v3 has no kernels for the chip {name!r}.",
        f"use one of {', '.join(SOCS)} (model names such as Ascend310P3 and 910B4 work too), "
        'or the CPU kernel: mindspore.set_device("CPU")',
    )


def lacks_bfloat16(soc: str) -> bool:
    """Whether CANN's own operators refuse bfloat16 on this chip."""
    return "bfloat16" not in CHIPS[soc].capabilities


def detect(environment: Mapping[str, str]) -> str | None:
    """This machine's chip, such as "Ascend310P3", or None if it shows none."""
    search = os.pathsep.join([environment.get("PATH", os.defpath), *_DRIVER_FOLDERS])
    smi = shutil.which("npu-smi", path=search)
    found = _SMI_ROW.search(_output([smi, "info"], environment)) if smi else None
    if found is None:
        answer = _output([sys.executable, "-I", "-c", _ASK_RUNTIME], environment)
        found = re.search(r"^soc: Ascend(\S+)", answer, re.MULTILINE)
    return f"Ascend{found[1]}" if found else None


def soc_of_card(model: str) -> str:
    """As `soc_of`, for a name that the driver reported."""
    # To the driver, a 910B with no digit after it is a first-generation 910.
    first_generation = re.match(r"Ascend910B(?!\d)", model)
    return soc_of(f"{model} (first generation)" if first_generation else model)


def _output(command: list[str], environment: Mapping[str, str]) -> str:
    try:
        return subprocess.run(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_QUERY_SECONDS,
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""
