"""The exact reference for the operators, in integer arithmetic on NumPy arrays of bit patterns.

It shares no code with the kernels and uses no floating-point operation. Every value is split into
sign, integer significand and exponent; one rounding function then serves all formats and modes.
tests/reference/ holds it to SoftFloat, gfloat, ml_dtypes and the C library.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .spec import FLOAT8S, SCALED_PAIRS, TYPES, Bits, accepted_round_modes, bits_type

_ONE = np.uint64(1)


class FloatFormat(NamedTuple):
    """The constants of a binary format laid out as in IEEE 754."""

    fraction_bits: int
    sign_bit: int
    #: The first pattern of the top exponent, which is finite in a format that has no infinity.
    infinity: int
    #: The exponent of the smallest subnormal.
    min_exponent: int

    @property
    def quiet_nan(self) -> int:
        return self.infinity | 1 << (self.fraction_bits - 1)


class _Exact(NamedTuple):
    """The value (-1)^negative * significand * 2^exponent, unless it is infinite or NaN."""

    negative: Bits
    significand: Bits
    exponent: Bits
    infinite: Bits
    nan: Bits


def float_format(dtype: str) -> FloatFormat:
    width, fraction_bits = 8 * TYPES[dtype].bytes, TYPES[dtype].digits - 1
    exponent_bits = width - 1 - fraction_bits
    return FloatFormat(
        fraction_bits=fraction_bits,
        sign_bit=1 << (width - 1),
        infinity=((1 << exponent_bits) - 1) << fraction_bits,
        min_exponent=2 - (1 << (exponent_bits - 1)) - fraction_bits,
    )


def integer_range(dtype: str) -> tuple[int, int]:
    limit = 1 << TYPES[dtype].digits
    return (-limit if TYPES[dtype].kind == "signed" else 0), limit - 1


def is_nan(bits: Bits, dtype: str) -> Bits:
    bits = np.asarray(bits)
    if not TYPES[dtype].is_float:
        return np.zeros(bits.shape, bool)
    layout, unsigned = float_format(dtype), bits_type(dtype).type
    last_number = layout.infinity if TYPES[dtype].has_infinity else layout.sign_bit - 2
    return (bits & unsigned(layout.sign_bit - 1)) > unsigned(last_number)


def cast(
    bits: Bits, src: str, dst: str, round_mode: str | None = None, saturate: bool = False
) -> Bits:
    """The patterns of `dst` that the patterns `bits` of `src` must become."""
    if dst in FLOAT8S:
        raise ValueError(f"{dst} is not a target")
    if round_mode not in (None, *accepted_round_modes(src, dst)):
        raise ValueError(f"{src} to {dst} does not take round mode {round_mode!r}")
    bits = _checked(bits, src)
    value = _decode(bits.ravel(), src)
    mode = "rint" if round_mode == "none" else round_mode
    if dst == "bool":
        result = value.significand != 0
    elif TYPES[dst].is_float:
        result = _encode_float(value, dst, mode or "rint", saturate)
    elif saturate:
        result = _encode_integer(value, mode or "trunc", clamp_to=dst)
    else:
        via_int32 = TYPES[src].is_float and dst != "int64"
        result = _encode_integer(value, mode or "trunc", clamp_to="int32" if via_int32 else "int64")
    return result.astype(bits_type(dst)).reshape(bits.shape)


def scaled_cast(
    x_bits: Bits,
    src: str,
    scale_bits: Bits,
    dst: str,
    block: tuple[int, int] | None = None,
    saturate: bool = False,
) -> Bits:
    """x times a float32 scale, rounded to float32 as IEEE 754 does, and then cast to `dst`."""
    if (src, dst) not in SCALED_PAIRS:
        raise ValueError(f"there is no scaled cast from {src} to {dst}")
    x_bits = _checked(x_bits, src)
    x = _decode(x_bits.ravel(), src)
    scale_bits = spread(_checked(scale_bits, "float32"), x_bits.shape, block)
    scale = _decode(scale_bits.ravel(), "float32")
    significand = x.significand * scale.significand  # At most 48 bits.
    infinite = x.infinite | scale.infinite
    product = _Exact(
        negative=x.negative ^ scale.negative,
        significand=significand,
        exponent=x.exponent + scale.exponent,
        infinite=infinite,
        nan=x.nan | scale.nan | (infinite & (significand == 0)),
    )
    rounded = _encode_float(product, "float32", "rint", saturate=False).astype(np.uint32)
    return cast(rounded.reshape(x_bits.shape), "float32", dst, saturate=saturate)


def spread(scale: Bits, shape: tuple[int, ...], block: tuple[int, int] | None = None) -> Bits:
    """The scale of each element of a tensor. With a block of (1, 1), or none, it broadcasts."""
    if block is not None and tuple(block) != (1, 1):
        blocks = tuple(-(-length // step) for length, step in zip(shape[-2:], block))
        if len(shape) < 2 or scale.shape[-2:] != blocks:
            raise ValueError(f"scales of shape {scale.shape} do not fit {shape} in {block} blocks")
        rows, columns = (np.arange(length) // step for length, step in zip(shape[-2:], block))
        scale = scale[..., rows[:, None], columns]
    return np.broadcast_to(scale, shape)


def fmod(x_bits: Bits, other_bits: Bits, dtype: str) -> Bits:
    """The exact truncated remainder. `other_bits` broadcasts to `x_bits`."""
    x_bits = _checked(x_bits, dtype)
    x = _decode(x_bits.ravel(), dtype)
    other = _decode(np.broadcast_to(_checked(other_bits, dtype), x_bits.shape).ravel(), dtype)
    by_zero = other.significand == 0
    divisor = np.where(by_zero, _ONE, other.significand)
    # A smaller exponent field means a smaller magnitude, so x is its own remainder.
    unchanged = by_zero | other.infinite | (x.exponent < other.exponent)
    # Long division, 11 bits a step: a remainder has at most 53, so each shift fits in 64.
    remainder = x.significand % divisor
    bits_left = np.where(unchanged, 0, x.exponent - other.exponent)
    active = np.flatnonzero(bits_left)
    while active.size:
        step = np.minimum(bits_left[active], 11)
        remainder[active] = (remainder[active] << step.astype(np.uint64)) % divisor[active]
        bits_left[active] -= step
        active = active[bits_left[active] > 0]
    value = _Exact(
        negative=x.negative,
        significand=np.where(unchanged, x.significand, remainder),
        exponent=np.where(unchanged, x.exponent, other.exponent),
        infinite=np.zeros_like(by_zero),
        nan=x.nan | other.nan | x.infinite | (by_zero & TYPES[dtype].is_float),
    )
    if TYPES[dtype].is_float:
        result = _encode_float(value, dtype, "trunc", saturate=False)
    else:
        result = _encode_integer(value, "trunc", clamp_to=dtype)
    return result.astype(bits_type(dtype)).reshape(x_bits.shape)


def assert_same_bits(got: Bits, expected: Bits, dtype: str, *inputs: Bits) -> None:
    """Fail unless the patterns are equal, any NaN equalling any NaN. Shows `inputs` too."""
    __tracebackhide__ = True
    got, expected = _checked(got, dtype), _checked(expected, dtype)
    if got.shape != expected.shape:
        raise AssertionError(f"shape {got.shape}, expected {expected.shape}")
    wrong = np.flatnonzero((got != expected) & ~(is_nan(got, dtype) & is_nan(expected, dtype)))
    if not wrong.size:
        return
    lines = [f"{wrong.size} of {got.size} {dtype} results differ"]
    for index in wrong[:8]:
        given = ", ".join(_hex(np.broadcast_to(each, got.shape), index) for each in inputs)
        lines.append(f"  [{index}] {given} gave {_hex(got, index)}, not {_hex(expected, index)}")
    raise AssertionError("\n".join(lines))


def _hex(bits: Bits, index: int) -> str:
    return f"0x{int(bits.flat[index]):0{2 * bits.itemsize}X}"


def _checked(bits: Bits, dtype: str) -> Bits:
    bits = np.asarray(bits)
    if bits.dtype != bits_type(dtype):
        raise TypeError(f"{dtype} patterns are held as {bits_type(dtype)}, not {bits.dtype}")
    return bits


def _decode(bits: Bits, dtype: str) -> _Exact:
    never, kind = np.zeros(bits.shape, bool), TYPES[dtype].kind
    if kind != "float":
        stored = bits != 0 if kind == "bool" else bits
        signed = (bits.view(f"i{bits.itemsize}") if kind == "signed" else stored).astype(np.int64)
        magnitude = np.abs(signed).view(np.uint64)  # The minimum wraps to 2^63, as it should.
        return _Exact(signed < 0, magnitude, np.zeros(bits.shape, np.int64), never, never)
    layout = float_format(dtype)
    magnitude = bits.astype(np.uint64) & np.uint64(layout.sign_bit - 1)
    # Subnormals share the exponent of the first normal binade, and lack its hidden bit.
    binade = np.maximum(magnitude >> np.uint64(layout.fraction_bits), _ONE) - _ONE
    return _Exact(
        negative=magnitude != bits,
        significand=magnitude - (binade << np.uint64(layout.fraction_bits)),
        exponent=binade.view(np.int64) + layout.min_exponent,
        infinite=(magnitude == np.uint64(layout.infinity)) & TYPES[dtype].has_infinity,
        nan=is_nan(bits, dtype),
    )


def _bit_length(numbers: Bits) -> Bits:
    return np.searchsorted(_ONE << np.arange(64, dtype=np.uint64), numbers, side="right")


def _in_units_of(value: _Exact, exponent: Bits | int, mode: str) -> Bits:
    """|value| / 2^exponent, rounded to an integer as `mode` rounds the signed value."""
    shift = exponent - value.exponent
    # Only floats shift by more than 63. Their significands are short, so 63 gives the same.
    right, left = (np.clip(s, 0, 63).astype(np.uint64) for s in (shift, -shift))
    kept = value.significand >> right
    lost = value.significand - (kept << right)
    half, inexact, odd = (_ONE << right) >> _ONE, lost != 0, (kept & _ONE) != 0
    step_away = {
        "rint": lambda: (lost > half) | ((lost == half) & odd),
        "round": lambda: lost >= half,
        "floor": lambda: value.negative,
        "ceil": lambda: ~value.negative,
        "trunc": lambda: False,
        "odd": lambda: ~odd,
    }[mode]()
    return (kept + (inexact & step_away)) << left


def _encode_float(value: _Exact, dtype: str, mode: str, saturate: bool) -> Bits:
    layout = float_format(dtype)
    length = _bit_length(value.significand)
    last_place = np.maximum(value.exponent + length - TYPES[dtype].digits, layout.min_exponent)
    binade = np.where(length > 0, last_place - layout.min_exponent, 0).astype(np.uint64)
    # The hidden bit, and a carry out of the significand, add themselves to the exponent field.
    magnitude = (binade << np.uint64(layout.fraction_bits)) + _in_units_of(value, last_place, mode)
    stays_finite = {"floor": ~value.negative, "ceil": value.negative}.get(
        mode, mode in ("trunc", "odd")
    )
    ceiling = np.uint64(layout.infinity) - (saturate | (stays_finite & ~value.infinite))
    magnitude = np.where(value.infinite, ceiling, np.minimum(magnitude, ceiling))
    signed = magnitude + value.negative * np.uint64(layout.sign_bit)
    return np.where(value.nan, np.uint64(layout.quiet_nan), signed)


def _encode_integer(value: _Exact, mode: str, clamp_to: str) -> Bits:
    """The rounded and clamped value in 64-bit two's complement."""
    lowest, highest = integer_range(clamp_to)
    limit = np.where(value.negative, np.uint64(-lowest), np.uint64(highest))
    beyond_64_bits = value.infinite | (value.exponent + _bit_length(value.significand) > 64)
    magnitude = np.where(beyond_64_bits, limit, np.minimum(_in_units_of(value, 0, mode), limit))
    return np.where(value.nan, np.uint64(0), np.where(value.negative, -magnitude, magnitude))
