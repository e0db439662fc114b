"""Type names, round modes, the list of pairs, and the cast of one number."""

import math
from fractions import Fraction

import mindspore as ms
import numpy as np
import pytest
from mindspore.common import np_dtype

from ms_cast_v3 import scalar_cast, supported_pairs
from ms_cast_v3._core.options import resolve_dtype, resolve_round_mode
from ms_cast_v3._core.scalar import float_bits
from tests.support import inputs, reference
from tests.support.spec import FLOAT8_PAIRS, FLOAT64_PAIRS, NINE_TYPES, accepted_round_modes


@pytest.mark.parametrize(
    ("name", "forms"),
    [
        ("bool", [ms.bool_, np.bool_, np.dtype(bool), "Bool", 12]),
        ("int8", [ms.int8, np.int8, "i8", 2]),
        ("uint8", [ms.uint8, np.uint8, "u8", 4]),
        ("int16", [ms.int16, np.int16, np.short, 6]),
        ("int32", [ms.int32, np.int32, np.intc, 3]),
        ("int64", [ms.int64, np.int64, np.longlong, np.dtype("q"), 9]),
        ("float16", [ms.float16, np.float16, "half", "fp16", 1]),
        ("bfloat16", [ms.bfloat16, np_dtype.bfloat16, np.dtype(np_dtype.bfloat16), "BF16", 27]),
        ("float32", [ms.float32, np.float32, "float", np.int32(0)]),
        ("float64", [ms.float64, np.float64, "double", 11]),
    ],
)
def test_type_spellings(name, forms):
    assert {resolve_dtype(form) for form in [name, *forms]} == {name}


@pytest.mark.parametrize(
    "form", ["", "float8_e5m2", 36, -1, 5, np.floating, ms.complex64, ms.uint16]
)
def test_unsupported_types_are_named_beside_the_supported_ones(form):
    with pytest.raises(ValueError, match=r"is not supported; use one of bool \(12\), int8 \(2\)"):
        resolve_dtype(form)


@pytest.mark.parametrize("form", [None, True, 1.0, float, b"int8", np.float16(1)])
def test_what_is_no_type_at_all(form):
    with pytest.raises(TypeError, match="must be a MindSpore or NumPy dtype"):
        resolve_dtype(form)


def test_round_mode_spellings():
    for name in ("none", "rint", "round", "floor", "ceil", "trunc", "odd"):
        for form in (name, name.title(), f"CAST_{name.upper()}", f"cast_{name}"):
            assert resolve_round_mode(form) == name
    assert resolve_round_mode(None) is None


@pytest.mark.parametrize("form", ["", "nearest", "CAST_", 1, True])
def test_unknown_round_modes(form):
    with pytest.raises(ValueError, match=r"is unknown; a cast takes 'none' \(CAST_NONE\), 'rint'"):
        resolve_round_mode(form)


def test_the_base_pairs_are_those_of_cann_s_operator():
    outputs = ["bool", "float16", "float32", "int8", "uint8", "int16", "int32"]
    everything = {(src, dst) for src in NINE_TYPES for dst in NINE_TYPES if src != dst}
    base = {pair for pair in everything if pair[1] in outputs}
    base -= {("int64", "int8"), ("int64", "uint8"), ("int64", "int16")}
    assert (len(base), len(everything)) == (53, 72)
    assert set(supported_pairs("base")) == base
    assert set(supported_pairs("extended")) == everything - base
    assert supported_pairs() == {
        pair: "base" if pair in base else "extended" for pair in everything
    }
    with pytest.raises(ValueError, match="got 'all'"):
        supported_pairs("all")


def test_the_other_groups_come_only_when_asked_for():
    assert set(supported_pairs("float64")) == set(FLOAT64_PAIRS) - {("float64", "float64")}
    assert supported_pairs("float8") == dict.fromkeys(FLOAT8_PAIRS, "float8")


def test_the_vendor_s_scalar_examples():
    assert scalar_cast(3.14159, "half", "CAST_ODD") == 3.142578125
    modes = ["CAST_ROUND", "CAST_CEIL", "CAST_FLOOR", "CAST_RINT"]
    assert [scalar_cast(1.5, "int32", mode) for mode in modes] == [2, 2, 1, 2]
    assert [scalar_cast(2.5, ms.int32, mode) for mode in modes] == [3, 3, 2, 2]


@pytest.mark.parametrize("dst", NINE_TYPES)
def test_scalar_cast_follows_the_tensor_rules(dst):
    x = inputs.edges("float32")[::97]
    numbers = inputs.values_of(x, "float32").tolist()
    for mode in (None, *accepted_round_modes("float32", dst)):
        expected = inputs.values_of(reference.cast(x, "float32", dst, mode), dst).tolist()
        # repr tells bool from int from float and -0.0 from 0.0, and makes NaN equal itself.
        assert repr([scalar_cast(number, dst, mode) for number in numbers]) == repr(expected)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (2**24 + 1, 2**24),
        (2**60 + 2**36 + 1, 2**60 + 2**37),
        (1e39, math.inf),
        (-(10**400), -math.inf),
        (True, 1),
        (np.float16(0.5), 0.5),
        (np_dtype.bfloat16(0.5), 0.5),
        (Fraction(1, 4), 0.25),
    ],
    ids=lambda value: str(value)[:20],
)
def test_the_value_is_first_rounded_to_float32(value, expected):
    assert scalar_cast(value, "float32", "ceil") == expected


def test_scalar_cast_refuses_bad_input():
    for value in ("1.5", None, 1j, [1.5]):
        with pytest.raises(TypeError, match=f"real number, got {type(value).__name__}"):
            scalar_cast(value, "int32", "rint")
    with pytest.raises(
        ValueError, match=r"float32 to int32 takes .*'trunc' \(CAST_TRUNC\) or None"
    ):
        scalar_cast(1.5, "int32", "odd")


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
@pytest.mark.parametrize("src", ["int64", "float64"])
def test_python_numbers_round_once(src, dtype):
    x = inputs.edges(src)[:: 23 if src == "float64" else 1]
    got = np.array([float_bits(number, dtype) for number in x.view(src).tolist()])
    reference.assert_same_bits(got, reference.cast(x, src, dtype), dtype, x)
