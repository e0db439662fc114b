"""The four remainder entries, under our names and, if the package has them, under CANN's."""

import itertools
from ctypes import byref, c_uint64, c_void_p

import numpy as np
import pytest

from ms_cast_v3._core import promotion
from tests.route.on_chip import acl
from tests.route.on_chip.acl import AclnnError, Tensor, blank, on_device, scalar, tensor
from tests.support import inputs, reference
from tests.support.spec import MOD_TYPES, TYPES

NAMES = ["ModV3", "Fmod"] if hasattr(acl.api, "ms_cast_v3_cann_fmod_names") else ["ModV3"]
OPERANDS = ("bool", *MOD_TYPES)


def _converted(x, dtype):
    return x.bits.copy() if x.dtype == dtype else reference.cast(x.bits, x.dtype, dtype)


def _remainder(x, other, dtype):
    return reference.fmod(_converted(x, dtype), _converted(other, dtype), dtype)


@pytest.mark.parametrize("name", NAMES)
def test_the_four_entries_are_exact(name):
    x, out = tensor([2147483647, -7], "int32"), blank(2, "int32")
    acl.call(f"aclnn{name}Tensor", x, tensor([10, 4], "int32"), out)
    assert out.tolist() == [7, -3]
    acl.call(f"aclnn{name}Scalar", x, scalar(1000, "int64"), out)
    assert out.tolist() == [647, -7]
    acl.call(f"aclnnInplace{name}Tensor", x, tensor([100000, 8], "int32"))
    assert x.tolist() == [83647, -7]
    acl.call(f"aclnnInplace{name}Scalar", x, scalar(5, "int64"))
    assert x.tolist() == [2, -2]


@pytest.mark.parametrize(
    ("a", "b"), [pair for pair in itertools.product(OPERANDS, OPERANDS) if pair != ("bool", "bool")]
)
def test_two_tensors_promote_as_in_python(a, b, launches):
    dtype = promotion.promote(a, b)
    x, other = Tensor(acl.random_storage(a), a), Tensor(acl.random_storage(b, 1), b)
    out = blank((6, 8), dtype)
    acl.call("aclnnModV3Tensor", x, other, out)
    reference.assert_same_bits(out.bits, _remainder(x, other, dtype), dtype, x.bits, other.bits)
    # An integer takes two steps to float64, unless it is an int64.
    steps = [(each != dtype) + (dtype == "float64" and each in OPERANDS[:5]) for each in (a, b)]
    assert launches() == ["CastV3"] * sum(steps) + ["ModV3"]


@pytest.mark.parametrize("out_type", MOD_TYPES)
@pytest.mark.parametrize("dtype", ["int64", "float32", "float64"])
def test_the_result_is_cast_to_out_if_cann_allows_it(dtype, out_type):
    arguments = tensor([1000, 7], dtype), tensor(700, dtype), blank(2, out_type)
    if TYPES[dtype].is_float and TYPES[out_type].is_integer:
        with pytest.raises(AclnnError, match=f"161002: .*{dtype}.*out of type {out_type}"):
            acl.Executor("aclnnModV3Tensor", *arguments)
    else:
        acl.call("aclnnModV3Tensor", *arguments)
        assert arguments[2].tolist() == [44 if TYPES[out_type].bytes == 1 else 300, 7]


SCALARS = [
    *((number, "int64") for number in (0, 3, -3, 127, 128, -128, 129, 255, 256, 2**15, 2**31)),
    *((number, "int64") for number in (-(2**63), 2**63 - 1, 2**53 + 2**29 + 1, 2049)),
    *((number, "int64") for number in (2**60 + 2**52 + 1, -(2**60) - 3 * 2**52 + 1)),
    *(
        (number, "float64")
        for number in (0.1, -2.5, 1 + 2**-11, 1 + 2**-11 + 2**-40, 1 + 3 * 2**-8)
    ),
    *((number, "float64") for number in (2**-25, 3 * 2**-25, 5e-324, 1e-40, 65519.9, 65520.0)),
    *((number, "float64") for number in (-0.0, 1e300, np.inf, np.nan)),
    *[(2**63, "uint64"), (2**64 - 1, "uint64"), (7, "uint8"), (1.5, "bfloat16"), (True, "bool")],
]


def _divisor(number, scalar_type, dtype):
    if not TYPES[dtype].is_float:
        return promotion.integer_divisor(number, dtype)
    held_as = "int64" if scalar_type == "int64" else "float64"
    return reference.cast(inputs.bits_of(number, held_as), held_as, dtype)


@pytest.mark.parametrize("x_type", OPERANDS)
def test_a_scalar_is_converted_once(x_type, launches):
    edges = inputs.edges(x_type)
    x = Tensor(on_device(np.concatenate([edges[:: len(edges) // 40 + 1], edges[-2:]])), x_type)
    for number, scalar_type in SCALARS[: -1 if x_type == "bool" else None]:
        dtype = promotion.promote_with_scalar(x_type, type(number))
        out = blank(x.bits.shape, dtype)
        acl.call("aclnnModV3Scalar", x, scalar(number, scalar_type), out)
        divisor = _divisor(number, scalar_type, dtype)
        expected = reference.fmod(_converted(x, dtype), divisor, dtype)
        reference.assert_same_bits(out.bits, expected, dtype, x.bits, divisor)
    assert set(launches()) <= {"CastV3", "ModV3"}


@pytest.mark.parametrize(
    ("divisor", "expected"), [(128, [0, 127]), (-128, [0, 127]), (200, [-128, 127])]
)
def test_an_integer_that_the_type_cannot_hold(divisor, expected):
    x = tensor([-128, 127], "int8")
    acl.call("aclnnInplaceModV3Scalar", x, scalar(divisor, "int64"))
    assert x.tolist() == expected


def test_a_long_integer_is_rounded_to_bfloat16_once():
    """Through the nearest float64 this would be a tie, and go down to 2**60."""
    x = tensor([2.0**60], "bfloat16")
    acl.call("aclnnInplaceModV3Scalar", x, scalar(2**60 + 2**52 + 1, "int64"))
    assert x.tolist() == [2.0**60]


def test_rank_0_with_a_scalar():
    x = tensor(1e9, "float32")
    acl.call("aclnnInplaceModV3Scalar", x, scalar(7, "int32"))
    assert x.tolist() == 6


@pytest.mark.parametrize("view", acl.VIEWS)
@pytest.mark.parametrize("dtype", ["uint8", "bfloat16", "float64"])
def test_strided_operands(dtype, view):
    x, other = (Tensor(acl.random_storage(dtype, seed), dtype, acl.VIEWS[view]) for seed in (0, 1))
    out = blank(x.bits.shape, dtype)
    acl.call("aclnnModV3Tensor", x, other, out)
    reference.assert_same_bits(out.bits, _remainder(x, other, dtype), dtype, x.bits, other.bits)


@pytest.mark.parametrize("view", acl.WRITABLE_VIEWS)
@pytest.mark.parametrize("other_type", ["bfloat16", "float32"])
def test_in_place_on_a_view_changes_nothing_around_it(other_type, view):
    x = Tensor(acl.random_storage("bfloat16"), "bfloat16", acl.VIEWS[view])
    other = tensor(0.3, other_type)
    expected = x.storage.copy()
    remainder = _remainder(x, other, other_type)
    acl.VIEWS[view](expected)[...] = reference.cast(remainder, other_type, "bfloat16")
    acl.call("aclnnInplaceModV3Tensor", x, other)
    reference.assert_same_bits(x.storage, expected, "bfloat16")


@pytest.mark.parametrize(
    ("own", "others", "copied"),
    [
        (np.s_[:], np.s_[:], False),
        (np.s_[:], np.s_[0], True),
        (np.s_[:], np.s_[0, 0, ...], True),
        (np.s_[1:], np.s_[:-1], True),
        (np.s_[:-1], np.s_[1:], True),
        (np.s_[:], np.s_[:, :1], False),
    ],
)
def test_in_place_with_a_divisor_inside_self(own, others, copied, launches):
    storage = on_device(inputs.bits_of(np.arange(1, 6001).reshape(60, 100) % 977 + 1, "int32"))
    x = Tensor(storage, "int32", lambda array: array[own])
    other = Tensor(storage, "int32", lambda array: array[others])
    expected = _remainder(x, other, "int32")
    acl.call("aclnnInplaceModV3Tensor", x, other)
    reference.assert_same_bits(x.bits, expected, "int32")
    assert ("CastV3" in launches()) == copied


@pytest.mark.parametrize("shape", [(), (5,), (3, 1), (2, 1, 5), (1, 1, 1)], ids=str)
def test_a_broadcast_divisor_is_never_expanded(shape, launches):
    x = Tensor(on_device(inputs.draws("float16", 0, 30).reshape(2, 3, 5)), "float16")
    other = tensor(np.arange(1, np.prod(shape) + 1).reshape(shape), "float16")
    out = blank((2, 3, 5), "float16")
    acl.call("aclnnModV3Tensor", x, other, out)
    reference.assert_same_bits(out.bits, _remainder(x, other, "float16"), "float16")
    assert launches() == ["ModV3"]


@pytest.mark.parametrize("dtype", MOD_TYPES)
def test_empty_tensors_succeed_without_work(dtype, launches):
    x = blank((0, 3), dtype)
    for entry, arguments in {
        "aclnnModV3Tensor": (x, blank(3, dtype), blank((0, 3), dtype)),
        "aclnnInplaceModV3Scalar": (x, scalar(2, "int64")),
    }.items():
        executor = acl.Executor(entry, *arguments)
        executor.run()
        assert (executor.workspace_size, launches()) == (0, [])


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("form", ["{}Tensor", "{}Scalar", "Inplace{}Tensor", "Inplace{}Scalar"])
def test_null_gives_161001_before_any_other_fault(name, form):
    wrong = blank(2, "complex64")
    other = scalar(1j, "complex64") if "Scalar" in form else wrong
    pointers = [wrong, other, *[wrong] * ("Inplace" not in form)]
    pointers += [byref(c_uint64()), byref(c_void_p())]
    first_phase = acl.api[f"aclnn{form.format(name)}GetWorkspaceSize"]
    assert first_phase(*pointers) == acl.INVALID
    for position in range(len(pointers)):
        arguments = [*pointers[:position], None, *pointers[position + 1 :]]
        assert first_phase(*arguments) == acl.NULL_POINTER


@pytest.mark.parametrize(
    ("x", "other", "out", "message"),
    [
        ((20, "int32"), (3, "int32"), (20, "int32"), r"\[3\] does not broadcast to self's \[20\]"),
        (((1, 4), "int8"), ((4, 4), "int8"), ((1, 4), "int8"), "does not broadcast"),
        ((4, "int8"), ((1, 4), "int8"), (4, "int8"), "does not broadcast"),
        (((0, 2), "int8"), (3, "int8"), ((0, 2), "int8"), "does not broadcast"),
        ((4, "int8"), (4, "int8"), (5, "int8"), r"out has shape \[5\], but self has \[4\]"),
        (((1,) * 9, "int8"), (1, "int8"), ((1,) * 9, "int8"), "self has rank 9"),
        ((2, "complex64"), (2, "int8"), (2, "float32"), "self has the unsupported type 16"),
        ((2, "int8"), (2, "uint16"), (2, "int32"), "other has the unsupported type 7"),
        ((2, "float8_e5m2"), (2, "int8"), (2, "float32"), "self is float8_e5m2"),
        ((2, "float32"), (2, "float8_e5m2"), (2, "float32"), "other is float8_e5m2"),
        ((2, "float32"), (2, "float32"), (2, "float8_e5m2"), "out is float8_e5m2"),
        ((2, "bool"), (2, "bool"), (2, "int8"), "both bool"),
        ((2, "int8"), (2, "int8"), (2, "bool"), "cannot be stored in out of type bool"),
    ],
)
def test_a_bad_argument_gives_161002_and_a_reason(x, other, out, message):
    with pytest.raises(AclnnError, match=f"161002: .*{message}"):
        acl.Executor("aclnnModV3Tensor", blank(*x), blank(*other), blank(*out))


def test_bad_scalars_and_in_place_calls_give_161002():
    x = blank(2, "int32")
    for entry, arguments, message in [
        ("Scalar", (x, scalar(1j, "complex64")), "other has the unsupported type 16"),
        ("Scalar", (x, scalar(1.5, "float64")), "float32, which cannot be stored in selfRef"),
        ("Scalar", (blank(2, "bool"), scalar(True, "bool")), "both bool"),
        ("Tensor", (x, blank(2, "float16")), "float16, which cannot be stored in selfRef"),
        ("Tensor", (x, blank(2, "int32", layout=acl.FRACTAL_NZ)), "other has format 29"),
        ("Tensor", (blank((6, 8), "int32", view=acl.VIEWS["broadcast"]), x), "selfRef is written"),
    ]:
        with pytest.raises(AclnnError, match=f"161002: .*{message}"):
            acl.Executor(f"aclnnInplaceModV3{entry}", *arguments)
