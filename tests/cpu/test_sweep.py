"""The exhaustive sweep's oracle agrees with the reference, and its command runs."""

import runpy
import subprocess
import sys

import numpy as np
import pytest

from tests.cpu import toolchains
from tests.support import inputs, reference
from tests.support.spec import ALL_PAIRS, TYPES

SCRIPT = toolchains.ROOT / "scripts" / "sweep.py"
SWEEP = runpy.run_path(str(SCRIPT))
BLOCK = 2048


def block_starts(src):
    """Blocks across each place where results change their kind, and some at random."""
    shift = 8 * TYPES[src].bytes - 32
    if TYPES[src].is_float:
        powers = [2.0**power for power in (-149, -126, -25, -24, -14, -1, 0, 7, 8, 15, 23, 31, 63)]
        places = inputs.bits_of([*powers, 2.5, 65520, 3.3961775e38, 3.4028235e38, np.inf], src)
        places = places.astype(np.int64) >> shift
        places = np.concatenate([places, places | 0x80000000])
    else:
        values = [0, 2049, 32768, 65520, 2**24, 0x0102FFFF, 2**31 - 1]
        places = inputs.bits_of([*values, *(-value for value in values)], src)
    places = np.concatenate([places, np.random.default_rng(0).integers(0, 2**32, 8)])
    sign = places & 2**31  # A block keeps to one sign.
    upper = sign + np.clip(places - sign - BLOCK // 2, 0, 2**31 - BLOCK)
    lower = np.resize([0, 1, 0x10000000], upper.size) if shift else 0
    return (upper << shift | lower).astype(reference.bits_type(src))


@pytest.mark.parametrize(("src", "dst"), [p for p in ALL_PAIRS if p[0] in SWEEP["SOURCES"]])
def test_the_oracle_agrees_with_the_reference(src, dst):
    starts, command = block_starts(src), toolchains.HOST.command("sweep")
    steps = (np.arange(BLOCK) << 8 * starts.itemsize - 32).astype(starts.dtype)
    x = (starts[:, None] + steps).ravel()
    cases = [case for case in SWEEP["all_cases"]() if case[:2] == (src, dst)]
    assert len(cases) >= 2
    for case in cases:
        printed = subprocess.check_output([*command, "print", *case.arguments(), *map(str, starts)])
        got = np.frombuffer(printed, reference.bits_type(dst))
        reference.assert_same_bits(got, reference.cast(x, *case), dst, x)


def test_a_thinned_sweep_passes():
    printed = subprocess.check_output([sys.executable, SCRIPT, "--stride", "8191"], text=True)
    assert printed.count(f"{257 * BLOCK} patterns right") == len(SWEEP["all_cases"]())
