"""The gradients of fmod and fmod_, in every execution mode."""

import mindspore as ms
import numpy as np
import pytest

from ms_cast_v3 import cast_v3, fmod, fmod_
from ms_cast_v3._mindspore.internals import device_target
from ms_cast_v3._mindspore.tensors import to_tensor
from tests.support import inputs, reference
from tests.support.modes import FunctionCell, graph_mode, pullback, run
from tests.support.tensors import assert_tensor, tensor_of, values

X = np.array([[7, -7.5, 1], [20, 9, -11]])
DOUT = np.array([[1, 2, 3], [4, 5, 6]])


def _divisor_gradient(other):
    other = np.array(other)
    terms = -DOUT * np.trunc(X / other)
    padded = (1,) * (X.ndim - other.ndim) + other.shape
    return terms.sum(tuple(np.flatnonzero(np.equal(padded, 1)))).reshape(other.shape).tolist()


@pytest.mark.parametrize(
    "other",
    [[[2, 2, 2], [3, -4, 5]], [2, -4, 3], [[2], [-3]], 3],
    ids=["same", "row", "column", "0-d"],
)
def test_the_divisor_gradient_is_summed_over_broadcast_axes(mode, other):
    operands = (tensor_of(each, "float32") for each in (X, other, DOUT))
    dx, dother = run(mode, pullback(fmod), *operands)
    assert values(dx) == DOUT.tolist()
    assert values(dother) == _divisor_gradient(other)


@pytest.mark.parametrize(
    ("dtype", "other_type", "result_type"),
    [
        ("bfloat16", "bfloat16", "bfloat16"),
        ("float16", "bfloat16", "float32"),
        ("float64", "float16", "float64"),
    ],
)
def test_each_gradient_has_its_operand_s_type(mode, dtype, other_type, result_type):
    operands = tensor_of(X, dtype), tensor_of([2, -4, 3], other_type), tensor_of(DOUT, result_type)
    dx, dother = run(mode, pullback(fmod), *operands)
    assert_tensor(dx, inputs.bits_of(DOUT, dtype), dtype)
    assert_tensor(dother, inputs.bits_of(_divisor_gradient([2, -4, 3]), other_type), other_type)


def test_the_quotient_is_the_one_that_the_remainder_used(mode):
    # In float32, 0.84 / 0.02 rounds up to 42, yet the divisor fits only 41 times.
    operands = (tensor_of(each, "float32") for each in ([0.84, 5], [0.02, np.inf], [1, 1]))
    assert values(run(mode, pullback(fmod), *operands)[1]) == [-41, 0]


def test_a_scalar_divisor(mode):
    def forward(x):
        return fmod(x, 2.5)

    (dx,) = run(mode, pullback(forward), tensor_of(X, "bfloat16"), tensor_of(DOUT, "bfloat16"))
    assert values(dx) == DOUT.tolist()


def test_none_flows_through_integers(mode):
    def forward(x):
        whole = cast_v3(x, "int32")
        return cast_v3(fmod(fmod(whole, 7), whole), "float32")

    (dx,) = run(mode, pullback(forward), tensor_of(X, "float32"), tensor_of(DOUT, "float32"))
    assert values(dx) == np.zeros_like(X).tolist()


def test_in_place_gradients_use_x_as_it_was(mode):
    def forward(x, other):
        return fmod_(fmod_(x * 1, 100), other)

    operands = (tensor_of(each, "float32") for each in (X, [2, -4, 3], DOUT))
    dx, dother = run(mode, pullback(forward), *operands)
    assert values(dx) == DOUT.tolist()
    assert values(dother) == _divisor_gradient([2, -4, 3])


def test_in_place_gradients_with_the_divisor_inside_x(mode):
    def forward(x):
        y = x * 1
        return fmod_(y, y[0])

    x, dout = tensor_of([[2], [7]], "float32"), tensor_of([[1], [10]], "float32")
    assert values(run(mode, pullback(forward), x, dout)[0]) == [[-30], [10]]


def test_in_place_gradients_through_a_view_of_x(mode):
    if device_target() == "CPU":
        pytest.skip("MindSpore's CPU target cannot differentiate a change made through a view")

    def forward(x, other):
        y = x * 1
        fmod_(ms.mint.select(y, 0, 1), other)  # In a graph, y[1] would be a copy.
        return y

    x, dout = tensor_of([[2], [7]], "float32"), tensor_of([[1], [10]], "float32")
    gradients = run(mode, pullback(forward), x, tensor_of([2], "float32"), dout)
    assert [values(each) for each in gradients] == [[[1], [10]], [-30]]


@pytest.mark.cpu_only
def test_in_place_gradients_through_a_compiled_function():
    @ms.jit
    def forward(x, other):
        return fmod_(x * 1, other)

    operands = (tensor_of(each, "float32") for each in (X, [2, -4, 3], DOUT))
    assert values(pullback(forward)(*operands)[1]) == _divisor_gradient([2, -4, 3])


@pytest.mark.cpu_only
@pytest.mark.parametrize("row", [0, 1])
def test_a_change_through_a_view_is_refused_rather_than_differentiated_wrongly(row):
    def forward(x):
        y = x * 1
        with pytest.raises(ValueError, match="cannot differentiate a change made through a view"):
            fmod_(y[row], 4)
        assert values(y) == X.tolist()
        return y

    ms.grad(forward)(tensor_of(X, "float32"))


@pytest.mark.parametrize("dtype", ["int8", "int64", "float16", "bfloat16", "float32", "float64"])
def test_in_place_results_stay_exact_while_gradients_are_recorded(dtype):
    x, other = inputs.fmod_operands(dtype)
    tensor = to_tensor(x, dtype)

    def forward(unrelated):
        fmod_(tensor, to_tensor(other, dtype))
        return unrelated

    pullback(forward)(tensor_of([1], "float32"), tensor_of([1], "float32"))
    assert_tensor(tensor, reference.fmod(x, other, dtype), dtype, x, other)


@pytest.mark.cpu_only
def test_second_order(second_order_mode):
    def square(other, x):
        remainder = fmod(x, other)
        return remainder * remainder

    def second(other, x):
        return ms.grad(ms.grad(square))(other, x)

    # (7 - 3 other)^2 has the second derivative 18.
    assert values(
        run(second_order_mode, second, tensor_of([2], "float32"), tensor_of([7], "float32"))
    ) == [18]


@pytest.mark.cpu_only
@pytest.mark.parametrize("shape", [[None, None], None], ids=["shape", "rank"])
def test_dynamic_inputs(shape):
    def loss(x, other, dout):
        return (fmod(x, other) * dout).sum()

    with graph_mode():
        cell = FunctionCell(ms.grad(loss, 1))
        cell.set_inputs(*(ms.Tensor(shape=shape, dtype=ms.float32) for _ in range(3)))
        for other in ([[2, -4, 3]], [[2], [-3]], [[2, 2, 2], [3, -4, 5]]):
            dother = cell(*(tensor_of(each, "float32") for each in (X, other, DOUT)))
            assert values(dother) == _divisor_gradient(other)
