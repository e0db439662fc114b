"""The reference, against gfloat, SoftFloat, the C library and Python's integers."""

import ctypes
import ctypes.util
import math
from fractions import Fraction

import gfloat
import numpy as np
import pytest
from gfloat import formats

from tests.support import inputs, reference
from tests.support.cases import CAST_CASES, FMOD_CASES
from tests.support.spec import INTEGERS, MOD_TYPES, NINE_TYPES, TYPES

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

FORMATS = {
    "float16": formats.format_info_binary16,
    "bfloat16": formats.format_info_bfloat16,
    "float32": formats.format_info_binary32,
}

GFLOAT_MODES = {
    None: gfloat.RoundMode.TiesToEven,
    "none": gfloat.RoundMode.TiesToEven,
    "rint": gfloat.RoundMode.TiesToEven,
    "round": gfloat.RoundMode.TiesToAway,
    "floor": gfloat.RoundMode.TowardNegative,
    "ceil": gfloat.RoundMode.TowardPositive,
    "trunc": gfloat.RoundMode.TowardZero,
}
SOFTFLOAT_MODES = {
    "rint": "NEAR_EVEN",
    "round": "NEAR_MAX_MAG",
    "floor": "MIN",
    "ceil": "MAX",
    "trunc": "MIN_MAG",
}
SOFTFLOAT_TYPES = {
    "float16": ("f16", "Float16"),
    "bfloat16": ("bf16", "BFloat16"),
    "float32": ("f32", "Float32"),
    "float64": ("f64", "Float64"),
    "int32": ("i32", "Int32"),
    "int64": ("i64", "Int64"),
}


def _numbers(bits, dtype):
    """The values of patterns, found without the reference."""
    if dtype in FORMATS:
        return gfloat.decode_ndarray(FORMATS[dtype], bits.astype(np.int64))
    return bits.view(dtype)


def _assert_same_numbers(got, dtype, expected, *given):
    got, expected = (np.asarray(each, np.float64) for each in (_numbers(got, dtype), expected))
    reference.assert_same_bits(got.view(np.uint64), expected.view(np.uint64), "float64", *given)


@pytest.mark.parametrize("dst", FORMATS)
@pytest.mark.parametrize("src", FORMATS)
def test_casts_between_floats_agree_with_gfloat(src, dst):
    x = inputs.patterns(src)
    numbers, largest = _numbers(x, src), FORMATS[dst].max
    for mode, gfloat_mode in GFLOAT_MODES.items():
        expected = gfloat.round_ndarray(FORMATS[dst], numbers, gfloat_mode)
        _assert_same_numbers(reference.cast(x, src, dst, mode), dst, expected, x)
        saturated = reference.cast(x, src, dst, mode, saturate=True)
        _assert_same_numbers(saturated, dst, np.clip(expected, -largest, largest), x)


@pytest.mark.parametrize("dst", FORMATS)
@pytest.mark.parametrize("src", ["int8", "uint8", "int16", "int32"])
def test_casts_from_integers_agree_with_gfloat(src, dst):
    x = inputs.patterns(src)
    expected = gfloat.round_ndarray(FORMATS[dst], x.view(src).astype(np.float64))
    _assert_same_numbers(reference.cast(x, src, dst), dst, expected, x)


def test_int64_rounds_once_to_bfloat16():
    """Neither library has this cast, and a double cannot carry its input."""
    x = inputs.patterns("int64", count=2000)
    numbers = x.view(np.int64).tolist()
    units = [1 << max(abs(number).bit_length() - 8, 0) for number in numbers]
    expected = [round(Fraction(number, unit)) * unit for number, unit in zip(numbers, units)]
    _assert_same_numbers(reference.cast(x, "int64", "bfloat16"), "bfloat16", expected, x)


@pytest.fixture
def softfloat():
    library = pytest.importorskip("softfloatpy", reason="softfloatpy needs Python 3.11")
    yield library
    library.set_rounding_mode(library.RoundingMode.NEAR_EVEN)


def _softfloat_cast(softfloat, x, src, dst, mode):
    """The results, and the exception flags that each raised."""
    (src_name, class_name), (dst_name, _) = SOFTFLOAT_TYPES[src], SOFTFLOAT_TYPES[dst]
    convert, number = (
        getattr(softfloat, f"{src_name}_to_{dst_name}"),
        getattr(softfloat, class_name),
    )
    softfloat.set_rounding_mode(softfloat.RoundingMode[SOFTFLOAT_MODES[mode]])
    results, flags = [], []
    for pattern in x.tolist():
        softfloat.set_exception_flags(0)
        result = convert(number.from_bytes(pattern.to_bytes(x.itemsize, "big")))
        results.append(int.from_bytes(result.to_bytes(), "big"))
        flags.append(softfloat.get_exception_flags())
    return np.array(results, reference.bits_type(dst)), np.array(flags)


@pytest.mark.parametrize(
    ("src", "dst"),
    [("float32", "float16"), ("float32", "bfloat16"), ("float64", "float32")],
)
def test_narrowing_agrees_with_softfloat_in_every_mode(softfloat, src, dst):
    x = inputs.patterns(src)[:: 7 if src == "float64" else 1]
    for mode in SOFTFLOAT_MODES:
        expected, flags = _softfloat_cast(softfloat, x, src, dst, mode)
        reference.assert_same_bits(reference.cast(x, src, dst, mode), expected, dst, x)
        if mode == "trunc":  # To round to odd is to truncate, and set the last bit if inexact.
            odd = expected | (flags & softfloat.ExceptionFlag.INEXACT != 0)
            reference.assert_same_bits(reference.cast(x, src, dst, "odd"), odd, dst, x)


@pytest.mark.parametrize("dst", ["int32", "int64"])
@pytest.mark.parametrize("src", ["float16", "float32"])
def test_casts_to_integers_agree_with_softfloat_in_range(softfloat, src, dst):
    x = inputs.patterns(src)
    for mode in SOFTFLOAT_MODES:
        expected, flags = _softfloat_cast(softfloat, x, src, dst, mode)
        valid = flags & softfloat.ExceptionFlag.INVALID == 0
        assert valid.mean() > 0.5
        got = reference.cast(x, src, dst, mode)
        reference.assert_same_bits(got[valid], expected[valid], dst, x[valid])


@pytest.mark.parametrize("dst", ["float16", "float32", "float64"])
@pytest.mark.parametrize("src", ["int32", "int64"])
def test_casts_from_integers_agree_with_softfloat(softfloat, src, dst):
    x = inputs.patterns(src)
    expected, _ = _softfloat_cast(softfloat, x, src, dst, "rint")
    reference.assert_same_bits(reference.cast(x, src, dst), expected, dst, x)


def _clamp(number, dtype):
    return min(max(number, np.iinfo(dtype).min), np.iinfo(dtype).max)


@pytest.mark.parametrize("dst", INTEGERS)
@pytest.mark.parametrize("src", [*INTEGERS, *FORMATS])
def test_wrapping_and_clamping_agree_with_python(src, dst):
    x = inputs.edges(src)[:: 5 if src == "float32" else 1]
    numbers = [0 if math.isnan(number) else number for number in _numbers(x, src).tolist()]
    first = "int32" if src in FORMATS and dst != "int64" else "int64"
    for saturate, limits in ((False, first), (True, dst)):
        expected = [int(_clamp(number, limits)) % 256 ** TYPES[dst].bytes for number in numbers]
        assert reference.cast(x, src, dst, saturate=saturate).tolist() == expected


@pytest.mark.parametrize("other", [name for name in NINE_TYPES if name != "bool"])
def test_bool(other):
    x, truths = inputs.patterns(other), inputs.patterns("bool")
    assert reference.cast(x, other, "bool").tolist() == (_numbers(x, other) != 0).tolist()
    assert _numbers(reference.cast(truths, "bool", other), other).tolist() == [0] + [1] * 255


@pytest.mark.parametrize("dtype", MOD_TYPES)
def test_fmod_agrees_with_the_c_library_and_with_python(dtype):
    x, other = inputs.fmod_operands(dtype)
    got = reference.fmod(x, other, dtype)
    pairs = zip(_numbers(x, dtype).tolist(), _numbers(other, dtype).tolist())
    if TYPES[dtype].is_float:
        c_fmod = ctypes.CDLL(ctypes.util.find_library("m")).fmod
        c_fmod.restype, c_fmod.argtypes = ctypes.c_double, [ctypes.c_double] * 2
        _assert_same_numbers(got, dtype, [c_fmod(a, b) for a, b in pairs], x, other)
    else:
        expected = [(abs(a) % abs(b)) * (-1 if a < 0 else 1) if b else a for a, b in pairs]
        assert got.view(dtype).tolist() == expected


def test_the_known_hard_cases():
    for case in CAST_CASES:
        got = reference.cast(case.x, case.src, case.dst)
        reference.assert_same_bits(got, case.expected, case.dst, case.x)
    for case in FMOD_CASES:
        got = reference.fmod(case.x, case.other, case.dtype)
        reference.assert_same_bits(got, case.expected, case.dtype, case.x)


def test_the_comparison_forgives_nan_payloads_and_nothing_else():
    reference.assert_same_bits(np.uint16([0x7E00]), np.uint16([0xFC01]), "float16")
    for dtype, got, expected in [
        ("float16", 0, 0x8000),
        ("float16", 0x7C00, 0x7C01),
        ("int16", 0x7E00, 0x7E01),
    ]:
        with pytest.raises(AssertionError, match=f"0x07 gave 0x{got:04X}, not 0x{expected:04X}"):
            reference.assert_same_bits(
                np.uint16([got]), np.uint16([expected]), dtype, np.uint8([7])
            )
    with pytest.raises(AssertionError, match="shape"):
        reference.assert_same_bits(np.uint8([1]), np.uint8([[1]]), "int8")
