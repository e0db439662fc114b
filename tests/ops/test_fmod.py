"""fmod and fmod_ through MindSpore: values, broadcasting, promotion, scalars and errors."""

import itertools
import math

import mindspore as ms
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes

import ms_cast_v3
from ms_cast_v3 import fmod, fmod_
from ms_cast_v3._core.promotion import promote
from ms_cast_v3._core.table import MOD_TYPES, TYPES
from ms_cast_v3._mindspore.tensors import to_tensor
from tests.support import inputs, reference
from tests.support.cases import FMOD_CASES
from tests.support.modes import FunctionCell, graph_mode, run
from tests.support.tensors import assert_tensor, tensor_of, values

INTEGERS = [name for name in MOD_TYPES if TYPES[name].is_integer]

# CANN's promotion table: the row's type with each type up to itself.
ORDER = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64".split()  # noqa: SIM905
PROMOTED = {(first, second): second for first, second in itertools.combinations(ORDER, 2)} | {
    ("uint8", "int8"): "int16",
    ("float16", "bfloat16"): "float32",
}


@pytest.mark.parametrize("dtype", MOD_TYPES)
def test_every_type_is_exact(mode, dtype):
    x, other = inputs.fmod_operands(dtype, count=2000)
    result = run(mode, fmod, to_tensor(x, dtype), to_tensor(other, dtype))
    assert_tensor(result, reference.fmod(x, other, dtype), dtype, x, other)


@pytest.mark.parametrize("case", FMOD_CASES, ids=lambda case: case.name)
def test_known_hard_cases(mode, case):
    other = to_tensor(case.other, case.dtype) if case.scalar is None else case.scalar

    def remainder(x):
        return ms_cast_v3.fmod(x, other)

    result = run(mode, remainder, to_tensor(case.x, case.dtype))
    assert_tensor(result, case.expected, case.dtype, case.x)


@st.composite
def _operand_layouts(draw):
    """The shapes of x and other, and for each the order in which its axes lie in memory."""
    shape = draw(array_shapes(min_dims=0, max_dims=8, min_side=1, max_side=3))
    tail = shape[draw(st.integers(0, len(shape))) :]
    other_shape = tuple(draw(st.sampled_from([1, size])) for size in tail)
    return [(each, tuple(draw(st.permutations(range(len(each)))))) for each in (shape, other_shape)]


def _strided(dtype, seed, shape, order):
    stored = inputs.draws(dtype, seed, math.prod(shape)).reshape([shape[axis] for axis in order])
    back = tuple(np.argsort(order).tolist())
    tensor = to_tensor(stored, dtype)
    return stored.transpose(back), tensor.permute(back) if len(shape) > 1 else tensor


@settings(max_examples=60)
@given(dtype=st.sampled_from(MOD_TYPES), layouts=_operand_layouts())
def test_any_broadcast_and_any_strides(dtype, layouts):
    (x, x_tensor), (other, other_tensor) = (
        _strided(dtype, seed, *layout) for seed, layout in enumerate(layouts)
    )
    assert_tensor(fmod(x_tensor, other_tensor), reference.fmod(x, other, dtype), dtype, x, other)


@pytest.mark.parametrize(("shape", "other_shape"), [((), ()), ((0, 3), (3,)), ((2, 0), (2, 1))])
def test_zero_dimensional_and_empty(mode, shape, other_shape):
    x, other = tensor_of(np.full(shape, 7), "int32"), tensor_of(np.full(other_shape, 4), "int32")
    assert_tensor(run(mode, fmod, x, other), np.full(shape, 3, np.uint32), "int32")


@pytest.mark.parametrize("shape", [[None, None], None], ids=["shape", "rank"])
def test_dynamic_inputs(shape):
    with graph_mode():
        cell = FunctionCell(fmod)
        cell.set_inputs(*(ms.Tensor(shape=shape, dtype=ms.int32) for _ in range(2)))
        assert values(cell(tensor_of([[7, 8]], "int32"), tensor_of([[5]], "int32"))) == [[2, 3]]
        assert values(cell(tensor_of([[7], [9]], "int32"), tensor_of([[4], [5]], "int32"))) == [
            [3],
            [4],
        ]


def test_the_promotion_table():
    for (first, second), expected in PROMOTED.items():
        assert promote(first, second) == promote(second, first) == expected


def _check_mixed(mode, first, second):
    dtype = PROMOTED.get((first, second)) or PROMOTED[second, first]
    x = np.concatenate(
        [inputs.draws(first, 0, 300), np.arange(8).astype(reference.bits_type(first))]
    )
    other = inputs.draws(second, 1, x.size)
    expected = reference.fmod(
        reference.cast(x, first, dtype), reference.cast(other, second, dtype), dtype
    )
    result = run(mode, fmod, to_tensor(x, first), to_tensor(other, second))
    assert_tensor(result, expected, dtype, x, other)


@pytest.mark.cpu_only
def test_every_two_types_promote():
    for first, second in itertools.permutations(ORDER, 2):
        _check_mixed("pynative", first, second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("int8", "uint8"),
        ("bfloat16", "float16"),
        ("bool", "float32"),
        ("int64", "bfloat16"),
        ("float32", "float64"),
        ("float64", "int64"),
    ],
)
def test_mixed_types_in_every_mode(mode, first, second):
    _check_mixed(mode, first, second)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_any_integer_scalar_gives_the_exact_remainder(dtype):
    lowest, highest = reference.integer_range(dtype)
    numbers = [lowest, lowest + 1, 0, 1, 100, highest - 1, highest]
    x = tensor_of(numbers, dtype)
    for other in (0, 1, -1, -3, highest, highest + 1, highest + 2, lowest, lowest - 1, -(10**30)):
        expected = [(abs(n) % abs(other)) * (-1 if n < 0 else 1) if other else n for n in numbers]
        assert_tensor(fmod(x, other), inputs.bits_of(expected, dtype), dtype)


@pytest.mark.parametrize(
    ("dtype", "x", "other", "result_type", "expected"),
    [
        ("int32", 7, 2.5, "float32", 2),
        ("int64", 2**62 + 1, 2**61 + 1, "int64", 2**61),
        ("uint8", 200, -7, "uint8", 4),
        ("int8", -128, 128, "int8", 0),
        ("int8", 7, True, "int8", 0),
        ("bool", True, 2, "int64", 1),
        ("bool", True, 0.75, "float32", 0.25),
        ("float64", 1, 0.1, "float64", math.fmod(1, 0.1)),
        ("float32", 1e9, 7, "float32", 6),
        ("float32", -3, math.inf, "float32", -3),
        ("float32", 3 * 2.0**-149, 2.0**-148, "float32", 2.0**-149),
        ("float16", 5, 1e6, "float16", 5),
        ("float16", 5, 1e-9, "float16", math.nan),
        # By way of float32 the divisor would land on a tie, and round down to 1.
        ("float16", 2, 1 + 2.0**-11 + 2.0**-40, "float16", 1 - 2.0**-10),
        ("bfloat16", 7, np.float32(2), "bfloat16", 1),
        ("int16", 7, np.int64(4), "int16", 3),
    ],
)
def test_scalars(mode, dtype, x, other, result_type, expected):
    def remainder(x):
        return fmod(x, other)

    result = run(mode, remainder, tensor_of([x], dtype))
    assert_tensor(result, inputs.bits_of([expected], result_type), result_type)


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    ("dtype", "other", "result_type", "expected"),
    [
        ("int8", 300, "int8", 100),
        ("uint8", -7, "uint8", 2),
        ("int8", 7.5, "float32", 2.5),
        ("bfloat16", 7, "bfloat16", 2),
    ],
)
def test_a_scalar_known_only_at_run_time(dtype, other, result_type, expected):
    result = run("jit", fmod, tensor_of([100], dtype), ms.mutable(other))
    assert_tensor(result, inputs.bits_of([expected], result_type), result_type)


def _ones(shape, dtype="float32"):
    return ms.Tensor(np.ones(shape, dtype))


@pytest.mark.parametrize("function", [fmod, fmod_])
@pytest.mark.parametrize(
    ("x", "other", "error", "message"),
    [
        (_ones(20), _ones(3), ValueError, r"\(3,\).*\(20,\)"),
        (_ones((1, 4)), _ones((4, 4)), ValueError, r"\(4, 4\).*\(1, 4\).*never expanded"),
        (_ones(4), _ones((1, 4)), ValueError, r"\(1, 4\).*\(4,\)"),
        (_ones((1,) * 9), 2, ValueError, "up to 8"),
        (_ones(2, "complex64"), 2, TypeError, "x has dtype complex64.*float64"),
        (_ones(2), _ones(2, "uint16"), TypeError, "other has dtype uint16"),
        (_ones(2, "bool"), _ones(2, "bool"), TypeError, "bool with bool"),
        (_ones(2, "bool"), True, TypeError, "bool with bool"),
        (_ones(2), "2", TypeError, "other must be.*real number, got str"),
        (_ones(2), None, TypeError, "other must be.*got NoneType"),
        (7, _ones(2), TypeError, "x must be a mindspore.Tensor, got .*[iI]nt"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_operands_raise_at_the_call(function, mode, x, other, error, message):
    with pytest.raises(error, match=message):
        run(mode, function, x, other)


@pytest.mark.parametrize("other", [2j, [2.0], np.ones(2)], ids=["complex", "list", "ndarray"])
def test_other_divisors_are_refused(other):
    with pytest.raises(TypeError, match=f"real number, got .*{type(other).__name__}"):
        fmod(_ones(2), other)
