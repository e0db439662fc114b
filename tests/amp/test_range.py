"""check_float16's report."""

import os

import mindspore as ms
import numpy as np
import pytest
from mindspore import nn

from ms_cast_v3 import amp
from tests.amp.networks import MODES, Mixture, in_mode, normal, seeded


class Scale(nn.Cell):
    def __init__(self, factor):
        super().__init__()
        self.factor = factor

    def construct(self, x):
        return x * self.factor


class Chain(nn.Cell):
    def __init__(self):
        super().__init__()
        self.up, self.down, self.unused = Scale(2.0**10), Scale(2.0**-36), Scale(1.0)

    @ms.jit
    def construct(self, x, *, mask=None):
        return {"y": self.down(self.up(x))}


@pytest.mark.parametrize("mode", MODES)
def test_each_cell_gets_its_largest_value_and_its_shares(mode):
    x = ms.Tensor([0.0, 1.0, 63.98, -64.0])  # 65515.5 rounds down to 65504; -65536 overflows.
    with in_mode(mode):
        report = amp.check_float16(Chain(), x)

    assert report.cells == (
        amp.CellRange("up", 65536, overflow=1 / 8, vanish=0),
        amp.CellRange("down", 65536, overflow=1 / 8, vanish=1 / 8),
        amp.CellRange("", 64, overflow=0, vanish=1 / 8),
    )
    assert not report.safe
    assert str(report).splitlines()[0] == "float16 overflows on this batch, first at up."
    assert str(report).splitlines()[2].split() == ["up", "65536", "12.5%", "0%"]


@pytest.mark.parametrize(("value", "safe"), [(-np.inf, True), (np.inf, False), (np.nan, False)])
def test_only_a_mask_may_be_infinite(value, safe):
    report = amp.check_float16(Chain(), ms.Tensor([1.0]), mask=[ms.Tensor([value], ms.float32)])
    assert report.safe == safe


def test_an_overflow_shows_in_a_network_that_computes_in_float16():
    layer = nn.Dense(2, 1, weight_init="ones", has_bias=False)
    network = amp.auto_mixed_precision(nn.SequentialCell([layer]), "float16")
    report = amp.check_float16(network, ms.Tensor([[40960.0, 40960.0]]))
    assert [(cell.name, cell.overflow) for cell in report.cells] == [("0", 1 / 3), ("", 1 / 3)]


def test_the_check_leaves_no_trace():
    network = seeded(Mixture()).set_train()
    before = [each.asnumpy().copy() for each in network.get_parameters()]

    assert amp.check_float16(network, ms.Tensor(normal(4, 2, 6, 6))).safe
    with pytest.raises(TypeError, match="argument"):
        amp.check_float16(network)

    for each, values in zip(network.get_parameters(), before):
        np.testing.assert_array_equal(each.asnumpy(), values)
    assert not any(cell._forward_hook for _, cell in network.cells_and_names())
    assert "MS_JIT" not in os.environ


def test_a_batch_without_floats_is_refused():
    with pytest.raises(ValueError, match="no cell took or returned a float"):
        amp.check_float16(nn.Identity(), ms.Tensor([1, 2]))
