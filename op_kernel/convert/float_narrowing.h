// Floats to float16 or bfloat16, rounded once. Each pair supplies a step that rounds finite
// magnitudes; the sign, infinity and NaN are put back in one place.
#ifndef MS_CAST_V3_CONVERT_FLOAT_NARROWING_H
#define MS_CAST_V3_CONVERT_FLOAT_NARROWING_H

#include "float_widening.h"
#include "rounding.h"

namespace ms_cast_v3 {

// A float's bits, taken apart.
template <typename Bits>
struct SignAndMagnitude {
  Vec<Bits> sign;
  Vec<Bits> magnitude;
};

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
  const auto spare = scratch.Take<int32_t>();
  Min(part, x.magnitude, kSplit);
  Add(part, part, kSubnormalScale * Float32::kBinade);
  RoundToUnits(y, As<float>(part), x, options.mode, spare);

  Clamp(part, x.magnitude, kSplit, kOverflow - (options.saturate ? 1 << kDropped : 1));
  // The chip's conversion rounds to nearest even. Other modes leave it nothing to round.
  if (options.mode != Rounding::kRint) {
    BiasForRounding<kDropped>(part, x.sign, options.mode, spare);
    Fill(spare, -(1 << kDropped));
    And(part, part, spare);
  }
  // It also stops at 65504. Halved, a value can round up to what doubles to infinity.
  if (!options.saturate) Add(part, part, -Float32::kBinade);
  const auto normal = Reuse<int16_t>(spare);
  Cast(As<half>(normal), As<float>(part));
  Add(normal, normal, options.saturate ? -kPowerOfTwo<Float16, -13> : -kPowerOfTwo<Float16, -14>);
  Add(y, y, normal);
}

// In the same two parts. The normal one is exact, and a shift by three bits.
__aicore__ inline void Bfloat16ToFloat16(const Vec<int16_t>& y, const SignAndMagnitude<int16_t>& x,
                                         CastSpec options, Scratch scratch) {
  constexpr int16_t kShift = Float16::kBinade / Bfloat16::kBinade;
  constexpr int16_t kSplit = kPowerOfTwo<Bfloat16, -14>;
  const auto part = scratch.Take<int16_t>();
  Clamp(part, x.magnitude, kPowerOfTwo<Bfloat16, -kSubnormalScale - 2>, kSplit);
  Add(part, part, -kPowerOfTwo<Bfloat16, -kSubnormalScale - Float16::kBias>);
  Mul(part, part, kShift);
  RoundToUnits(y, As<half>(part), x, options.mode, scratch.Take<int32_t>());

  Clamp(part, x.magnitude, kSplit, kPowerOfTwo<Bfloat16, 16>);
  Add(part, part, -kSplit);
  Mul(part, part, kShift);
  Add(y, y, part);

  // An overflow has become infinity, which rounding toward zero does not reach.
  if (options.saturate || NeverOverflows(options.mode)) {
    Min(y, y, Float16::kLargest);
  } else if (DependsOnSign(options.mode)) {
    TowardZeroMask(part, x.sign, options.mode);
    Add(part, part, Float16::kInfinity);
    Min(y, y, part);
  }
}

__aicore__ inline void Float32ToBfloat16(const Vec<int16_t>& y, const SignAndMagnitude<int32_t>& x,
                                         CastSpec options, Scratch scratch) {
  const int32_t ceiling = options.saturate ? Bfloat16::kLargest : Bfloat16::kInfinity;
  const auto bits = scratch.Take<int32_t>();
  Min(bits, x.magnitude, ceiling << kBitsBelowBfloat16);
  BiasForRounding<kBitsBelowBfloat16>(bits, x.sign, options.mode, scratch.Take<int32_t>());
  HighPart(y, bits);
}

__aicore__ inline void Float16ToBfloat16(const Vec<int16_t>& y, const SignAndMagnitude<int16_t>& x,
                                         Rounding mode, Scratch scratch) {
  constexpr int kDropped = Float16::kFractionBits - Bfloat16::kFractionBits;
  const auto upper = scratch.Take<int16_t>();
  const auto work = scratch.Take<int16_t>();
  NormalizeFloat16(y, x.magnitude, work);
  BiasForRounding<kDropped>(y, x.sign, mode, work);

  // A right shift is a multiplication in half, which holds all the kept bits but the last.
  LastKeptBit<kDropped>(work, y);
  Extract(upper, y, -(2 << kDropped));
  const auto shifted = CastInPlace<half>(upper);
  Mul(shifted, shifted, 1.0f / (1 << kDropped));
  Cast(y, shifted, AscendC::RoundMode::CAST_RINT);
  Add(y, y, work);
  Add(y, y, (Bfloat16::kBias - kNormalizedBias) * Bfloat16::kBinade);

  Min(work, x.magnitude, 1);
  Mul(y, y, work);
}

// Raises y where the source was not finite. `excess`, the source's magnitude less its infinity, is
// negative for a finite value, zero for infinity and positive for NaN.
template <typename Format, typename Bits>
__aicore__ inline void RestoreSpecials(const Vec<Bits>& y, const Vec<Bits>& excess, bool saturate) {
  const Bits infinity = saturate ? Format::kLargest : Format::kInfinity;
  Clamp(excess, excess, -1, 1);
  Mul(excess, excess, Format::kMagnitudeMask);
  Min(excess, excess, Format::kQuietNan - infinity);
  Add(excess, excess, infinity);
  Max(y, y, excess);
}

template <DType kSrc, DType kDst>
__aicore__ inline void NarrowFloat(const Vec<int16_t>& y, const Lanes<kSrc>& x, CastSpec options,
                                   Scratch scratch) {
  const SignAndMagnitude<Storage<kSrc>> parts{x, scratch.Take<Storage<kSrc>>()};
  SplitSign<FloatFormat<kSrc>>(parts.magnitude, x);
  if constexpr (kSrc == DType::kFloat16) {
    Float16ToBfloat16(y, parts, options.mode, scratch);
  } else if constexpr (kSrc == DType::kBfloat16) {
    Bfloat16ToFloat16(y, parts, options, scratch);
  } else if constexpr (kDst == DType::kFloat16) {
    Float32ToFloat16(y, parts, options, scratch);
  } else {
    Float32ToBfloat16(y, parts, options, scratch);
  }
  const auto room = scratch.Take<int16_t>();
  Add(parts.magnitude, parts.magnitude, -FloatFormat<kSrc>::kInfinity);
  RestoreSpecials<FloatFormat<kDst>>(y, Condense(parts.magnitude, room), options.saturate);
  Or(y, y, Condense(parts.sign, room));
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CONVERT_FLOAT_NARROWING_H
