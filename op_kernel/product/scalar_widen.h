// WidenProduct for one element of any kind, in the scalar unit's integers.
#ifndef MS_CAST_V3_PRODUCT_SCALAR_WIDEN_H
#define MS_CAST_V3_PRODUCT_SCALAR_WIDEN_H

#include "../convert/formats.h"
#include "units.h"

namespace ms_cast_v3 {
namespace product {

// significand * 2^exponent.
struct Exact {
  int64_t significand;
  int32_t exponent;
};

// The value must be finite.
template <typename Format>
__aicore__ inline Exact Decode(int32_t bits) {
  const int32_t magnitude = bits & Format::kMagnitudeMask;
  const int32_t field = magnitude < Format::kBinade ? 1 : magnitude >> Format::kFractionBits;
  const int32_t significand = magnitude - (field - 1) * Format::kBinade;
  return {bits < 0 ? -significand : significand, field - Format::kBias - Format::kFractionBits};
}

// It rounds to nearest, with ties to even. A zero is +0.
__aicore__ inline int32_t RoundToFloat32(Exact value) {
  constexpr int32_t kDigits = Float32::kFractionBits + 1;
  constexpr int32_t kLeastExponent = 1 - Float32::kBias - Float32::kFractionBits;
  const int64_t magnitude = value.significand < 0 ? -value.significand : value.significand;
  int32_t digits = 1;
  for (int32_t step = 32; step != 0; step /= 2) {
    if (magnitude >> (digits - 1 + step) != 0) digits += step;
  }
  const int32_t too_small = kLeastExponent - value.exponent;
  const int32_t dropped = digits - kDigits > too_small ? digits - kDigits : too_small;
  if (magnitude == 0 || dropped > digits) return 0;
  int64_t kept = 0;
  if (dropped > 0) {
    const int64_t half_step = int64_t{1} << (dropped - 1);
    kept = (magnitude + half_step - 1 + (magnitude >> dropped & 1)) >> dropped;
  } else {
    kept = magnitude << -dropped;
  }
  if (kept == 0) return 0;
  // The hidden bit completes the exponent field.
  const int64_t bits = kept + int64_t{dropped - too_small} * Float32::kBinade;
  const auto capped = static_cast<int32_t>(bits < Float32::kInfinity ? bits : Float32::kInfinity);
  return value.significand < 0 ? capped | ~Float32::kMagnitudeMask : capped;
}

// IEEE 754's sum, where a is not a NaN.
__aicore__ inline int32_t AddFloat32(int32_t a, int32_t b) {
  const int32_t a_magnitude = a & Float32::kMagnitudeMask;
  const int32_t b_magnitude = b & Float32::kMagnitudeMask;
  if (b_magnitude == 0) return a;
  if (b_magnitude > Float32::kInfinity) return Float32::kQuietNan;
  if (a_magnitude == Float32::kInfinity) {
    return b_magnitude == a_magnitude && a != b ? Float32::kQuietNan : a;
  }
  if (b_magnitude == Float32::kInfinity) return b;
  const Exact large = Decode<Float32>(a_magnitude < b_magnitude ? b : a);
  const Exact small = Decode<Float32>(a_magnitude < b_magnitude ? a : b);
  // From this far below, the smaller one changes nothing.
  constexpr int32_t kFar = 32;
  const int32_t gap =
      large.exponent - small.exponent < kFar ? large.exponent - small.exponent : kFar;
  return RoundToFloat32(
      {large.significand * (int64_t{1} << gap) + small.significand, large.exponent - gap});
}

// The float32 result, from the bits of the product and of the bias.
template <typename Format>
__aicore__ inline int32_t WidenOne(int32_t product, int32_t row_unit, int32_t column_unit,
                                   int32_t bias) {
  if (row_unit >= kPoisoned || column_unit >= kPoisoned ||
      (product & Format::kMagnitudeMask) >= Format::kInfinity) {
    return Float32::kQuietNan;
  }
  Exact value = Decode<Format>(product);
  value.exponent += ReadExponent(row_unit, 0) + ReadExponent(column_unit, 0);
  return AddFloat32(RoundToFloat32(value), bias);
}

}  // namespace product
}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_PRODUCT_SCALAR_WIDEN_H
