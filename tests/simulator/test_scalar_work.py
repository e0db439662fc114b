"""What the counted build charges for small loops, against counts made by hand."""

import functools

import numpy as np
import pytest

from simulator import Chip, CostModel, Tiling, Violation
from simulator.cost_model import DIVISION_OPERATIONS
from simulator.scalar_work import compile_counted
from tests.simulator.probes import P310, entry_of

TURNS = 1000
LOOP = 3  # An addition, a comparison and a branch.

# A loop's body, and its operations.
BODIES = {
    "a.SetValue(0, i);": 0,
    "a.SetValue(0, i * i ^ turns);": 2,
    "a.SetValue(0, turns * turns + 5);": 0,
    "a.SetValue(0, turns / (i + 1));": DIVISION_OPERATIONS,
    # The index, its address, a load, an addition and a store.
    "a.SetValue(0, table[i & 7] += i);": 5,
    "Adds(As<i16>(a), As<i16>(As<float>(a)), i16{1}, 16); Drain();": 0,
    "Wrapper{a, 8}.Fill(i); Drain();": 0,
}
SET_UP = """
struct Wrapper {
  LocalTensor<i32> tensor;
  int lanes;
  void Fill(int value) const { Duplicate(tensor, value, lanes); }
};
struct Data { int body, turns; };
REGISTER_TILING_DEFAULT(Data); GET_TILING_DATA(data, tiling);
TPipe pipe; auto a = Zeros<i32>(); int table[8] = {}; const int turns = data.turns;
if (data.body < 0) a.GetValue(1000);
"""


@functools.cache
def library():
    loops = (
        f"if (data.body == {index}) for (int i = 0; i < turns; ++i) {{ {body} }}"
        for index, body in enumerate(BODIES)
    )
    return compile_counted(entry_of("\n".join([SET_UP, *loops])), P310, 0)


def cycles(body, turns, scalar_cycles=1):
    model = CostModel(call_cycles=0, instruction_cycles=0, scalar_cycles=scalar_cycles)
    tiling = Tiling(1, data=np.int32([body, turns]).tobytes())
    x = np.zeros(1, np.uint8)
    launch = Chip(P310, model=model).launch(library(), tiling, [(x, "uint8")], ((1,), "uint8"))
    return launch.cost.issue_cycles


@pytest.mark.parametrize("body", BODIES)
def test_a_loop_costs_its_own_operations(body):
    index = list(BODIES).index(body)
    assert cycles(index, 2 * TURNS) - cycles(index, TURNS) == TURNS * (LOOP + BODIES[body])


def test_the_constant_acts():
    assert cycles(0, 2 * TURNS, 2.5) - cycles(0, TURNS, 2.5) == 2.5 * TURNS * LOOP


def test_the_rules_still_hold():
    with pytest.raises(Violation, match=r"^GetValue"):
        cycles(-1, 0)


def test_a_model_chooses_the_counted_build():
    x = np.arange(-100, 100, dtype=np.int16)
    plain, counted = (
        Chip(P310, model=model).run("CastV3", [(x, "int16")], (x.shape, "float16"))
        for model in (None, CostModel())
    )
    assert np.array_equal(counted.bits.view(np.float16), x)
    assert counted.cost.by_call == plain.cost.by_call
    assert counted.cost.issue_cycles > plain.cost.issue_cycles
