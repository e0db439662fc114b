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


def test_the_check_leaves_no_trace():
    network = seeded(Mixture()).set_train()
    before = [each.asnumpy().copy() for each in network.get_parameters()]

    assert amp.check_float16(network, ms.Tensor(normal(4, 2, 6, 6))).safe
    with pytest.raises(TypeError, match="argument"):
        amp.check_float16(network)

    for each, values in zip(network.get_parameters(), before):
        np.testing.assert_array_equal(each.asnumpy(), values)
    assert not any(cell._forward_hook for _, cell in network.cells_and_names())
    assert (ms.Tensor.astype.__name__, "to" in vars(ms.Tensor)) == ("astype", False)
    assert "MS_JIT" not in os.environ


def test_a_batch_without_floats_is_refused():
    with pytest.raises(ValueError, match="no cell took or returned a float"):
        amp.check_float16(nn.Identity(), ms.Tensor([1, 2]))


class Calls(nn.Cell):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def construct(self, *inputs):
        return self.function(*inputs)


def check(function, *inputs):
    return amp.check_float16(Calls(function), *(ms.Tensor(np.float32(each)) for each in inputs))


def attend(scores, mask):
    return ms.ops.softmax(scores + mask)


@pytest.mark.parametrize("fill", [float(np.finfo(np.float32).min), -65504.0, -1e9, -np.inf])
def test_a_mask_is_no_overflow_however_it_is_made(fill):
    scores, keep = [[3.0, -50.0]], [[1.0, 0.0]]
    made = [
        lambda s, k: attend(s, ms.ops.masked_fill(ms.ops.zeros_like(k), k == 0, fill)),
        lambda s, k: attend(s, ms.ops.where(k > 0, 0.0, ms.Tensor(np.float32(fill)))),
    ]
    if np.isfinite(fill):
        made += [lambda s, k: attend(s, (1 - k) * fill)]
    if fill == -1e9:
        made += [lambda s, k: ms.ops.softmax((s - (1 - k) * -fill) / 8)]
    reports = [check(each, scores, keep) for each in made] + [check(attend, scores, [[0, fill]])]
    assert [(each.safe, each.cells[0].largest) for each in reports] == [(True, 50)] * len(reports)


@pytest.mark.parametrize(
    ("function", "x"),
    [
        (lambda x: x / 1024, [-1e6]),
        (lambda x: x / 2**20, [-1e9, 1e9]),
        (lambda x: ms.ops.exp(x * 60000), [-60000]),
        (lambda x: ms.ops.exp(x * -1e9), [0.5, 3]),
        (lambda x: x @ ms.Tensor([[1e-9]]), [[-1e9]]),
        (lambda x: x * 1e9 / 1e9, [1, 1]),
        (lambda x: (x - 1e9) + 1e9, [1, 2]),
    ],
)
def test_a_huge_negative_value_that_is_no_mask_overflows(function, x):
    assert not check(function, x).safe


def rms_norm(x):
    return x * ms.ops.rsqrt((x * x).mean(-1, True) + 1e-5)


def careful_rms_norm(x):
    wide = x.astype(ms.float32)
    return (wide * ms.ops.rsqrt(wide.pow(2).mean(-1, True) + 1e-5)).to(x.dtype)


def narrows_too_early(x):
    squares = x.float().pow(2)
    return x * ms.ops.rsqrt(squares.astype(x.dtype).mean(-1, True))


def casts_to_its_own_type(x):
    return rms_norm(x.astype(x.dtype))


def narrows_on_the_same_line(x):
    return x * ms.ops.rsqrt(x.float().pow(2).to(x.dtype).mean(-1, True))


def casts_over_several_lines(x):
    wide = ms.ops.cast(
        x,
        ms.float32,
    )
    return rms_norm(wide).to(x.dtype)


WIDE = {"compute_type": ms.float32}


def looks_its_type_up(x):
    return rms_norm(x.astype(WIDE["compute_type"])).type_as(x)


CAREFUL = (careful_rms_norm, casts_over_several_lines, looks_its_type_up)
CARELESS = (rms_norm, narrows_too_early, casts_to_its_own_type, narrows_on_the_same_line)


@pytest.mark.parametrize("norm", [*CAREFUL, *CARELESS])
def test_the_verdict_on_a_norm_is_what_float16_then_does(norm):
    x = np.float32([[24108, 3, -5, 1]])
    in_float16 = norm(ms.Tensor(x.astype(np.float16))).asnumpy()
    works = bool(np.allclose(in_float16, norm(ms.Tensor(x)).asnumpy(), rtol=0.01))

    assert works == (norm in CAREFUL)
    assert check(norm, x).safe == works
    assert amp.check_float16(Calls(norm), ms.Tensor(x.astype(np.float16))).safe == works
    assert amp.check_float16(amp.auto_mixed_precision(Calls(norm), "float16"), ms.Tensor(x)).safe


def test_the_operator_inside_is_named():
    report = check(rms_norm, [[24108, 3, -5, 1]])
    assert report.cells == (amp.CellRange("", np.float32(24108.0**2), overflow=1, vanish=0),)
    assert str(report).endswith("The operator Mul of (network) is a cause.")


def test_a_prepared_network_overflows_only_where_it_is_unprotected():
    x = ms.Tensor([[40960.0, 40960.0]])

    def network(last):
        layer = nn.Dense(2, 2, weight_init="ones", has_bias=False)
        return nn.SequentialCell([layer, Calls(last)])

    def any_product(y):
        return ms.ops.matmul(y, ms.ops.eye(2))

    assert not amp.check_float16(network(ms.ops.relu), x).safe
    for last, safe in (
        (ms.ops.relu, True),
        (any_product, True),
        (lambda y: (-y).half(), False),
    ):
        report = amp.check_float16(amp.auto_mixed_precision(network(last), "float16"), x)
        assert (report.safe, report.cells[0].largest) == (safe, 81920)
