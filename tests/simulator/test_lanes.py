"""What the simulated instructions compute: the documented value, or seeded garbage."""

import numpy as np
import pytest

from ms_cast_v3._core.table import ROUND_MODES, TYPES
from tests.simulator.probes import B910, P310, SOCS, Probes
from tests.support import inputs, reference

LANES = 4096
ARITHMETIC = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Min": np.minimum,
    "Max": np.maximum,
}
NUMBERS = ("int16", "int32", "float16", "float32")
DIRECTED = ("rint", "floor", "ceil", "round", "trunc")
COMPARISONS = (np.less, np.greater, np.equal, np.less_equal, np.greater_equal, np.not_equal)

# What the 910B converts, where the reference defines the same rounding.
CONVERSIONS = {
    ("int8", "float16"): ("none",),
    ("uint8", "float16"): ("none",),
    ("int16", "float16"): ("none", "rint"),
    ("int16", "float32"): ("none",),
    ("int32", "int16"): ("none",),
    ("int32", "int64"): ("none",),
    ("int32", "float32"): ("none", "rint"),
    ("int64", "int32"): ("none",),
    ("int64", "float32"): ("rint",),
    ("float16", "float32"): ("none",),
    ("bfloat16", "float32"): ("none",),
    ("bfloat16", "int32"): DIRECTED,
    ("float32", "float16"): tuple(ROUND_MODES),
    **{("float16", dst): DIRECTED for dst in ("int8", "uint8", "int16", "int32")},
    **{("float32", dst): DIRECTED for dst in ("int16", "int32", "int64", "bfloat16")},
}


def on_rows(dtype, call, result=None):
    """Applies `call` to `a`, `b` and `y`: the input's rows, and a copy of the third."""
    source, target = TYPES[dtype].c_type, TYPES[result or dtype].c_type
    code = f"""constexpr int n = {LANES};
        [[maybe_unused]] auto a = Load<{source}>(0, n), b = Load<{source}>(1, n);
        auto y = {f"Fresh<{target}>(n)" if result else f"Load<{source}>(2, n)"};
        {call}; Store(y, n);"""
    return f"#if SIM_HAS_BFLOAT16\n{code}\n#endif" if "bfloat16" in (dtype, result) else code


def cast_code(src, dst):
    return on_rows(src, "Cast(y, a, static_cast<RoundMode>(choice), n)", dst)


def binary_code(call, dtype):
    return on_rows(dtype, f"{call}(y, a, b, n)")


COMPARE = on_rows(
    "float32", "CompareScalar(As<uint8_t>(y), a, b.GetValue(0), static_cast<CMPMODE>(choice), n)"
)
FILL = on_rows("float32", "Duplicate(y, a.GetValue(0), n)")
SHIFT_LEFT = on_rows("int16", "ShiftLeft(y, a, i16(choice), n)")
SHIFT_RIGHT = on_rows("int32", "ShiftRight(y, a, choice, n)")
STRIDED = on_rows("int16", "Or(y, a, b, 20, 3, {2, 1, 0, 16, 8, 1})")
PACK = on_rows(
    "int16", "uint64_t kept; GatherMask(y, a, choice, false, 0, {1, 32, 8, 0}, kept); ResetMask()"
)
GATHER = on_rows("int32", "Gather(y, a, As<uint32_t>(b), 8, n)")
TRANSPOSE = {
    dtype: on_rows(
        dtype,
        f"""uint64_t to[16], from[16];
        for (int i = 0; i < 16; ++i) to[i] = y.GetPhyAddr() + 32 * i;
        for (int i = 0; i < 16; ++i) from[i] = a.GetPhyAddr() + 32 * i;
        constexpr int matrices = n * sizeof({dtype}_t) / 512;
        TransDataTo5HD<{dtype}_t>(to, from, {{false, false, matrices, 16, 16}})""",
    )
    for dtype in ("int16", "int32")
}
PADDED = on_rows("int16", "DataCopyPad(y, In(), {2, 6, 4, 1, 0}, {true, 1, 2, -7})")
SHORT_READ = "auto a = Fresh(); DataCopy(a, In(), 16); Store(a, 16);"

PROBES = Probes(
    [
        *(cast_code(*pair) for pair in [*CONVERSIONS, ("float32", "float32")]),
        *(binary_code(call, dtype) for call in ARITHMETIC for dtype in NUMBERS),
        *(binary_code(call, dtype) for call in ("Div", "MulAddDst") for dtype in NUMBERS[2:]),
        *(COMPARE, FILL, SHIFT_LEFT, SHIFT_RIGHT, STRIDED, PACK, GATHER, PADDED, SHORT_READ),
        *TRANSPOSE.values(),
    ]
)


def run(code, soc, dtype, a, b=0, y=0, *, result=None, **options):
    """Operands are repeated to fill the lanes. The result has the type `result`, or `dtype`."""
    rows = np.stack([np.resize(np.asarray(row, dtype), LANES) for row in (a, b, y)])
    result = np.dtype(result or dtype)
    return PROBES.run(code, soc, rows, LANES * result.itemsize, **options).bits.view(result)


def convert(soc, bits, src, dst, mode, seed=0):
    options = {"result": reference.bits_type(dst), "choice": ROUND_MODES[mode].cann, "seed": seed}
    parts = [
        run(cast_code(src, dst), soc, bits.dtype, bits[first : first + LANES], **options)
        for first in range(0, bits.size, LANES)
    ]
    return np.concatenate(parts)[: bits.size]


def draws(dtype, seed):
    return np.random.default_rng(seed).choice(inputs.patterns(dtype), LANES).view(dtype)


@pytest.mark.parametrize(("src", "dst"), CONVERSIONS)
def test_the_910b_casts_by_ieee_and_saturates_integers(src, dst):
    x = inputs.patterns(src)
    for mode in CONVERSIONS[src, dst]:
        expected = reference.cast(x, src, dst, mode, saturate=TYPES[dst].is_integer)
        reference.assert_same_bits(convert(B910, x, src, dst, mode), expected, dst, x)


@pytest.mark.parametrize("mode", ["none", "odd"])
def test_the_310p_saturates_half(mode):
    x = inputs.patterns("float32")
    magnitude = np.abs(x.view(np.float32))
    x = x[(magnitude >= 2.0**-14) & np.isfinite(magnitude)]
    expected = reference.cast(x, "float32", "float16", mode, saturate=True)
    reference.assert_same_bits(convert(P310, x, "float32", "float16", mode), expected, "float16", x)


def test_the_910b_rounds_floats_in_place_and_loses_the_sign_of_zero():
    x = np.float32([2.5, -3.5, -0.25, 1e30]).view(np.uint32)
    expected = np.float32([2, -4, 0, 1e30]).view(np.uint32)
    assert convert(B910, x, "float32", "float32", "rint").tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("mode", "expected"), [("floor", [0, -4]), ("ceil", [4, 0]), ("round", [4, -4])]
)
def test_the_910b_rounds_integers_by_the_mode(mode, expected):
    x = np.int32([2**25 + 2, -(2**25) - 2]).view(np.uint32)
    got = convert(B910, x, "int32", "float32", mode).view(np.float32)
    assert (got - np.float32([2**25, -(2**25)])).tolist() == expected


@pytest.mark.parametrize("dtype", NUMBERS)
@pytest.mark.parametrize("call", ARITHMETIC)
def test_the_910b_computes_as_numpy_does(call, dtype):
    a, b = draws(dtype, 0), draws(dtype, 1)
    with np.errstate(all="ignore"):
        expected = ARITHMETIC[call](a, b)
    got = run(binary_code(call, dtype), B910, dtype, a, b)
    known = (a != 0) | (b != 0)
    bits = reference.bits_type(dtype)
    reference.assert_same_bits(got.view(bits)[known], expected.view(bits)[known], dtype)


@pytest.mark.parametrize("dtype", NUMBERS)
@pytest.mark.parametrize("call", ARITHMETIC)
def test_the_310p_computes_ordinary_numbers_as_numpy_does(call, dtype):
    a, b = np.random.default_rng(0).uniform(-150, 150, (2, LANES)).astype(dtype)
    got = run(binary_code(call, dtype), P310, dtype, a, b)
    np.testing.assert_array_equal(got, ARITHMETIC[call](a, b))


def test_half_arithmetic_on_the_310p_saturates():
    got = run(binary_code("Mul", "float16"), P310, "float16", [300, -300], 300)
    assert got[:2].tolist() == [65504, -65504]


def unspecified_cast(src, dst, mode, value):
    return cast_code(src, dst), src, value, 0, {"result": dst, "choice": ROUND_MODES[mode].cann}


def unspecified_binary(call, dtype, a, b):
    return binary_code(call, dtype), dtype, a, b, {}


UNSPECIFIED_ON_THE_310P = {
    "infinite operand": unspecified_binary("Min", "float32", np.inf, 1),
    "NaN operand": unspecified_binary("Max", "float16", np.nan, 1),
    "subnormal operand": unspecified_binary("Add", "float32", 1e-40, 1),
    "subnormal half operand": unspecified_binary("Mul", "float16", 1e-6, 1024),
    "subnormal result": unspecified_binary("Sub", "float32", 2e-38, 1.5e-38),
    "underflow to zero": unspecified_binary("Mul", "float32", 1e-30, 1e-30),
    "float overflow": unspecified_binary("Mul", "float32", 1e30, 1e30),
    "division by zero": unspecified_binary("Div", "float32", 1, 0),
    "int16 overflow": unspecified_binary("Add", "int16", 32767, 1),
    "int32 overflow": unspecified_binary("Mul", "int32", 1 << 16, 1 << 15),
    "NaN to integer": unspecified_cast("float32", "int32", "trunc", np.nan),
    "infinity to integer": unspecified_cast("float16", "int16", "rint", np.inf),
    "ceiling of a subnormal": unspecified_cast("float32", "int32", "ceil", 1e-40),
    "infinity to float": unspecified_cast("float16", "float32", "none", np.inf),
    "subnormal half result": unspecified_cast("float32", "float16", "none", 1e-6),
    "negative to uint8": unspecified_cast("float16", "uint8", "trunc", -1),
    "NaN duplicated": (FILL, "float32", np.nan, 0, {}),
    "NaN compared": (COMPARE, "float32", np.nan, 1, {}),
    "zeros compared": (COMPARE, "float32", -0.0, 0, {}),
}


@pytest.mark.parametrize("case", UNSPECIFIED_ON_THE_310P)
def test_unspecified_lanes_are_seeded_garbage(case):
    code, dtype, a, b, options = UNSPECIFIED_ON_THE_310P[case]
    first, again, other = (
        run(code, P310, dtype, a, b, seed=seed, **options).view(np.uint8)[:512]
        for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert np.mean(first != other) > 0.9


def test_garbage_stays_in_its_own_lane():
    got = run(binary_code("Add", "float32"), P310, "float32", [np.inf, 1], 2)
    assert set(got[1::2]) == {3}


@pytest.mark.parametrize(
    ("code", "dtype", "a", "b", "result", "signs"),
    [
        (binary_code("Sub", "float32"), "float32", 1, 1, "float32", {False, True}),
        (binary_code("Max", "float16"), "float16", 0, -1, "float16", {False, True}),
        (cast_code("float16", "float32"), "float16", 0, 0, "float32", {False, True}),
        (cast_code("int16", "float16"), "int16", 0, 0, "float16", {False}),
        (FILL, "float32", -0.0, 0, "float32", {True}),
    ],
    ids=["Sub", "Max", "Cast", "Cast of an integer", "Duplicate"],
)
def test_the_sign_of_a_zero_on_the_310p(code, dtype, a, b, result, signs):
    got = run(code, P310, dtype, a, b, result=result)
    assert not got.any()
    assert set(np.signbit(got)) == signs


def test_a_nan_on_the_910b_has_any_sign_and_payload():
    got = run(binary_code("Add", "float32"), B910, "float32", np.nan, 1)
    assert np.isnan(got).all()
    assert len(set(got.view(np.uint32))) > 1000


@pytest.mark.parametrize("soc", SOCS)
@pytest.mark.parametrize(("dtype", "bits"), [("float16", np.int16), ("float32", np.int32)])
def test_even_an_exact_quotient_may_be_off_by_its_last_bit(soc, dtype, bits):
    got = run(binary_code("Div", dtype), soc, dtype, 21, 7)
    assert set(got.view(bits) - np.array(3, dtype).view(bits)) == {-1, 0, 1}


@pytest.mark.parametrize("soc", SOCS)
@pytest.mark.parametrize(("dtype", "factor"), [("float16", 65), ("float32", 4097)])
def test_a_multiply_add_rounds_once_or_twice(soc, dtype, factor):
    # The square is odd and one bit too long, so rounding it first loses 1.
    got = run(binary_code("MulAddDst", dtype), soc, dtype, factor, factor, 13 - factor**2)
    addend = float(np.array(13 - factor**2, dtype))
    assert set(got) == {factor**2 + addend, factor**2 - 1 + addend}


@pytest.mark.parametrize("mode", range(len(COMPARISONS)))
def test_a_comparison_packs_bits_and_is_false_for_nan(mode):
    a = np.resize(np.float32([1, 2, 3, np.nan, -np.inf]), LANES)
    got = run(COMPARE, B910, "float32", a, 2, choice=mode).view(np.uint8)[: LANES // 8]
    expected = COMPARISONS[mode](a, 2) & ~np.isnan(a)
    np.testing.assert_array_equal(np.unpackbits(got, bitorder="little"), expected)


def test_shifts_keep_the_sign():
    assert run(SHIFT_LEFT, B910, "int16", [0x4001, -3], choice=1)[:2].tolist() == [2, -6]
    assert run(SHIFT_RIGHT, B910, "int32", [-9, 9], choice=2)[:2].tolist() == [-3, 2]


def test_the_repeat_form_follows_its_mask_and_strides():
    a, b = draws("int16", 0), draws("int16", 1)
    expected = np.full(LANES, 5, np.int16)
    for repeat, lane in np.ndindex(3, 20):
        block, index = divmod(lane, 16)
        place = 256 * repeat + 32 * block + index
        expected[place] = a[128 * repeat + lane] | b[16 * repeat + index]
    np.testing.assert_array_equal(run(STRIDED, P310, "int16", a, b, 5), expected)


@pytest.mark.parametrize(
    ("pattern", "first", "step"), [(1, 0, 2), (2, 1, 2), (3, 0, 4), (6, 3, 4), (7, 0, 1)]
)
def test_gather_mask_packs_its_pattern(pattern, first, step):
    a = draws("int16", 0)
    got = run(PACK, B910, "int16", a, choice=pattern)
    np.testing.assert_array_equal(got[: LANES // step], a[first::step])
    assert not got[LANES // step :].any()


def test_gather_takes_byte_offsets():
    a, lanes = draws("int32", 0), np.random.default_rng(0).integers(40, 900, LANES)
    np.testing.assert_array_equal(run(GATHER, P310, "int32", a, 4 * lanes), a[lanes + 2])


@pytest.mark.parametrize("dtype", TRANSPOSE)
def test_each_matrix_of_16_blocks_is_transposed(dtype):
    a = draws(dtype, 0)
    expected = a.reshape(-1, 16, 32 // a.itemsize).transpose(0, 2, 1).ravel()
    np.testing.assert_array_equal(run(TRANSPOSE[dtype], P310, dtype, a), expected)


def test_a_padded_copy_fills_each_block_with_padding_then_garbage():
    got = run(PADDED, B910, "int16", np.arange(LANES))[:48].reshape(3, 16)
    assert got[:, :6].tolist() == [[-7, 0, 1, 2, -7, -7], [0] * 6, [-7, 5, 6, 7, -7, -7]]
    assert got[0, 6:].all()


def test_the_rest_of_a_short_inputs_block_is_garbage():
    first, other = (PROBES.run(SHORT_READ, P310, np.int16([1, 2]), 32, seed=s).bits for s in (0, 1))
    assert first[:4].tolist() == other[:4].tolist() == [1, 0, 2, 0]
    assert np.mean(first[4:] != other[4:]) > 0.9
