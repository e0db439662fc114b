"""The cost model, against figures worked out from its rules, and the tool that reports it."""

import csv
import itertools
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from ms_cast_v3._core.table import PAIRS, TYPES
from simulator import CostModel
from simulator.build import REPOSITORY
from tests.simulator.probes import B910, P310, Probes
from tests.support.spec import FLOATS

# The rules one at a time: this model leaves out the three that have their own tests.
BARE = CostModel(start_cycles=0, drain_cycles=0, conflict_cycles=0, dma_latency_cycles=0)
BYTES = 17 * 32 * 100
TRANSFER = BYTES / 17
# `choice` adds the instruction under test.
SET_UP = "auto a = Zeros<float>(8192), b = Zeros<float>(8192); uint64_t kept; (void)kept, (void)b;"
ROWS = "uint64_t to[16], from[16]; for (int i = 0; i < 16; ++i) "
ROWS += "to[i] = b[8 * i].GetPhyAddr(), from[i] = a[8 * i].GetPhyAddr();"

# The call: its repeats and its vector cycles.
INSTRUCTIONS = {
    "Add(b, a, a, 6400)": (100, 100),
    "Add(b, a, a, 6401)": (101, 101),
    "Add(b, a, a, 1, 7, {})": (7, 7),
    "Adds(As<i16>(b), As<i16>(a), i16{1}, 6400)": (50, 50),
    "Cast(b, As<half>(a), RoundMode::CAST_NONE, 6400)": (100, 100),
    "Cast(As<half>(b), a, RoundMode::CAST_NONE, 6400)": (100, 100),
    "CompareScalar(As<uint8_t>(b), a, 1.0f, CMPMODE::LT, 6400)": (100, 100),
    "Div(b, a, a, 6400)": (100, 200),
    "Div(As<half>(b), As<half>(a), As<half>(a), 6400)": (50, 200),
    "MulAddDst(b, a, a, 6400)": (100, 200),
    "GatherMask(b, a, 1, false, 0, {1, 100, 8, 0}, kept); ResetMask()": (100, 200),
    "Gather(b, a, As<uint32_t>(a), 0, 6400)": (100, 1300),
    "Gather(As<i16>(b), As<i16>(a), As<uint32_t>(a), 0, 6400)": (50, 1300),
    f"{ROWS} TransDataTo5HD<float>(to, from, {{false, false, 50, 16, 16}})": (100, 100),
}

BUFFERS = f"constexpr int n = {BYTES // 2}; auto a = Zeros(n), b = Zeros(n); (void)a, (void)b;"
COPY_IN, COPY_OUT = "DataCopy(a, In(), n);", "DataCopy(Out(), b, n);"
LONG_FILL = "Duplicate(b, i16{0}, 128 * 200);"

# The calls, and the cycles that they take.
TIMELINES = {
    "a copy": (COPY_IN, 100 + TRANSFER),
    "reads and writes share DDR": (COPY_IN + COPY_OUT, 100 + 2 * TRANSFER),
    "computing hides under a copy": (COPY_IN + LONG_FILL, 100 + TRANSFER),
    "an event serialises": (f"{COPY_IN} Sync<HardEvent::MTE2_V>(); {LONG_FILL}", 300 + TRANSFER),
    "the scalar unit waits": (f"{COPY_IN} Sync<HardEvent::MTE2_S>(); {LONG_FILL}", 400 + TRANSFER),
    "short calls are bound by issue": ("Duplicate(a, i16{0}, 128);" + LONG_FILL, 400),
    "issue hides under long calls": (f"{LONG_FILL} PipeBarrier<PIPE_V>(); {LONG_FILL}", 500),
    # The write waits until cycle 3100. The read, issued later, uses DDR before and after it.
    "a later copy fills DDR's idle time": (
        f"""for (int i = 0; i < 15; ++i) {{ {LONG_FILL} PipeBarrier<PIPE_V>(); }}
        Sync<HardEvent::V_MTE3>(); {COPY_OUT} {COPY_IN}""",
        15 * 102 + 4 + 200 + 2 * TRANSFER,
    ),
}

WAIT_AND_FILL = TIMELINES["an event serialises"][0]
TWO_READS = COPY_IN + "DataCopy(b, In(), n);"
ORDERED_READS = f"{COPY_IN} PipeBarrier<PIPE_MTE2>(); {COPY_IN}"
# A constant's new value, the calls, and the cycles that they then take.
CONSTANTS = [
    ({"call_cycles": 250}, COPY_IN, 250 + TRANSFER),
    ({"start_cycles": 14, "drain_cycles": 18}, WAIT_AND_FILL, 332 + TRANSFER),
    ({"repeat_cycles": 3}, WAIT_AND_FILL, 700 + TRANSFER),
    ({"dma_latency_cycles": 500}, WAIT_AND_FILL, 800 + TRANSFER),
    ({"dma_latency_cycles": 500}, TWO_READS, 600 + 2 * TRANSFER),
    ({"dma_latency_cycles": 500}, ORDERED_READS, 1100 + 2 * TRANSFER),
    ({"bytes_per_cycle": 34}, COPY_IN, 100 + TRANSFER / 2),
    ({"duplex": 1}, COPY_IN + COPY_OUT, 200 + TRANSFER),
]

WHOLE_UB = "auto ub = Zeros<float>(0x28000 / 4); (void)ub;"
ONE_ROW = "uint64_t to[16], from[16]; for (int i = 0; i < 16; ++i) "
ONE_ROW += "to[i] = ub[0x4000 + 8 * i].GetPhyAddr(), from[i] = ub.GetPhyAddr();"


def add_at(src0, src1, dst, strides="1, 1, 1, 8, 8, 8", repeats=64):
    return f"Add(ub[{dst} / 4], ub[{src0} / 4], ub[{src1} / 4], 64, {repeats}, {{{strides}}})"


# The call and its extra turns. The first eight are the scenarios of the vendor's example
# bank_conflict_ub, which measures no loss in just those that have none here.
BANKS = {
    add_at(0, 0x10100, 0x20000): 0,
    add_at(0, 0x4000, 0x10000): 64,
    add_at(0, 0x10000, 0x14100): 64,
    add_at(0, 0x10100, 0x4000): 0,
    add_at(0, 0x10100, 0x4020): 63,
    add_at(0, 0x10100, 0x10100): 0,
    add_at(0, 0x10100, 0x10100, "1, 0, 1, 8, 1, 8"): 32,
    add_at(0, 0x10100, 0x10100, "1, 0, 1, 8, 8, 8"): 0,
    # Its guide: a block stride of 16 takes 8 turns, and one of 8 takes 4.
    add_at(0, 0x100, 0x10000, "16, 1, 1, 8, 8, 8", 1): 7,
    add_at(0, 0x20, 0x10000, "1, 8, 8, 8, 8, 8", 1): 3,
    # Only a block stride of 0 is known to share a reading.
    add_at(0, 0, 0x10000): 64,
    f"{ONE_ROW} TransDataTo5HD<float>(to, from, {{false, false, 4, 16, 1}})": 4 * 14,
}


def optional(set_up, calls):
    return f"{set_up} if (choice) {{ {calls}; }}"


PROBES = Probes(
    [optional(SET_UP, call) for call in INSTRUCTIONS]
    + [optional(BUFFERS, calls) for calls, _ in TIMELINES.values()]
    + [optional(BUFFERS, calls) for _, calls, _ in CONSTANTS]
    + [optional(WHOLE_UB, call) for call in BANKS]
)


def added(field, set_up, calls, soc=P310, model=BARE):
    x, snippet = np.zeros(BYTES, np.uint8), optional(set_up, calls)
    before, after = (
        getattr(PROBES.run(snippet, soc, x, BYTES, choice=choice, model=model).cost, field)
        for choice in (0, 1)
    )
    return after - before


@pytest.mark.parametrize("call", INSTRUCTIONS)
def test_repeats_and_vector_cycles(call):
    assert added("repeats", SET_UP, call) == INSTRUCTIONS[call][0]
    assert added("vector_cycles", SET_UP, call) == INSTRUCTIONS[call][1]
    assert added("issue_cycles", SET_UP, call) == 100 + 2 * call.count("ResetMask")


@pytest.mark.parametrize("case", TIMELINES)
def test_timeline(case):
    calls, cycles = TIMELINES[case]
    assert added("cycles", BUFFERS, calls) == pytest.approx(cycles)


@pytest.mark.parametrize(("constants", "calls", "cycles"), CONSTANTS)
def test_each_constant_acts(constants, calls, cycles):
    model = replace(BARE, **constants)
    assert added("cycles", BUFFERS, calls, model=model) == pytest.approx(cycles)


@pytest.mark.parametrize("call", BANKS)
def test_bank_conflicts_follow_the_addresses(call):
    model = replace(BARE, conflict_cycles=0.5)
    assert added("conflicts", WHOLE_UB, call, B910, model) == BANKS[call]
    repeats = added("repeats", WHOLE_UB, call, B910, model)
    assert added("vector_cycles", WHOLE_UB, call, B910, model) == repeats + BANKS[call] / 2


def test_the_910b_has_its_own_ddr_rate():
    assert added("ddr_cycles", BUFFERS, COPY_IN, B910) == BYTES / 32


def run_tool(*arguments, cwd, scalar_cycles=0):
    """Scalar work is left out unless it is asked for, since it needs a build of each pair."""
    command = [sys.executable, REPOSITORY / "scripts" / "device_cost.py", *arguments]
    command += ["--scalar-cycles", str(scalar_cycles)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)


@pytest.mark.parametrize("scalar_cycles", [0, 1], ids=["bare", "with_scalar_work"])
def test_cast_runs_at_the_modelled_memory_limit(scalar_cycles, tmp_path):
    done = run_tool("--csv", cwd=tmp_path, scalar_cycles=scalar_cycles)
    assert done.returncode == 0, done.stderr
    header, *rows = csv.reader(done.stdout.splitlines())
    assert header == ["src", "dst", "repeats_per_1024", "cycles_per_1024", "limit_per_1024"]
    figures = {(src, dst): tuple(map(float, rest)) for src, dst, *rest in rows}
    assert len(figures) == 72
    for (src, dst), (_, cycles, limit) in figures.items():
        assert limit == pytest.approx(1024 * (TYPES[src].bytes + TYPES[dst].bytes) / 17, abs=0.01)
        assert limit <= cycles <= (1.2 if {src, dst} <= set(FLOATS) else 1.5) * limit, (src, dst)
    assert np.mean([np.log(cycles / limit) for _, cycles, limit in figures.values()]) <= np.log(
        1.05
    )
    assert sum(figures[pair][0] for pair in itertools.permutations(FLOATS, 2)) <= 1000
    assert sum(figures[pair][0] for pair, group in PAIRS.items() if group == "base") <= 4200


@pytest.mark.parametrize(
    ("arguments", "geomean", "worst"),
    [(("--elements", "65536"), 2, 4), (("--soc", B910), 1.15, 2)],
    ids=["small tensors", "the 910B"],
)
def test_cast_stays_near_it(arguments, geomean, worst, tmp_path):
    _, *rows = csv.reader(run_tool("--csv", *arguments, cwd=tmp_path).stdout.splitlines())
    ratios = [float(cycles) / float(limit) for *_, cycles, limit in rows]
    assert np.exp(np.mean(np.log(ratios))) <= geomean
    assert max(ratios) <= worst


def test_options_reach_the_kernel(tmp_path):
    pair = ("--csv", "--src", "float32", "--dst", "int8")
    options = [(), ("--saturate",), ("--round-mode", "ceil"), ("--soc", B910)]
    options += [("--elements", "4096"), ("--call-cycles", "250")]
    outputs = [run_tool(*pair, *extra, cwd=tmp_path).stdout.splitlines() for extra in options]
    assert len({row for _, row in outputs}) == len(options)


def test_a_filter_that_leaves_no_pair_is_refused(tmp_path):
    done = run_tool("--src", "float32", "--dst", "int8", "--round-mode", "odd", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert "no pair" in done.stderr


def test_the_tables_set_a_pair_beside_upstream(tmp_path):
    pair = ("--src", "int16", "--dst", "float16")
    assert "| int16 | float16 | 8 | 104 |" in run_tool(*pair, cwd=tmp_path).stdout
    assert re.search(r"Cast +[\d.]+ +8\.00", run_tool(*pair, "--calls", cwd=tmp_path).stdout)
    assert "| ascend310p | default | yes | 1 |" in run_tool(*pair, "--summary", cwd=tmp_path).stdout
