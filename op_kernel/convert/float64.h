// float64 to float16 or bfloat16, for fmod's results. CANN's Cast goes through float32 and would
// round twice.
#ifndef MS_CAST_V3_CONVERT_FLOAT64_H
#define MS_CAST_V3_CONVERT_FLOAT64_H

#include "float_narrowing.h"

namespace ms_cast_v3 {

// The layout of a float64's high word.
struct Float64High {
  using Bits = int32_t;
  static constexpr int kBias = TypeTraits<DType::kFloat64>::kBias;
  static constexpr Bits kBinade = 1 << 20;
  static constexpr Bits kInfinity = (2 * kBias + 1) * kBinade;
  static constexpr Bits kMagnitudeMask = kInt32Max;
};

// A float32 that rounds to nearest as x does, given fewer digits: wherever bits are dropped, the
// last one that is kept is set.
__aicore__ inline void Float64ToOddFloat32(const Vec<int32_t>& y, const Vec<int64_t>& x,
                                           Scratch scratch) {
  constexpr int32_t kShift = Float32::kBinade / Float64High::kBinade;
  constexpr int kLeastNormal = 1 - Float32::kBias;
  constexpr int kUnit = kLeastNormal - Float32::kFractionBits;
  constexpr int32_t kSplit = kPowerOfTwo<Float64High, kLeastNormal>;
  const auto sign = scratch.Take<int32_t>();
  const auto magnitude = scratch.Take<int32_t>();
  HighPart(sign, x);
  LowPart(y, x);
  SplitSign<Float64High>(magnitude, sign);
  NonZero(y, y);
  Or(magnitude, magnitude, y);

  // As from bfloat16 to float16: a subnormal part in whole units, plus a normal part. Halving the
  // first and adding its floor to its ceiling rounds it to odd.
  const auto part = Reuse<int32_t>(x);
  Clamp(part, magnitude, kPowerOfTwo<Float64High, kUnit>, kSplit);
  Add(part, part, -kPowerOfTwo<Float64High, kUnit + 1 - Float32::kBias>);
  Mul(part, part, kShift);
  Cast(y, As<float>(part), AscendC::RoundMode::CAST_FLOOR);
  Add(y, y, CastInPlace<int32_t>(As<float>(part), AscendC::RoundMode::CAST_CEIL));
  Clamp(part, magnitude, kSplit, kPowerOfTwo<Float64High, Float32::kBias + 1>);
  Add(part, part, -kSplit);
  Mul(part, part, kShift);
  Add(y, y, part);

  Add(part, magnitude, -Float64High::kInfinity);
  Clamp(part, part, 0, 1);  // NaN is one past infinity.
  Add(y, y, part);
  Or(y, y, sign);
}

template <DType kDst>
__aicore__ inline void NarrowFloat64(const Vec<int16_t>& y, const Vec<int64_t>& x, bool saturate,
                                     Scratch scratch) {
  const auto odd = scratch.Take<int32_t>();
  Float64ToOddFloat32(odd, x, scratch);
  NarrowFloat<DType::kFloat32, kDst>(y, odd, {Rounding::kRint, saturate}, scratch);
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CONVERT_FLOAT64_H
