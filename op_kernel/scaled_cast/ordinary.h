// The short paths, for tiles whose scales are positive and far from float32's limits. There the
// chip's own multiplication serves: each magnitude is made zero or normal first, and its sign,
// infinity or NaN is put back afterwards.
#ifndef MS_CAST_V3_SCALED_CAST_ORDINARY_H
#define MS_CAST_V3_SCALED_CAST_ORDINARY_H

#include "../convert/convert.h"
#include "../convert/tame_float16.h"
#include "scales.h"

namespace ms_cast_v3 {
namespace scaled {

// Ordinary scales lie within 2^±48. Times a magnitude within 2^±75 they give a normal float32, and
// times one beyond that, zero or infinity in float16.
constexpr int kScaleBinades = 48;
constexpr int kTameBinades = 75;

// int8 and e4m3fn stay below 2^9, so they need no care for overflow under a scale up to 2^7.
template <DType kSrc, DType kDst>
constexpr bool kIsBounded =
    kDst == DType::kFloat16 && (kSrc == DType::kInt8 || kSrc == DType::kFloat8E4m3fn);

template <DType kSrc, DType kDst>
__aicore__ inline Range OrdinaryScales() {
  constexpr int kMost = kIsBounded<kSrc, kDst> ? 7 : kScaleBinades;
  return {kPowerOfTwo<Float32, -kScaleBinades>, kPowerOfTwo<Float32, kMost>};
}

// Masks that every tile needs, a block each.
struct Masks {
  template <DType kSrc, DType kDst>
  __aicore__ inline void Init(const AscendC::LocalTensor<uint8_t>& space) {
    constexpr bool kAligned = kIsBounded<kSrc, kDst> && kSrc == DType::kFloat8E4m3fn;
    Scratch blocks(space, kBlockBytes / sizeof(int16_t));
    sign = blocks.Take<int16_t>();
    magnitude = blocks.Take<int16_t>();
    Fill(sign, kInt16Min);
    Fill(magnitude, kAligned ? Decoder<DType::kFloat8E4m3fn>::kFieldsMask : kInt16Max);
  }

  Vec<int16_t> sign;
  Vec<int16_t> magnitude;
};

// The path of quantised weights, with nothing to spare.
template <DType kSrc>
__aicore__ inline void ScaleBounded(const Vec<int16_t>& y, const Vec<int8_t>& x,
                                    const Scales& scales, const Masks& masks, Scratch scratch) {
  const Floats product = scratch.TakeOpposite<float>(y);
  const Floats spare = scratch.Take<float>();
  const auto sign = scratch.TakeOpposite<int16_t>(y);
  const auto nan = scratch.TakeOpposite<int16_t>(y);
  if constexpr (kSrc == DType::kInt8) {
    Cast(As<half>(sign), x);
  } else {
    AlignWithFloat16<kSrc>(sign, x);
  }
  AndRepeated(y, sign, masks.magnitude);
  AndRepeated(sign, sign, masks.sign);
  if constexpr (kSrc != DType::kInt8) Decoder<kSrc>::Magnitude(y, nan);
  Cast(product, As<half>(y));
  scales.Apply(product);
  MagnitudeToFloat16<false>(y, product, false, spare);
  if constexpr (kSrc != DType::kInt8) Max(y, y, nan);
  Or(y, y, sign);
}

// A value taken apart.
struct Parts {
  Floats magnitude;     // Zero, or within 2^±kTameBinades.
  Vec<int16_t> sign;    // The sign bit alone.
  Vec<int16_t> excess;  // As RestoreSpecials takes it.
};

// From the bits of a 16-bit float in `parts.sign`.
template <DType kSrc>
__aicore__ inline void SplitHalfWidth(const Parts& parts, const Masks& masks,
                                      const Vec<int16_t>& room, const Floats& spare) {
  using Format = FloatFormat<kSrc>;
  const Vec<int16_t>& magnitude = parts.excess;
  AndRepeated(magnitude, parts.sign, masks.magnitude);
  AndRepeated(parts.sign, parts.sign, masks.sign);
  if constexpr (kSrc == DType::kBfloat16) {
    Clamp(room, magnitude, kPowerOfTwo<Format, -kTameBinades>, kPowerOfTwo<Format, kTameBinades>);
    JoinAboveZero(parts.magnitude, room, Reuse<int16_t>(spare));
  } else {
    MagnitudeFromFloat16(parts.magnitude, magnitude, room, spare);
  }
  Add(parts.excess, magnitude, -Format::kInfinity);
}

// Takes 8 bytes a lane from `scratch`, and overwrites x.
template <DType kSrc>
__aicore__ inline Parts Split(const Lanes<kSrc>& x, const Masks& masks, const Vec<int16_t>& room,
                              const Floats& spare, Scratch& scratch) {
  const Floats magnitude = scratch.TakeOpposite<float>(room);
  const auto excess = scratch.TakeOpposite<int16_t>(room);
  if constexpr (kSrc == DType::kFloat32) {
    const auto sign = scratch.TakeOpposite<int16_t>(room);
    const Ints bits = As<int32_t>(magnitude);
    SplitSign<Float32>(bits, x);
    Cast(sign, x);
    Add(x, bits, -Float32::kInfinity);
    Cast(excess, x);
    Clamp(bits, bits, kPowerOfTwo<Float32, -kTameBinades>, kPowerOfTwo<Float32, kTameBinades>);
    return {magnitude, sign, excess};
  } else if constexpr (sizeof(Storage<kSrc>) == 2) {
    SplitHalfWidth<kSrc>({magnitude, x, excess}, masks, room, spare);
    return {magnitude, x, excess};
  } else {
    static_assert(kSrc == DType::kInt8 || Widened<kSrc>::kType == DType::kFloat16,
                  "ScaledCast has no rule for this source");
    const auto widened = scratch.Take<int16_t>();
    Convert<kSrc, DType::kFloat16>(widened, x, {Rounding::kRint, false}, Scratch(spare));
    SplitHalfWidth<DType::kFloat16>({magnitude, widened, excess}, masks, room, spare);
    return {magnitude, widened, excess};
  }
}

// Overwrites the parts.
template <DType kSrc, DType kDst>
__aicore__ inline void Assemble(const Lanes<kDst>& y, const Parts& parts, bool saturate,
                                const Floats& spare) {
  const Ints bits = As<int32_t>(parts.magnitude);
  if constexpr (kDst == DType::kFloat32) {
    // Sign, infinity and NaN are those of a bfloat16, in the upper half.
    const auto upper = Reuse<int16_t>(bits);
    const Ints special = As<int32_t>(spare);
    Max(y, bits, 0);  // As an integer, -0 is negative.
    Fill(upper, 0);
    RestoreSpecials<Bfloat16>(upper, parts.excess, false);
    Or(upper, upper, parts.sign);
    JoinAboveZero(special, upper, parts.excess);
    Extract(bits, special, Float32::kMagnitudeMask);
    Max(y, y, bits);
    Or(y, y, special);
    if (saturate) SaturateInfinity<Float32>(y, bits);
  } else {
    if constexpr (kDst == DType::kFloat16) {
      MagnitudeToFloat16<true>(y, parts.magnitude, saturate, spare);
    } else {
      static_assert(kDst == DType::kBfloat16, "ScaledCast has no rule for this target");
      Max(bits, bits, 0);
      BiasToNearestEven<kBitsBelowBfloat16>(bits, As<int32_t>(spare));
      HighPart(y, bits);
    }
    if constexpr (TypeTraits<kSrc>::kBias > kTameBinades) {
      RestoreNan<FloatFormat<kDst>>(y, parts.excess);  // Infinity's stand-in has overflowed.
    } else {
      RestoreSpecials<FloatFormat<kDst>>(y, parts.excess, saturate);
    }
    Or(y, y, parts.sign);
  }
}

// Where source and target both have float32's range, no magnitude can stand in for another. So the
// tile must hold nothing but zeros and tame values. Returns whether it did; if not, x is unchanged.
template <DType kSrc, DType kDst>
__aicore__ inline bool TryScaleWide(const Lanes<kDst>& y, const Lanes<kSrc>& x,
                                    const Scales& scales, bool saturate, Scratch scratch) {
  constexpr int32_t kOne = kPowerOfTwo<Float32, 0>;
  const Ints value = scratch.Take<int32_t>();
  Scratch for_product = scratch;
  const Ints magnitude = for_product.Take<int32_t>();
  const Ints work = for_product.Take<int32_t>();
  const Lanes<kSrc> copy = Reuse<Storage<kSrc>>(work);
  Move(copy, x);
  Convert<kSrc, DType::kFloat32>(value, copy, {Rounding::kRint, false}, Scratch(magnitude));
  SplitSign<Float32>(magnitude, value);
  Min(work, magnitude, 1);
  Mul(work, work, -kOne);
  Add(work, work, kOne);
  Max(work, work, magnitude);  // 1.0 stands in for zero.
  const Range tame{kPowerOfTwo<Float32, -kTameBinades>, kPowerOfTwo<Float32, kTameBinades>};
  if (!AllWithin(work, tame, work, As<int32_t>(y))) return false;

  scales.Apply(As<float>(magnitude));
  Max(magnitude, magnitude, 0);
  Or(value, value, magnitude);
  Convert<DType::kFloat32, kDst>(y, value, {Rounding::kRint, saturate}, scratch);
  return true;
}

// y = x * scales, for scales in OrdinaryScales. Returns false, with x unchanged, if it cannot.
template <DType kSrc, DType kDst>
__aicore__ inline bool TryScaleOrdinary(const Lanes<kDst>& y, const Lanes<kSrc>& x,
                                        const Scales& scales, const Masks& masks, bool saturate,
                                        Scratch scratch) {
  if constexpr (ScaledCastPlan<kSrc, kDst>::kBothWide) {
    return TryScaleWide<kSrc, kDst>(y, x, scales, saturate, scratch);
  } else {
    if constexpr (kIsBounded<kSrc, kDst>) {
      ScaleBounded<kSrc>(y, x, scales, masks, scratch);
    } else {
      const Floats spare = scratch.TakeOpposite<float>(x);
      const Parts parts = Split<kSrc>(x, masks, Reuse<int16_t>(y), spare, scratch);
      scales.Apply(parts.magnitude);
      Assemble<kSrc, kDst>(y, parts, saturate, spare);
    }
    return true;
  }
}

}  // namespace scaled
}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_SCALED_CAST_ORDINARY_H
