"""The reference's float64, FP8 and scaled casts, against ml_dtypes, gfloat and the processor."""

import itertools
import math
from fractions import Fraction

import gfloat
import ml_dtypes
import numpy as np
import pytest
from gfloat import formats

from tests.support import inputs, reference, spec

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

FORMATS = {
    "float16": formats.format_info_binary16,
    "bfloat16": formats.format_info_bfloat16,
    "float32": formats.format_info_binary32,
    "float8_e4m3fn": formats.format_info_ocp_e4m3,
    "float8_e5m2": formats.format_info_ocp_e5m2,
}
GFLOAT_MODES = {
    None: gfloat.RoundMode.TiesToEven,
    "rint": gfloat.RoundMode.TiesToEven,
    "round": gfloat.RoundMode.TiesToAway,
    "floor": gfloat.RoundMode.TowardNegative,
    "ceil": gfloat.RoundMode.TowardPositive,
    "trunc": gfloat.RoundMode.TowardZero,
}
TO_INTEGER = {
    None: math.trunc,
    "none": round,
    "rint": round,
    "round": lambda exact: math.trunc(exact + Fraction(1 if exact > 0 else -1, 2)),
    "floor": math.floor,
    "ceil": math.ceil,
    "trunc": math.trunc,
}


def numpy_type(dtype):
    return np.dtype(getattr(ml_dtypes, dtype, dtype))


def assert_holds(got, dtype, numbers, *given):
    """`numbers` are cast by NumPy or ml_dtypes, which is exact for those that `dtype` has."""
    expected = np.asarray(numbers).astype(numpy_type(dtype)).view(spec.bits_type(dtype))
    reference.assert_same_bits(got, expected, dtype, *given)


def clamped(numbers, dtype):
    return np.clip(numbers, -FORMATS[dtype].max, FORMATS[dtype].max)


@pytest.mark.parametrize(("src", "dst"), spec.FLOAT8_PAIRS)
def test_every_float8_code_in_every_mode(src, dst):
    x = inputs.patterns(src)
    by_ml_dtypes = x.view(numpy_type(src)).astype(np.float64)
    by_gfloat = gfloat.decode_ndarray(FORMATS[src], x.astype(np.int64))
    assert reference.is_nan(x, src).tolist() == np.isnan(by_gfloat).tolist()
    for (mode, saturate), numbers in itertools.product(
        inputs.option_sets(src, dst), (by_ml_dtypes, by_gfloat)
    ):
        expected = clamped(numbers, dst) if saturate else numbers
        assert_holds(reference.cast(x, src, dst, mode, saturate), dst, expected, x)


@pytest.mark.parametrize("dst", spec.FLOATS)
def test_float64_narrows_once_in_every_mode(dst):
    x = inputs.patterns("float64")
    numbers = x.view(np.float64)
    for mode, gfloat_mode in GFLOAT_MODES.items():
        expected = gfloat.round_ndarray(FORMATS[dst], numbers, gfloat_mode)
        assert_holds(reference.cast(x, "float64", dst, mode), dst, expected, x)
        assert_holds(reference.cast(x, "float64", dst, mode, True), dst, clamped(expected, dst), x)
    truncated = gfloat.round_ndarray(FORMATS[dst], numbers, GFLOAT_MODES["trunc"])
    odd = truncated.astype(numpy_type(dst)).view(spec.bits_type(dst)) | (truncated != numbers)
    reference.assert_same_bits(reference.cast(x, "float64", dst, "odd"), odd, dst, x)


@pytest.mark.parametrize("src", [*spec.FLOATS, "float64"])
def test_floats_widen_to_float64(src):
    x = inputs.patterns(src)
    numbers, largest = x.view(numpy_type(src)).astype(np.float64), np.finfo(np.float64).max
    assert_holds(reference.cast(x, src, "float64", "floor"), "float64", numbers, x)
    saturated = reference.cast(x, src, "float64", saturate=True)
    assert_holds(saturated, "float64", np.clip(numbers, -largest, largest), x)


@pytest.mark.parametrize("mode", TO_INTEGER)
def test_float64_to_integers_agrees_with_exact_fractions(mode):
    x = inputs.edges("float64")
    size = np.abs(x.view(np.float64))
    x = np.concatenate([x[(size > 0.2) & (size < 2.0**66)], x[::101], x[~np.isfinite(size)]])
    numbers = np.nan_to_num(x.view(np.float64)).tolist()
    whole = np.array([TO_INTEGER[mode](Fraction(number)) for number in numbers], object)
    for dst, saturate in itertools.product(spec.INTEGERS, (False, True)):
        limits = np.iinfo(dst if saturate or dst == "int64" else "int32")
        expected = np.clip(whole, limits.min, limits.max) % 256 ** spec.TYPES[dst].bytes
        assert reference.cast(x, "float64", dst, mode, saturate).tolist() == expected.tolist()


def test_float64_to_bool():
    x = inputs.patterns("float64")
    assert reference.cast(x, "float64", "bool").tolist() == (x.view(np.float64) != 0).tolist()


@pytest.mark.parametrize("src", spec.SCALED_SOURCES)
def test_a_scaled_cast_is_a_float32_product_and_then_a_cast(src):
    scale = np.append(inputs.edge_scales(), inputs.draws("float32", 1, 8))[:, None]
    x = inputs.patterns(src)
    x = x if x.size == 256 else np.append(x[::13], inputs.bits_of([np.inf, -0.0], src))
    x = np.tile(x, (scale.size, 1))
    product = x.view(numpy_type(src)).astype(np.float32) * scale.view(np.float32)
    for dst in spec.FLOATS:
        assert_holds(reference.scaled_cast(x, src, scale, dst), dst, product, x, scale)
        expected = clamped(gfloat.round_ndarray(FORMATS[dst], product.astype(np.float64)), dst)
        got = reference.scaled_cast(x, src, scale, dst, saturate=True)
        assert_holds(got, dst, expected, x, scale)


def test_blocks_start_at_zero_and_the_last_may_be_short():
    x, scale = np.ones((2, 3, 5), np.uint8), inputs.bits_of([[1, 2, 3], [4, 5, 6]], "float32")
    got = reference.scaled_cast(x, "int8", scale, "float32", block=(2, 2)).view(np.float32)
    assert got.tolist() == [[[1, 1, 2, 2, 3], [1, 1, 2, 2, 3], [4, 4, 5, 5, 6]]] * 2
    with pytest.raises(ValueError, match="do not fit"):
        reference.scaled_cast(x, "int8", scale, "float32", block=(2, 3))


def test_a_scaled_cast_keeps_a_shape_without_axes_or_elements():
    two = inputs.bits_of(2, "float32")
    assert reference.scaled_cast(np.uint8(3), "int8", two, "float16").tolist() == 0x4600
    assert reference.scaled_cast(np.ones((0, 2), np.uint8), "int8", two, "float16").shape == (0, 2)
