// Floats to float16 or bfloat16, rounded once. Each pair supplies a step that rounds finite
// magnitudes; the sign, infinity and NaN are put back in one place.
#ifndef MS_CAST_V3_CONVERT_FLOAT_NARROWING_H
#define MS_CAST_V3_CONVERT_FLOAT_NARROWING_H

#include "../vector/shuffle.h"
#include "rounding.h"

namespace ms_cast_v3 {

// A float's bits, taken apart. Only for a mode that DependsOnSign is `sign` sure to hold no more.
template <typename Bits>
struct SignAndMagnitude {
  Vec<Bits> sign;
  Vec<Bits> magnitude;
};

template <typename Format>
__aicore__ inline typename Format::Bits CeilingOf(bool saturate) {
  return saturate ? Format::kLargest : Format::kInfinity;
}

// A float16 subnormal is a whole number of 2^-24, so the chip's conversion to integer rounds it.
constexpr int kSubnormalScale = 24;

// Rounds `scaled`, the magnitude of x in units of 2^-24 (tiny where x is zero), to whole units.
template <typename Float, typename Bits>
__aicore__ inline void RoundToUnits(const Vec<int16_t>& y, const Vec<Float>& scaled,
                                    const SignAndMagnitude<Bits>& x, Rounding mode,
                                    const Vec<int32_t>& wide) {
  if constexpr (sizeof(Float) == 2) {
    if (mode == Rounding::kRint) {  // The one mode that the 310P has from half to int16.
      Cast(y, scaled, AscendC::RoundMode::CAST_RINT);
      return;
    }
  }
  const auto bits = As<Bits>(scaled);
  const auto other = Reuse<int16_t>(scaled);
  if (TellsTinyFromZero(mode)) {
    const auto nonzero = Reuse<Bits>(wide);
    Min(nonzero, x.magnitude, 1);
    Mul(bits, bits, nonzero);
  }
  if (!OnChip(mode)) return RoundToInt16(y, scaled, mode, wide);
  if (DependsOnSign(mode)) Or(bits, bits, x.sign);
  Cast(wide, scaled, ChipMode(mode));
  Cast(y, wide);
  if (DependsOnSign(mode)) {
    Mul(other, y, -1);
    Max(y, y, other);
  }
}

// The result is the sum of two parts: the magnitude up to a split point, counted in subnormal
// units, and how far the bits of the normal result lie above that point.
__aicore__ inline void Float32ToFloat16(const Vec<int16_t>& y, const SignAndMagnitude<int32_t>& x,
                                        CastSpec options, Scratch scratch) {
  constexpr int kDropped = Float32::kFractionBits - Float16::kFractionBits;
  constexpr int32_t kSplit = kPowerOfTwo<Float32, -13>;  // The spacing is 2^-24 up to here.
  constexpr int32_t kOverflow = kPowerOfTwo<Float32, 16>;
  const auto part = scratch.Take<int32_t>();
  const auto spare = scratch.TakeOpposite<int32_t>(part);
  Min(part, x.magnitude, kSplit);
  Add(part, part, kSubnormalScale * Float32::kBinade);
  RoundToUnits(y, As<float>(part), x, options.mode, spare);

  Max(part, x.magnitude, kSplit);
  // The chip's conversion rounds to nearest even. Other modes leave it nothing to round.
  if (options.mode != Rounding::kRint) {
    Min(part, part, kOverflow - 1);
    BiasForRounding<kDropped>(part, x.sign, options.mode, spare);
    AndRepeated(part, part, MaskIn(spare, -(1 << kDropped)));
  }
  // It also stops at 65504. Halved, every pattern is finite, and a value can round up to what
  // doubles to infinity.
  Add(part, part, -Float32::kBinade);
  const auto normal = Reuse<int16_t>(spare);
  Cast(As<half>(normal), As<float>(part));
  Min(normal, normal, CeilingOf<Float16>(options.saturate) - Float16::kBinade);
  Add(normal, normal, -kPowerOfTwo<Float16, -14>);
  Add(y, y, normal);
}

// In the same two parts. The normal one is exact, and a shift by three bits.
__aicore__ inline void Bfloat16ToFloat16(const Vec<int16_t>& y, const SignAndMagnitude<int16_t>& x,
                                         CastSpec options, Scratch scratch) {
  constexpr int16_t kShift = Float16::kBinade / Bfloat16::kBinade;
  const auto scaled = scratch.TakeOpposite<int16_t>(x.sign);
  const auto units = scratch.TakeOpposite<int16_t>(y);
  Clamp(y, x.magnitude, kPowerOfTwo<Bfloat16, -kSubnormalScale - 2>, kPowerOfTwo<Bfloat16, 16>);
  Add(y, y, -kPowerOfTwo<Bfloat16, -14>);
  Mul(y, y, kShift);
  Min(scaled, y, 0);
  Add(scaled, scaled, kPowerOfTwo<Float16, kSubnormalScale - 14>);
  RoundToUnits(units, As<half>(scaled), x, options.mode, scratch.Take<int32_t>());
  Max(y, y, 0);
  Add(y, y, units);

  // An overflow has become infinity, which rounding toward zero does not reach.
  if (options.saturate || NeverOverflows(options.mode)) {
    Min(y, y, Float16::kLargest);
  } else if (DependsOnSign(options.mode)) {
    TowardZeroMask(units, x.sign, options.mode);
    Add(units, units, Float16::kInfinity);
    Min(y, y, units);
  }
}

__aicore__ inline void Float32ToBfloat16(const Vec<int16_t>& y, const SignAndMagnitude<int32_t>& x,
                                         CastSpec options, Scratch scratch) {
  const auto bits = scratch.Take<int32_t>();
  Min(bits, x.magnitude, CeilingOf<Bfloat16>(options.saturate) << kBitsBelowBfloat16);
  BiasForRounding<kBitsBelowBfloat16>(bits, x.sign, options.mode,
                                      scratch.TakeOpposite<int32_t>(bits));
  HighPart(y, bits);
}

// Drops the fraction bits that float16 has and bfloat16 lacks. Returns by how much y is too large.
template <typename T>
__aicore__ inline T ShiftRounding(const Vec<T>& y, const Vec<T>& sign, Rounding mode,
                                  const Vec<T>& spare) {
  constexpr int kDropped = Float16::kFractionBits - Bfloat16::kFractionBits;
  if constexpr (kHasShifts) {
    BiasForRounding<kDropped>(y, sign, mode, spare);
    ShiftRight(y, y, kDropped);
    return 0;
  } else {
    // The conversion below rounds to nearest even. Other modes leave it nothing to round.
    if (mode != Rounding::kRint) {
      BiasForRounding<kDropped>(y, sign, mode, spare);
      AndRepeated(y, y, MaskIn(spare, -(1 << kDropped)));
    }
    // The shift goes through half, which holds the exponent and the fraction one at a time.
    const Vec<T>& fraction = spare;
    Extract(fraction, y, Float16::kBinade - 1);
    Sub(y, y, fraction);
    Add(fraction, fraction, kPowerOfTwo<Float16, Bfloat16::kFractionBits>);  // 128 + fraction / 8
    CastInPlace<T>(As<half>(fraction), AscendC::RoundMode::CAST_RINT);
    const auto exponent = CastInPlace<half>(y);
    Mul(exponent, exponent, 1.0f / (1 << kDropped));
    CastInPlace<T>(exponent, AscendC::RoundMode::CAST_RINT);
    Add(y, y, fraction);
    return Bfloat16::kBinade;
  }
}

__aicore__ inline void Float16ToBfloat16(const Vec<int16_t>& y, const SignAndMagnitude<int16_t>& x,
                                         Rounding mode, Scratch scratch) {
  const auto normalised = scratch.TakeOpposite<int16_t>(y);
  // Converting a subnormal's fraction as an integer normalises it. A normal value gives 1024.0, an
  // exponent field of 25, and 32 are taken away: y has a signed exponent with this bias.
  constexpr int kBias = Float16::kBias - 7;
  Min(normalised, x.magnitude, Float16::kBinade);
  CastInPlace<half>(normalised);
  Max(y, x.magnitude, Float16::kBinade);
  Add(y, y, kInt16Min);
  Add(y, y, normalised);

  const int16_t surplus = ShiftRounding(y, x.sign, mode, scratch.TakeOpposite<int16_t>(y));
  Add(y, y, (Bfloat16::kBias - kBias) * Bfloat16::kBinade - surplus);
  Min(y, y, normalised);  // That pattern is the greater, except for zero.
}

// In the next two, `excess` is negative where the source is finite, zero for infinity and positive
// for NaN. They overwrite it.
template <typename Format>
__aicore__ inline void RestoreNan(const Vec<int16_t>& y, const Vec<int16_t>& excess) {
  Clamp(excess, excess, 0, 1);
  Mul(excess, excess, Format::kQuietNan);
  Max(y, y, excess);
}

template <typename Format, typename Bits>
__aicore__ inline void RestoreSpecials(const Vec<Bits>& y, const Vec<Bits>& excess, bool saturate) {
  const Bits infinity = CeilingOf<Format>(saturate);
  Clamp(excess, excess, -1, 1);
  Mul(excess, excess, Format::kMagnitudeMask);
  Min(excess, excess, Format::kQuietNan - infinity);
  Add(excess, excess, infinity);
  Max(y, y, excess);
}

// The commonest narrowing, on the two halves of each lane, where a step costs half as much.
__aicore__ inline void Float32ToNearestBfloat16(const Vec<int16_t>& y, const Ints& x, bool saturate,
                                                Scratch scratch) {
  const auto high = scratch.TakeOpposite<int16_t>(x);
  const auto low = scratch.Take<int16_t>();
  HighPart(high, x);
  LowPart(low, x);
  Scratch spent(x);
  const auto magnitude = spent.Take<int16_t>();
  const auto work = spent.Take<int16_t>();

  // It rounds up if the first dropped bit is set, and so is another or the last kept one.
  Extract(work, high, 1);
  Or(work, work, low);
  Min(work, work, 0);
  Extract(y, work, kInt16Max);
  Min(y, y, 1);
  SplitSign<Bfloat16>(magnitude, high);
  Min(work, magnitude, Bfloat16::kInfinity);
  Add(y, y, work);
  if (saturate) Min(y, y, Bfloat16::kLargest);

  // A NaN may have its payload in the low half alone. Converted and without its sign, that half is
  // positive unless it was zero.
  CastInPlace<half>(low);
  Extract(work, low, kInt16Max);
  Add(low, magnitude, -Bfloat16::kInfinity);
  Or(work, work, low);
  RestoreNan<Bfloat16>(y, work);
  Or(y, y, high);
}

template <DType kSrc, DType kDst>
__aicore__ inline void NarrowFloat(const Vec<int16_t>& y, const Lanes<kSrc>& x, CastSpec options,
                                   Scratch scratch) {
  using Source = FloatFormat<kSrc>;
  using Target = FloatFormat<kDst>;
  const Rounding mode = options.mode;
  if constexpr (kSrc == DType::kFloat32 && kDst == DType::kBfloat16) {
    if (mode == Rounding::kRint) return Float32ToNearestBfloat16(y, x, options.saturate, scratch);
  }
  const SignAndMagnitude<Storage<kSrc>> parts{x, scratch.TakeOpposite<Storage<kSrc>>(x)};
  // A wide sign is cheaper to isolate once it is condensed, unless the rounding needs it first.
  const bool sign_waits = kSrc == DType::kFloat32 && !DependsOnSign(mode);
  Extract(parts.magnitude, x, Source::kMagnitudeMask);
  if (!sign_waits) Sub(x, x, parts.magnitude);

  // Whether infinity comes out right by itself, as an overflow.
  bool infinity_is_right = options.saturate || !(DependsOnSign(mode) || NeverOverflows(mode));
  if constexpr (kSrc == DType::kFloat16) {
    Float16ToBfloat16(y, parts, mode, scratch);
    infinity_is_right = false;
  } else if constexpr (kSrc == DType::kBfloat16) {
    Bfloat16ToFloat16(y, parts, options, scratch);
  } else if constexpr (kDst == DType::kFloat16) {
    Float32ToFloat16(y, parts, options, scratch);
  } else {
    Float32ToBfloat16(y, parts, options, scratch);
    infinity_is_right = true;
  }

  const auto room = scratch.TakeOpposite<int16_t>(y);
  if constexpr (kSrc == DType::kFloat32) {
    Add(parts.magnitude, parts.magnitude, -Source::kInfinity);
    Cast(room, parts.magnitude);
  } else {
    Add(room, parts.magnitude, -Source::kInfinity);
  }
  if (infinity_is_right) {
    RestoreNan<Target>(y, room);
  } else {
    RestoreSpecials<Target>(y, room, options.saturate);
  }
  if (sign_waits) Extract(room, Condense(x, Reuse<int16_t>(parts.magnitude)), kInt16Min);
  Or(y, y, sign_waits ? room : Condense(x, room));
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CONVERT_FLOAT_NARROWING_H
