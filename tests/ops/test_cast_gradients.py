"""The gradient of cast_v3, in every execution mode."""

from itertools import product

import mindspore as ms
import numpy as np
import pytest

from ms_cast_v3 import CastV3, cast_v3, fmod, scaled_cast
from ms_cast_v3._mindspore import memory
from ms_cast_v3._mindspore import operator as operator_module
from ms_cast_v3._mindspore.tensors import MS_TYPES, to_bits, to_tensor
from tests.support import inputs, reference
from tests.support.modes import FunctionCell, pullback, run
from tests.support.spec import FLOATS, ROUND_MODES
from tests.support.tensors import assert_tensor, tensor_of, values


@pytest.mark.parametrize(
    ("src", "dst"),
    [*product(FLOATS, FLOATS), ("float64", "bfloat16"), ("float16", "float64")],
)
def test_between_floats_the_gradient_is_cast_back(mode, src, dst):
    dout = inputs.edges(dst)[:: 23 if dst == "float64" else 1]
    x = to_tensor(inputs.draws(src, 0, dout.size), src)

    def forward(x):
        return cast_v3(x, dst, "floor")

    (gradient,) = run(mode, pullback(forward), x, to_tensor(dout, dst))
    assert_tensor(gradient, reference.cast(dout, dst, src), src, dout)


@pytest.mark.parametrize("saturate", [False, True])
@pytest.mark.parametrize("through", ["int32", "uint8", "bool"])
def test_none_flows_through_an_integer_or_bool(mode, through, saturate):
    def forward(x):
        return cast_v3(cast_v3(x, through, saturate=saturate), "bfloat16", saturate=saturate)

    x = tensor_of([1.5, 2, 3], "bfloat16")
    (gradient,) = run(mode, pullback(forward), x, x)
    assert_tensor(gradient, np.zeros(3, np.uint16), "bfloat16")


def _overflows(bits, src, dst, round_mode):
    """Whether rounding with no limit on the exponent would leave the range of `dst`."""
    halved = inputs.values_of(bits, src).astype(np.float64) / 2
    rounded = reference.cast(halved.view(np.uint64), "float64", dst, round_mode)
    largest = np.array(reference.float_format(dst).infinity - 1, rounded.dtype)
    return abs(inputs.values_of(rounded, dst)) > inputs.values_of(largest, dst) / 2


@pytest.mark.parametrize("mode", ["pynative", "graph"])
@pytest.mark.parametrize(
    ("src", "dst", "round_mode"),
    [
        *(("float32", dst, each) for dst in ("float16", "bfloat16") for each in ROUND_MODES),
        ("bfloat16", "float16", None),
        ("float16", "bfloat16", None),
        ("float16", "float32", "ceil"),
        ("float32", "float32", "floor"),
    ],
)
def test_the_gradient_is_zero_exactly_where_saturation_clamped(mode, src, dst, round_mode):
    x = inputs.edges(src)
    dout = inputs.bits_of(np.full(x.size, 3.0), dst)
    operator = CastV3(dst, round_mode, saturate=True)

    def forward(x):
        return operator(x)

    (gradient,) = run(mode, pullback(forward), to_tensor(x, src), to_tensor(dout, dst))
    with np.errstate(invalid="ignore"):
        clamped = _overflows(x, src, dst, round_mode)
    assert 0 < clamped.sum() < x.size
    assert_tensor(gradient, inputs.bits_of(np.where(clamped, 0, 3.0), src), src, x)


@pytest.mark.cpu_only
def test_saturation_is_judged_and_the_gradient_rounded_in_float64(mode):
    def forward(x, y):
        return cast_v3(x, "float32", saturate=True), cast_v3(y, "float64", saturate=True)

    halfway = 2.0**128 - 2.0**103
    x = tensor_of([np.nextafter(halfway, 0), halfway, -1e300], "float64")
    y = tensor_of([1, np.inf], "float16")
    douts = tensor_of([3] * 3, "float32"), tensor_of([1 + 2**-11 + 2**-40] * 2, "float64")
    dx, dy = run(mode, pullback(forward), x, y, douts)
    assert (values(dx), values(dy)) == ([3, 0, 0], [1 + 2**-10, 0])


def test_an_infinite_gradient_is_dropped_where_clamped_and_kept_elsewhere(mode):
    def forward(x):
        return cast_v3(x, "float16", saturate=True)

    x, dout = tensor_of([1e6, 1], "float32"), tensor_of([np.inf, np.inf], "float16")
    assert values(run(mode, pullback(forward), x, dout)[0]) == [0, np.inf]


@pytest.mark.cpu_only
@pytest.mark.parametrize("saturate", [False, True])
def test_second_order(second_order_mode, saturate):
    def cube(x):
        y = cast_v3(cast_v3(x, "bfloat16", saturate=saturate), "float32")
        return y * y * y

    def second(x):
        return ms.grad(ms.grad(cube))(x)

    assert values(run(second_order_mode, second, tensor_of([1, -2, 4], "float32"))) == [6, -12, 24]


@pytest.mark.cpu_only
@pytest.mark.parametrize(("saturate", "expected"), [(False, [0.5, 3]), (True, [0.5, 0])])
def test_jvp(mode, saturate, expected):
    def forward(x):
        return cast_v3(x, "float16", saturate=saturate)

    def tangent(x, v):
        return ms.jvp(forward, x, v)[1]

    result = run(mode, tangent, tensor_of([1, 1e6], "float32"), tensor_of([0.5, 3], "float32"))
    assert result.dtype == MS_TYPES["float16"]
    assert values(result) == expected


@pytest.mark.cpu_only
def test_a_bfloat16_parameter_gets_a_bfloat16_gradient(mode):
    weight = ms.Parameter(tensor_of([1, 2], "bfloat16"), name="weight")

    def loss(x):
        return (cast_v3(weight, "float32") * x).sum()

    def gradient(x):
        return ms.grad(loss, None, weight)(x)

    x = tensor_of([0.1, 1e-3], "float32")
    expected = reference.cast(to_bits(x), "float32", "bfloat16")
    assert_tensor(run(mode, gradient, x), expected, "bfloat16")


@pytest.mark.parametrize("lacking", ["Function", "data_ptr"])
def test_the_public_routes_serve_a_mindspore_that_lacks_an_internal(lacking, monkeypatch):
    if lacking == "Function":
        monkeypatch.setattr(operator_module, "_CAN_RECORD", False)
    else:
        monkeypatch.setattr(memory, "DATA_PTR_IS_EXACT", False)
    x = tensor_of([[0, 5], [0, 1e6]], "float32")[:, 1]
    assert values(_through_every_operator(x))[0] == 3
    assert values(pullback(_through_every_operator)(x, tensor_of([3, 3], "float32"))[0]) == [6, 0]


def _through_every_operator(x):
    y = scaled_cast(cast_v3(x, "float16", saturate=True), 2, "bfloat16")
    return fmod(cast_v3(y, "float32"), tensor_of(7, "float32"))


@pytest.mark.parametrize("reentrant", [True, False])
@pytest.mark.usefixtures("after_2_7")
def test_recomputation(reentrant):
    def forward(x):
        return ms.recompute(FunctionCell(_through_every_operator), x, use_reentrant=reentrant)

    x = tensor_of([1, 1e6], "float32")
    assert values(pullback(forward)(x, tensor_of([3, 3], "float32"))[0]) == [6, 0]


@pytest.mark.usefixtures("after_2_7")
def test_a_result_may_be_changed_in_place_but_a_clamped_input_may_not():
    def forward(x, saturate):
        x = x * 1
        y = cast_v3(x, "float32", saturate=saturate)
        x.copy_(y)
        return y

    x = tensor_of([1], "float32")
    assert values(pullback(lambda x: forward(x, False))(x, x)[0]) == [1]
    with pytest.raises(RuntimeError, match=r"inplace|in-place"):
        pullback(lambda x: forward(x, True))(x, x)[0].asnumpy()


@pytest.mark.usefixtures("after_2_7")
def test_a_plain_cast_keeps_no_tensor_for_the_backward_pass():
    kept = []

    def forward(x):
        with ms.saved_tensors_hooks(
            lambda each: kept.append(each.shape) or each, lambda each: each
        ):
            return scaled_cast(cast_v3(x, "float16"), 2, "float32")

    x = tensor_of([1, 2], "float32")
    assert values(pullback(forward)(x, x)[0]) == [2, 4]
    assert kept == [()]  # The scale.
