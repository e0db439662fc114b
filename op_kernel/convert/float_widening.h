// Floats to a type that holds them exactly.
#ifndef MS_CAST_V3_CONVERT_FLOAT_WIDENING_H
#define MS_CAST_V3_CONVERT_FLOAT_WIDENING_H

#include "../vector/shuffle.h"
#include "formats.h"

namespace ms_cast_v3 {

// The exponent bias of NormalizeFloat16's result.
constexpr int kNormalizedBias = Float16::kBias - 7;

// Rewrites a float16 magnitude with a signed exponent field, in which subnormals are normal too.
// Converting a subnormal's fraction as an integer does the normalising. Zero gives nothing useful.
__aicore__ inline void NormalizeFloat16(const Vec<int16_t>& y, const Vec<int16_t>& magnitude,
                                        const Vec<int16_t>& spare) {
  Min(spare, magnitude, Float16::kBinade);
  CastInPlace<half>(spare);
  Max(y, magnitude, Float16::kBinade);
  // For a normal value `spare` is 1024.0, an exponent field of 25; this takes away 32.
  Add(y, y, kInt16Min);
  Add(y, y, spare);
}

// Builds the result's top 19 bits from a low word and three high bits, then shifts them into place.
// The chip's own conversion is undefined for subnormals, infinity and NaN.
__aicore__ inline void Float16ToFloat32(const Vec<int32_t>& y, const Vec<int16_t>& x,
                                        Scratch scratch) {
  // The low word has room for six exponent bits. With this bias, it is negative below 2.0.
  constexpr int kLowWordBias = Float32::kBias - 128;
  const auto magnitude = scratch.Take<int16_t>();
  const auto low = scratch.Take<int16_t>();
  Scratch unwritten(y);
  const auto high = unwritten.Take<int16_t>();
  const auto work = unwritten.Take<int16_t>();
  Extract(magnitude, x, Float16::kMagnitudeMask);
  NormalizeFloat16(low, magnitude, work);
  Max(low, low, (kNormalizedBias - 24) * Float16::kBinade);  // Zero's lanes would overflow next.
  Add(low, low, (kLowWordBias - kNormalizedBias) * Float16::kBinade);
  SignMask(high, low);
  Add(high, high, 2);

  // Infinity and NaN go from exponent 128 + 15 to 255.
  Clamp(work, magnitude, Float16::kLargest, Float16::kInfinity);
  Add(work, work, -Float16::kLargest);
  Add(high, high, work);
  Mul(work, work, -16 * Float16::kBinade);
  Add(low, low, work);

  Min(work, magnitude, 1);
  Mul(low, low, work);
  Mul(high, high, work);

  SignMask(work, x);
  Mul(work, work, 4);
  Add(high, high, work);
  Join(y, low, high, magnitude);
  Mul(y, y, Float32::kBinade / Float16::kBinade);
}

template <DType kSrc, DType kDst>
__aicore__ inline void WidenFloat(const Lanes<kDst>& y, const Lanes<kSrc>& x, bool saturate,
                                  Scratch scratch) {
  if constexpr (kSrc == kDst) {
    Move(y, x);
  } else if constexpr (kSrc == DType::kFloat16) {
    Float16ToFloat32(y, x, scratch);
  } else {
    JoinAboveZero(y, x, Scratch(scratch).Take<int16_t>());
  }
  if (saturate) SaturateInfinity<FloatFormat<kDst>>(y, scratch.Take<Storage<kDst>>());
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CONVERT_FLOAT_WIDENING_H
