"""The exhaustive sweep's oracle agrees with the reference, and its command runs."""

import runpy
import subprocess
import sys

import numpy as np
import pytest

from ms_cast_v3._core.table import CAST_TYPES
from tests.cpu import toolchains
from tests.support import inputs, reference

SCRIPT = toolchains.ROOT / "scripts" / "sweep.py"
SWEEP = runpy.run_path(str(SCRIPT))
BLOCK = 2048


def block_starts(src):
    """Blocks across each place where results change their kind, and some at random."""
    if src == "float32":
        powers = [2.0**power for power in (-149, -126, -25, -24, -14, -1, 0, 7, 8, 15, 23, 31, 63)]
        places = inputs.bits_of([*powers, 2.5, 65520, 3.3961775e38, np.inf], src)
        places = np.concatenate([places, places | 0x80000000])
    else:
        values = [0, 2049, 32768, 65520, 2**24, 0x0102FFFF, 2**31 - 1]
        places = inputs.bits_of([*values, *(-value for value in values)], src)
    places = np.concatenate([places, np.random.default_rng(0).integers(0, 2**32, 8)])
    sign = places & 2**31  # A block keeps to one sign.
    return sign + np.clip(places - sign - BLOCK // 2, 0, 2**31 - BLOCK)


@pytest.mark.parametrize("dst", CAST_TYPES)
@pytest.mark.parametrize("src", SWEEP["SOURCES"])
def test_the_oracle_agrees_with_the_reference(src, dst):
    starts, command = block_starts(src), toolchains.HOST.command("sweep")
    x = (starts[:, None] + np.arange(BLOCK)).astype(np.uint32).ravel()
    cases = [case for case in SWEEP["all_cases"]() if case[:2] == (src, dst)]
    assert len(cases) >= 2
    for case in cases:
        printed = subprocess.check_output([*command, "print", *case.arguments(), *map(str, starts)])
        got = np.frombuffer(printed, reference.bits_type(dst))
        reference.assert_same_bits(got, reference.cast(x, *case), dst, x)


def test_a_thinned_sweep_passes():
    printed = subprocess.check_output([sys.executable, SCRIPT, "--stride", "8191"], text=True)
    assert printed.count(f"{257 * BLOCK} patterns right") == len(SWEEP["all_cases"]())
